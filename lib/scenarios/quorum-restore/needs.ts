import { SshError, type SshHost } from "../../access/ssh.js";
import type { Master } from "../../cluster/masters.js";
import type { OutageSurvey } from "../../cluster/outage.js";
import { isTouchKind, outagePlanOf, type OutagePlan } from "../../cluster/outage-plan.js";
import { describePods, podsOf } from "../../cluster/placement.js";
import type { Pinned } from "../../cluster/workload.js";
import { runTimeOf } from "../../config/config.js";
import { findProcedure } from "../../distributions/index.js";
import { needsOvnRepair } from "../../distributions/openshift/ovn.js";
import type { RestoreProcedure } from "../../distributions/restore-procedure.js";
import { findAuditLog, HOW_TO_AUDIT, noAuditLog } from "../../engine/audit-log.js";
import { clusterTime } from "../../engine/clock.js";
import { sshHostOf } from "../../engine/hosts.js";
import type { Preflight } from "../../engine/preflight.js";
import { requireSoundEtcd } from "../../engine/preflight-etcd.js";
import { describeSilentHosts, findBastionHosts, logIn } from "../../engine/preflight-hosts.js";
import { logInToEach, readMasterNodes, requireDistribution } from "../../engine/preflight-masters.js";
import { findObjectToTouch, type ObjectRef } from "../../engine/resources.js";
import { APPROVER, OPERAND_NAMES } from "../../objects/names.js";
import { paths } from "../../objects/paths.js";
import { isMasterNode, isReady } from "../../objects/read.js";
import type { Node } from "../../objects/types.js";
import { providerOf, replacesMachines } from "../../providers/index.js";
import { requireApprovals } from "../../subjects/approver/preflight.js";
import { findPinned } from "../../subjects/pinned/find.js";
import { builtInNeeds } from "../../suite/needs.js";
import { formatDuration } from "../../support/duration.js";
import { RefusedError, UnmetNeedError } from "../../support/errors.js";
import {
  chooseKill,
  instanceGroupWarnings,
  requireAuditLogs,
  requireFittingPlan,
  requireOneRunOnOldGcp,
  requireReplaceable,
  requireRestore,
} from "./fit.js";
import { chooseRoles, readMasters } from "./masters.js";
import { onEach } from "./probes.js";
import { scenario } from "./scenario.js";

export const quorumRestore = builtInNeeds<OutageSurvey>(scenario, {
  harm: "destroys two masters of",

  async survey(preflight) {
    const { access, facts } = preflight;
    const procedure = await preflight.need("it is OpenShift or kubeadm", () => requireProcedure(preflight));
    const kill = await preflight.need("the masters can come back after the kill", () => chooseKill(preflight));
    const plan = { ...outagePlanOf(preflight.plan), kill };
    await preflight.check("the flags suit this cluster", () => requireFittingPlan(preflight, procedure, plan));
    await preflight.check("the API stays reachable in every run", () => requireOneRunOnOldGcp(preflight, plan));
    await preflight.check("the credentials will still work after the restore", () =>
      requireLastingCredentials(preflight),
    );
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
      procedure.inspect(access, chosen),
    );
    await preflight.check("the survivor offers the restore", () => requireRestore(plan, roles.scripts, roles.survivor));
    await preflight.check("the kill is possible", async () => {
      await providerOf(plan).requireAvailable?.(access, facts, roles.victims);
    });
    await preflight.check("the masters can be replaced as planned", () => requireReplaceable(access, plan));
    await preflight.check("watches can be judged, if that is asked", () => requireAuditLogs(preflight, masters));
    const mustReachAll = procedure.restartCaches !== undefined || needsOvnRepair({ facts, scripts: roles.scripts });
    const { workers, warnings } = await preflight.need("SSH and sudo on each worker", () =>
      logInToWorkers(preflight, mustReachAll),
    );

    const outage = {
      ...roles,
      workers,
      ...(kill === "command" && { workingFolder: process.cwd() }),
      ...(await findOwn(preflight, plan, plan.approver === "on-survivor" ? [roles.survivor] : roles.victims)),
    };
    return {
      found: outage,
      outage,
      chosen: {
        kill,
        survivor: roles.survivor.name,
        ...(facts.distribution !== "openshift" && !plan.pin && { approver: undefined }),
      },
      warnings: [
        ...warnings,
        ...instanceGroupWarnings(facts, plan),
        ...(roles.survivor.auditLog ? [] : [`${noAuditLog(roles.survivor.name)}. ${HOW_TO_AUDIT}`]),
      ],
      victims: roles.victims.map(({ name }) => name),
      note: `${roles.survivor.name} will survive`,
    };
  },
});

/** The user's own workloads and resources. */
async function findOwn(
  preflight: Preflight,
  { pin = [], touch }: OutagePlan,
  landing: Master[],
): Promise<Pick<OutageSurvey, "pinned" | "touches">> {
  const { kube } = preflight.access;
  const [pinned, touches]: [Pinned[], ObjectRef[]] = [[], []];
  for (const title of pin) {
    await preflight.check(`${title} can be placed`, async () => {
      const masters = (await kube.list<Node>(paths.nodes)).items.filter(isMasterNode);
      const hosts = masters.filter(({ metadata }) => landing.some(({ name }) => name === metadata.name));
      pinned.push(await findPinned(kube, title, masters, hosts));
    });
  }
  const homes = pinned.map(({ namespace }) => namespace);
  for (const word of touch.filter((one) => one !== "auto" && !isTouchKind(one))) {
    await preflight.check(
      `${word} can be touched`,
      async () => void touches.push(await findObjectToTouch(kube, word, homes)),
    );
  }
  return { ...(pinned.length > 0 && { pinned }), ...(touches.length > 0 && { touches }) };
}

async function requireProcedure(preflight: Preflight): Promise<RestoreProcedure> {
  const procedure = findProcedure(preflight.facts);
  if (!procedure) {
    throw new UnmetNeedError(
      "this suite follows the restore procedure of OpenShift or kubeadm, and the cluster is neither",
    );
  }
  await readMasterNodes(preflight);
  return procedure;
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
    throw new RefusedError(
      `the ${kind === "client-certificate" ? "client certificate" : "credential"} in KUBECONFIG ${problem}`,
      remedy,
    );
  }
}
