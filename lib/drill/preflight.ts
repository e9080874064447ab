import type { Kube } from "../access/kube.js";
import { SshError } from "../access/ssh.js";
import type { Access } from "../cluster/cluster.js";
import { openKube, openSsh, type Connection } from "../cluster/connect.js";
import { readFacts, type Facts } from "../cluster/facts.js";
import { etcdProblems, readMasters } from "../cluster/health.js";
import { requireKillable } from "../cluster/instances.js";
import type { Survey } from "../cluster/journal.js";
import { requireUnlocked } from "../cluster/lock.js";
import { hasActiveMachineSet } from "../cluster/machines.js";
import { chooseCast, type Master } from "../cluster/masters.js";
import { OPERAND_NAMES, unsettledOperators } from "../cluster/operators.js";
import { liveHosts, needsOvnRepair } from "../cluster/ovn.js";
import { describePods, podsOf } from "../cluster/placement.js";
import { offeredRestores, SCRIPT_FOLDER, type Scripts } from "../cluster/scripts.js";
import type { Config } from "../config/config.js";
import type { Plan } from "../config/plan.js";
import { APPROVER } from "../objects/names.js";
import { isReady } from "../objects/read.js";
import { formatDuration } from "../support/duration.js";
import { ExplainedError, RefusedError } from "../support/errors.js";
import { quote } from "../support/shell.js";
import { sleep } from "../support/wait.js";
import {
  findBastionHosts,
  inspectHost,
  requireSameMachine,
  withBastionHint,
  type HostReport,
} from "./preflight-hosts.js";

export interface PreflightInput extends Connection {
  config: Config;
  plan: Plan;
  /** `doctor` and `--dry-run` change nothing, so they need no consent; a wrong one is still refused. */
  needsConsent: boolean;
  report: (text: string) => void;
  onConnected?: (facts: Facts) => void;
  /** Wraps each check. `doctor` uses it to list them, and to go on past a failed one that nothing else needs. */
  observe?: <T>(name: string, check: () => Promise<T> | T, standsAlone: boolean) => Promise<T>;
}

/** Every check that comes before any change. Whatever goes wrong here is a refusal. */
export async function preflight(input: PreflightInput): Promise<{ access: Access; survey: Survey }> {
  const opened: { close(): void }[] = [];
  try {
    return await runChecks(input, opened);
  } catch (error) {
    for (const client of opened) client.close();
    if (!(error instanceof ExplainedError) || input.signal.aborted) throw error;
    throw new RefusedError(error.message, error.remedy);
  }
}

async function runChecks(input: PreflightInput, opened: { close(): void }[]): ReturnType<typeof preflight> {
  const { config, plan, observe = async (_, work) => work() } = input;
  const need = <T>(name: string, work: () => Promise<T> | T): Promise<T> => observe(name, work, false);
  const check = (name: string, work: () => Promise<void> | void): Promise<void> => observe(name, work, true);

  const { kube, facts } = await need("the API answers", async () => {
    const kube = await openKube(input);
    opened.push(kube);
    return { kube, facts: await readFacts(kube) };
  });
  input.onConnected?.(facts);
  await check("consent", () => requireConsent(config.confirm, facts.name, input.needsConsent));
  await check("no other drill is under way", () => requireUnlocked(kube));
  await check("the credentials will outlive the restore", () => requireLastingCredentials(kube, input));

  const hinted = async (error: unknown): Promise<never> => {
    throw await withBastionHint(kube, error);
  };
  const ssh = await need("the SSH settings are usable", () => openSsh(input, facts.platform).catch(hinted));
  opened.push(ssh);
  const access: Access = {
    env: input.env,
    deadlines: input.deadlines,
    signal: input.signal,
    report: input.report,
    kube,
    ssh,
  };

  const { masters, unsettledBefore } = await need("three healthy masters and an approver", () =>
    awaitSettled(access, config.settleMs),
  );
  const reports = await need("SSH and sudo on each master", () =>
    Promise.all(masters.map((one) => logIn(access, one))).catch(hinted),
  );
  await need("the hosts are the Nodes of this kubeconfig", () => {
    masters.forEach((master, index) => requireSameMachine(master, reports[index] as HostReport));
  });
  const cast = await need("the survivor exists, and the bastion is not on a victim", async () => {
    return chooseCast(masters, plan, await findBastionHosts(access, masters, reports));
  });
  await check("etcd has three healthy members", async () => refuseUnhealthy(await etcdProblems(access, cast.survivor)));

  const { scripts } = reports[masters.findIndex(({ name }) => name === cast.survivor.name)] as HostReport;
  await check("the survivor offers the restore", () => requireRestore(plan, scripts, cast.survivor));
  await check("the kill is possible", () => requireKill(access, plan, facts, cast.victims));
  await check("the Machines can be replaced as planned", async () => {
    if (plan.replaceNames === "new" || !(await hasActiveMachineSet(access))) return;
    throw new RefusedError(
      "--replace-names same cannot work: the active ControlPlaneMachineSet names the new Machines",
      "Leave it out.",
    );
  });
  if (needsOvnRepair({ facts, scripts })) {
    await check("SSH and sudo on each worker, for OVN", async () => {
      for (const host of (await liveHosts(access, cast)).slice(1)) await logIn(access, host);
    });
  }
  return { access, survey: { ...cast, facts, scripts, unsettledBefore, hostKeys: ssh.hostKeys() } };
}

export function requireConsent(given: string | undefined, name: string, needed: boolean): void {
  if (given === name || (given === undefined && !needed)) return;
  throw new RefusedError(
    given === undefined
      ? `no consent: this drill destroys two masters of the cluster ${name}, and --confirm was not given`
      : `--confirm ${quote(given)} is consent for another cluster: the one in KUBECONFIG is ${name}`,
    `If this is the cluster to break, give --confirm ${quote(name)}.`,
  );
}

function requireLastingCredentials({ target }: Kube, { config, deadlines }: PreflightInput): void {
  const { kind, expiresAt } = target.credential;
  const remedy = "Use a kubeconfig with a client certificate, such as the installer's auth/kubeconfig.";
  if (kind !== "client-certificate") {
    throw new RefusedError(
      `KUBECONFIG logs in with a ${kind} credential, and OAuth is down during and after a restore`,
      remedy,
    );
  }
  // Twice the run, to leave time for a recovery.
  const neededMs = 2 * (config.timeoutMs ?? deadlines.run);
  if (expiresAt && expiresAt.getTime() < Date.now() + neededMs) {
    const problem = `expires at ${expiresAt.toISOString()}, and a drill with its recovery needs ${formatDuration(neededMs)}`;
    throw new RefusedError(`the client certificate in KUBECONFIG ${problem}`, remedy);
  }
}

function refuseUnhealthy(problems: string[]): void {
  if (problems.length === 0) return;
  throw new RefusedError(
    `the cluster is not healthy: ${problems.join("; ")}`,
    "Repair it first. For a fresh cluster, --settle 20m waits for it.",
  );
}

/** Waits up to `settleMs` for everything to settle. After that, only what the drill depends on is a refusal. */
async function awaitSettled(
  access: Access,
  settleMs: number,
): Promise<{ masters: Master[]; unsettledBefore: string[] }> {
  const until = Date.now() + settleMs;
  for (;;) {
    const [{ masters, problems }, unsettled, pods] = await Promise.all([
      readMasters(access.kube),
      unsettledOperators(access),
      podsOf(access, APPROVER),
    ]);
    if (pods?.length !== 1 || !pods.every(isReady)) {
      problems.push(`the machine approver has ${describePods(pods ?? [])}`);
    }
    for (const operand of OPERAND_NAMES) {
      if (unsettled.includes(operand)) problems.push(`the ${operand} operator is not settled`);
    }
    if (problems.length + unsettled.length === 0 || Date.now() >= until) {
      refuseUnhealthy(problems);
      return { masters, unsettledBefore: unsettled };
    }
    access.report(problems[0] ?? `unsettled: ${unsettled.join(", ")}`);
    await sleep(access.deadlines.poll, access.signal);
  }
}

async function logIn(access: Access, host: Parameters<typeof inspectHost>[1]): Promise<HostReport> {
  const report = await inspectHost(access, host).catch((error: unknown) => {
    if (!(error instanceof SshError) || error.hop !== "host" || error.problem !== "unreachable") throw error;
    throw new SshError(
      "host",
      "unreachable",
      `${host.name} is down, or cannot be reached: ${error.message}`,
      error.remedy,
    );
  });
  if (report.sudo) return report;
  throw new RefusedError(
    `${access.ssh.settings.user} cannot use sudo without a password on ${host.name}`,
    "Set KUBE_SSH_USER to a user who can; on OpenShift that is core.",
  );
}

function requireRestore({ restore }: Plan, scripts: Scripts, survivor: Master): void {
  const missing = [!scripts.backup && "cluster-backup.sh", !scripts.restore && "cluster-restore.sh"].filter(Boolean);
  if (missing.length > 0) {
    throw new RefusedError(
      `${survivor.name} has no ${missing.join(" or ")} in ${SCRIPT_FOLDER}`,
      "The etcd pod installs them; check that it runs there.",
    );
  }
  const offered = offeredRestores(scripts);
  if (offered.includes(restore)) return;
  throw new RefusedError(
    `--restore ${restore} is not offered by the scripts on ${survivor.name}`,
    `Use --restore ${offered.join(" or ")}.`,
  );
}

async function requireKill(access: Access, { kill }: Plan, facts: Facts, victims: Master[]): Promise<void> {
  if (kill !== "ec2-stop" && kill !== "ec2-terminate") return;
  if (facts.platform !== "aws") {
    throw new RefusedError(
      `--kill ${kill} needs AWS, and this cluster's platform is ${facts.platform || "unknown"}`,
      "Use --kill poweroff or --kill machine-delete.",
    );
  }
  await Promise.all(
    victims.map((victim) => requireKillable(access, facts.name, victim, kill === "ec2-stop" ? "stop" : "terminate")),
  );
}
