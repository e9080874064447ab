import { SshError, type SshHost } from "../../access/ssh.js";
import { findAuditLog, HOW_TO_AUDIT, noAuditLog } from "../../cluster/audit-log.js";
import { clusterTime } from "../../cluster/clock.js";
import type { Distribution } from "../../cluster/distributions/distribution.js";
import { findDistribution } from "../../cluster/distributions/index.js";
import { needsOvnRepair } from "../../cluster/distributions/openshift/ovn.js";
import { readMasters } from "../../cluster/health.js";
import type { OutageSurvey, Pinned } from "../../cluster/journal.js";
import { chooseRoles, sshHostOf, type Master } from "../../cluster/masters.js";
import { DRY_RUN_ID } from "../../cluster/operation.js";
import { findPinned } from "../../cluster/pinned.js";
import { describePods, podsOf } from "../../cluster/placement.js";
import { onEach } from "../../cluster/probes.js";
import { providerOf, replacesMachines } from "../../cluster/providers/index.js";
import { findObjectToTouch, type ObjectRef } from "../../cluster/resources.js";
import { runTimeOf } from "../../config/config.js";
import { isTouchKind, outagePlanOf, type OutagePlan } from "../../config/plan.js";
import { APPROVER, OPERAND_NAMES } from "../../objects/names.js";
import { paths } from "../../objects/paths.js";
import { isMasterNode, isReady } from "../../objects/read.js";
import type { Node } from "../../objects/types.js";
import { formatDuration } from "../../support/duration.js";
import { RefusedError, UnmetNeedError } from "../../support/errors.js";
import { describeSilentHosts, findBastionHosts, logIn } from "../preflight-hosts.js";
import type { Needs, Preflight } from "../preflight.js";
import { requireApprovals, requireSoundEtcd } from "./diagnosis.js";
import { logInToEach, readMasterNodes, requireDistribution } from "./masters.js";
import { outageCommands } from "./quorum-restore-commands.js";
import {
  chooseKill,
  instanceGroupWarnings,
  requireAuditLogs,
  requireOneRunOnOldGcp,
  requireFittingPlan,
  requireReplaceable,
  requireRestore,
} from "./quorum-restore-plan.js";

export const quorumRestore: Needs<OutageSurvey> = {
  suite: "quorum-restore",
  harm: "destroys two masters of",

  async survey(preflight) {
    const { access, facts } = preflight;
    const distribution = await preflight.need("it is OpenShift or kubeadm", () => requireProcedure(preflight));
    const kill = await preflight.need("the masters can come back after the kill", () => chooseKill(preflight));
    const plan = { ...outagePlanOf(preflight.plan), kill };
    await preflight.check("the flags suit this cluster", () => requireFittingPlan(preflight, distribution, plan));
    await preflight.check("the API stays reachable in every run", () => requireOneRunOnOldGcp(preflight, plan));
    await preflight.check("the credentials will outlive the restore", () => requireLastingCredentials(preflight));
    await preflight.useSsh();

    const hasApprover = facts.approverImage !== undefined || replacesMachines(plan);
    const masters = await preflight.settle(
      `three healthy masters${hasApprover ? " and an approver" : ""}`,
      (unsettled) => look(preflight, plan, hasApprover, unsettled),
    );
    const reports = await logInToEach(preflight, masters);
    const chosen = await preflight.need("the survivor exists, and the bastion is not on a victim", async () => {
      return chooseRoles(masters, plan, await findBastionHosts(access, masters, reports));
    });
    await preflight.check("etcd has three healthy members", () => requireSoundEtcd(preflight, [chosen.survivor]));
    await requireApprovals(preflight, replacesMachines(plan) ? "a new host" : "a CSR");

    const roles = await preflight.need("the hosts have what the procedure needs", () =>
      distribution.inspect(access, chosen),
    );
    await preflight.check("the survivor offers the restore", () => requireRestore(plan, roles.scripts, roles.survivor));
    await preflight.check("the kill is possible", async () => {
      await providerOf(plan).requireAvailable?.(access, facts, roles.victims);
    });
    await preflight.check("the masters can be replaced as planned", () => requireReplaceable(access, plan));
    await preflight.check("watches can be judged, if that is asked", () => requireAuditLogs(preflight, masters));
    const mustReachAll = distribution.restartCaches !== undefined || needsOvnRepair({ facts, scripts: roles.scripts });
    const { workers, warnings } = await preflight.need("SSH and sudo on each worker", () =>
      logInToWorkers(preflight, mustReachAll),
    );

    const outage = {
      ...roles,
      workers,
      ...(kill === "command" && { workingFolder: process.cwd() }),
      ...(await findOwn(preflight, plan)),
    };
    return {
      found: outage,
      outage,
      chosen: { kill, ...(facts.distribution !== "openshift" && !plan.pin && { approver: undefined }) },
      warnings: [
        ...warnings,
        ...instanceGroupWarnings(facts, plan),
        ...(roles.survivor.auditLog ? [] : [`${noAuditLog(roles.survivor.name)}. ${HOW_TO_AUDIT}`]),
      ],
      victims: roles.victims.map(({ name }) => name),
      note: `${roles.survivor.name} will survive`,
    };
  },

  async commands(survey, preflight) {
    const { access, facts, config } = preflight;
    const plan = { ...outagePlanOf(preflight.plan), kill: await chooseKill(preflight) };
    return outageCommands(access, { ...survey, facts, plan, runId: DRY_RUN_ID }, config);
  },
};

/** The user's own Deployments and resources. */
async function findOwn(
  preflight: Preflight,
  { pin = [], touch }: OutagePlan,
): Promise<Pick<OutageSurvey, "pinned" | "touches">> {
  const { kube } = preflight.access;
  const [pinned, touches]: [Pinned[], ObjectRef[]] = [[], []];
  for (const title of pin) {
    await preflight.check(`${title} can be placed`, async () => {
      pinned.push(await findPinned(kube, title, (await kube.list<Node>(paths.nodes)).items.filter(isMasterNode)));
    });
  }
  const homes = pinned.map(({ namespace }) => namespace);
  for (const word of touch.filter((one) => !isTouchKind(one))) {
    await preflight.check(
      `${word} can be touched`,
      async () => void touches.push(await findObjectToTouch(kube, word, homes)),
    );
  }
  return { ...(pinned.length > 0 && { pinned }), ...(touches.length > 0 && { touches }) };
}

async function requireProcedure(preflight: Preflight): Promise<Distribution> {
  const distribution = findDistribution(preflight.facts);
  if (!distribution) {
    throw new UnmetNeedError(
      "this suite follows the restore procedure of OpenShift or kubeadm, and the cluster is neither",
    );
  }
  await readMasterNodes(preflight);
  return distribution;
}

async function look(
  preflight: Preflight,
  plan: OutagePlan,
  hasApprover: boolean,
  unsettled: string[],
): Promise<{ value: Master[]; problems: string[] }> {
  const { access, facts } = preflight;
  const { masters, problems } = await readMasters(access.kube, replacesMachines(plan));
  const pods = await podsOf(access, APPROVER);
  if (hasApprover && (pods?.length !== 1 || !pods.every(isReady))) {
    problems.push(`the machine approver has ${describePods(pods ?? [])}`);
  }
  for (const operand of OPERAND_NAMES) {
    if (unsettled.includes(operand)) problems.push(`the ${operand} operator is not settled`);
  }
  if (problems.length > 0) problems.unshift(...(await describeSilentHosts(access, masters)));
  const etcd = { distribution: requireDistribution(preflight), cluster: "main" } as const;
  const value = await Promise.all(
    masters.map(async (master) => ({ ...master, etcd, auditLog: await findAuditLog(access.kube, facts, master.name) })),
  );
  return { value, problems };
}

/** Where the procedure has no step on the workers, one that SSH does not reach is only left out. */
async function logInToWorkers(
  { access }: Preflight,
  mustReachAll: boolean,
): Promise<{ workers: SshHost[]; warnings: string[] }> {
  const nodes = (await access.kube.list<Node>(paths.nodes)).items.filter((node) => !isMasterNode(node));
  const warnings: string[] = [];
  const leaveOut = (node: Node, why: string): [] => {
    warnings.push(`${node.metadata.name} is not probed, and its kubelet is not restarted after the restore: ${why}`);
    return [];
  };
  const workers = await onEach(nodes, async (node) => {
    if (!isReady(node)) return leaveOut(node, "it is not Ready");
    if (node.metadata.labels?.["kubernetes.io/os"] === "windows") return leaveOut(node, "it runs Windows");
    const host = sshHostOf(node);
    return logIn(access, host).then(
      () => [host],
      (error: unknown) => {
        if (mustReachAll || !(error instanceof SshError || error instanceof RefusedError)) throw error;
        return leaveOut(node, error.message);
      },
    );
  });
  return { workers: workers.flat(), warnings };
}

function requireLastingCredentials({ access, config, facts }: Preflight): void {
  const { kind, expiresAt } = access.kube.target.credential;
  const remedy = "Use a kubeconfig with a client certificate, such as the installer's auth/kubeconfig.";
  if (kind !== "client-certificate" && facts.distribution === "openshift") {
    throw new RefusedError(
      `KUBECONFIG logs in with a ${kind} credential, and OAuth is down during and after a restore`,
      remedy,
    );
  }
  // Twice the run, to leave time for a recovery.
  const neededMs = 2 * (config.timeoutMs ?? runTimeOf(config));
  if (expiresAt && expiresAt.getTime() < clusterTime(facts).getTime() + neededMs) {
    const problem = `expires at ${expiresAt.toISOString()}, and a drill with its recovery needs ${formatDuration(neededMs)}`;
    throw new RefusedError(`the client certificate in KUBECONFIG ${problem}`, remedy);
  }
}
