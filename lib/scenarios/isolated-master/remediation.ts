// A master's self-node-remediation agent is isolated, and its node is called unhealthy.
import { SshError } from "../../access/ssh.js";
import { rfc3339 } from "../../checks/facts.js";
import { pauseHealthChecks } from "../../cluster/health-checks.js";
import { ignore } from "../../engine/api-operations.js";
import { inTime, tryOn, unlessDry, waitOn, withoutRetries, type Access, type Cluster } from "../../engine/cluster.js";
import type { FollowedLog } from "../../engine/followed-log.js";
import { healthProblems } from "../../engine/health.js";
import type { KnownMaster } from "../../engine/hosts.js";
import { defineOperation, perform } from "../../engine/operation.js";
import { REMEDIATION } from "../../objects/names.js";
import { at, paths } from "../../objects/paths.js";
import type { Node, Pod, Remediation } from "../../objects/types.js";
import { signIn } from "../../snapshot/signs.js";
import { DeadlineError, NoVerdictError } from "../../support/errors.js";
import { notYet, NotYet } from "../../support/wait.js";
import { cutRoutes, proveCut, reachableFrom, type Peer, type PodOnHost } from "./pod-network.js";
import type { IsolationRecord } from "./record.js";

/** What a remediation puts on its Node, in any release. */
const TAINTS = [REMEDIATION.taint, "medik8s.io/remediation", "node.kubernetes.io/out-of-service"];
const BOOT_AND_TIME = 'echo "boot $(cat /proc/sys/kernel/random/boot_id) $(date +%s%3N)"';

export interface Isolation {
  agent: PodOnHost;
  agentPod: Pod;
  /** The API, and the workers' agents. */
  cut: Peer[];
  /** The other masters' agents. With those cut too, even a faulty agent reboots. */
  kept: Peer[];
  /** The failed API checks after which an agent asks its peers. */
  errorThreshold: number;
}

/** It must have its Node's name, so only this tells the drill's from one that a real fault has caused. */
const RUN_LABEL = "quorum-drill/run";

export const markUnhealthy = defineOperation<{ namespace: string; node: string; runId: string }>({
  name: "mark-unhealthy",
  describe: ({ namespace, node }) => `CREATE ${at(paths.remediations(namespace), node)}, which reboots the node`,
  async apply({ kube }, { namespace, node, runId }) {
    const type = { apiVersion: REMEDIATION.apiVersion, kind: "SelfNodeRemediation" };
    const metadata = { name: node, labels: { [RUN_LABEL]: runId } };
    await kube
      .create(paths.remediations(namespace), { ...type, metadata, spec: { remediationStrategy: "ResourceDeletion" } })
      .catch(ignore(409));
    if ((await kube.get<Remediation>(at(paths.remediations(namespace), node)))?.metadata.labels?.[RUN_LABEL] === runId)
      return;
    throw new NoVerdictError(
      `somebody else has marked ${node} unhealthy`,
      "Find out why before you run the drill again.",
    );
  },
  /** A remediation that has begun runs to its end before its finalizer goes. */
  async undo(cluster, { namespace, node, runId }) {
    const { kube, deadlines } = cluster;
    const path = at(paths.remediations(namespace), node);
    const { uid, labels } = (await kube.get<Remediation>(path))?.metadata ?? {};
    if (labels?.[RUN_LABEL] !== runId) return;
    await kube.delete(path, { preconditions: { uid } }).catch(ignore(409));
    await waitOn(cluster, "the remediation to end", deadlines.reboot, async () => {
      const [remediation, found] = await Promise.all([
        kube.get<Remediation>(path),
        kube.get<Node>(at(paths.nodes, node)),
      ]);
      if (remediation)
        return remediation.metadata.uid === uid
          ? notYet(`it is in phase ${remediation.status?.phase ?? "none"}`)
          : undefined;
      const taint = found?.spec?.taints?.find(({ key }) => TAINTS.includes(key));
      return taint ? notYet(`${node} is still tainted ${taint.key}`) : undefined;
    });
  },
});

/** Cuts the routes, having shown that they worked: a peer that was never reachable proves no cut. */
export async function isolateAgent(cluster: Cluster, { agent, cut, kept }: Isolation): Promise<void> {
  const needed = [...kept, ...cut.slice(0, 1)];
  await waitOn(cluster, "the agent to reach its peers and the API", cluster.deadlines.wake, async () => {
    const open = await reachableFrom(cluster, agent, needed);
    const closed = needed.filter((peer) => !open.includes(peer));
    return closed.length === 0
      ? undefined
      : notYet(`no answer from ${closed.map(({ address }) => address).join(", ")}`);
  });
  await perform(cluster, cutRoutes, { pod: agent, addresses: [...new Set(cut.map(({ address }) => address))] });
  await proveCut(cluster, agent, cut, kept);
}

interface Boot {
  id: string;
  /** By the host's own clock. */
  seenAtMs: number;
}

/** Over SSH, since the Node's copy lags a reboot. Undefined if the host is silent; a failed bastion says nothing of it. */
async function readBoot(access: Access, host: KnownMaster): Promise<Boot | NotYet | undefined> {
  try {
    const { stdout, stderr } = await tryOn(withoutRetries(access), host, BOOT_AND_TIME, access.deadlines.silence);
    const [, id, time] = /^boot (\S+) (\d+)$/m.exec(stdout) ?? [];
    return id === undefined
      ? notYet(`the host answers, but not with its boot ID: ${stderr.trim()}`)
      : { id, seenAtMs: Number(time) };
  } catch (error) {
    access.signal.throwIfAborted();
    const isUnreachable = error instanceof SshError && error.hop === "host" && error.problem === "unreachable";
    if (error instanceof DeadlineError || isUnreachable) return undefined;
    throw error;
  }
}

/** The negative control: the agent knows that it is cut off, nobody has called it unhealthy, and it must stay up. */
export async function holdIsolation(cluster: Cluster, isolation: Isolation, log: FollowedLog): Promise<number> {
  const { agent, errorThreshold, cut, kept } = isolation;
  const { deadlines } = cluster;
  const startedMs = Date.now();
  const timeoutMs = deadlines.isolation + deadlines.reboot;
  const failedChecks = await waitOn(cluster, "the agent to miss the API", timeoutMs, async () => {
    const boot = await readBoot(cluster, agent.host);
    if (boot instanceof NotYet) return boot;
    if (boot && boot.id !== agent.host.bootId) {
      throw new NoVerdictError(
        `${agent.host.name} rebooted before it was marked unhealthy, so a later reboot would prove nothing`,
        "Read the agent's log for why: it should stay up while the other masters answer.",
      );
    }
    await log.tryRead();
    const count = log.lines.filter((line) => signIn(line)?.kind === "api-check-failed").length;
    const isOver = boot && count > errorThreshold && Date.now() - startedMs >= deadlines.isolation;
    return isOver ? count : notYet(boot ? `still up, after ${count} failed API checks` : "the host does not answer");
  });
  // A new pod would have none of the routes.
  await proveCut(cluster, agent, cut, kept);
  return failedChecks;
}

/** Marks the node unhealthy, and follows its boot ID until that changes or the cluster assumes that it has. */
export async function awaitFencing(cluster: Cluster, { agent }: Isolation, log: FollowedLog): Promise<IsolationRecord> {
  const { host, namespace } = agent;
  await pauseHealthChecks(cluster, [host]);
  // Preflight was minutes ago, and with another master unwell this reboot would cost the cluster its quorum.
  const problems = await unlessDry(cluster, () => healthProblems(cluster), []);
  if (problems.length > 0)
    throw new NoVerdictError(`${host.name} was not marked unhealthy, since ${problems.join("; ")}`);
  const readOld = async (): Promise<Boot | NotYet> => (await readBoot(cluster, host)) ?? notYet("no answer");
  const assumed = { id: host.bootId ?? "", seenAtMs: Date.now() };
  let old = await unlessDry(cluster, () => waitOn(cluster, host.name, cluster.deadlines.command, readOld), assumed);
  if (old.id !== host.bootId) throw new NoVerdictError(`${host.name} rebooted before it was marked unhealthy`);
  const [markedAtMs, clockAheadMs] = [old.seenAtMs, old.seenAtMs - Date.now()];
  await perform(cluster, markUnhealthy, { namespace, node: host.name, runId: cluster.journal.data.runId });

  let silentSinceMs: number | undefined;
  let fresh: Boot | undefined;
  let status: Remediation["status"] = cluster.dryRun && { timeAssumedRebooted: new Date().toISOString() };
  // Apart from the probes of the host, which must not wait for an API server that has gone down with it.
  let reading: Promise<unknown> | undefined;
  const readRemediation = async (): Promise<void> => {
    status = (await cluster.kube.get<Remediation>(at(paths.remediations(namespace), host.name)))?.status ?? status;
    if (silentSinceMs === undefined && !fresh) await log.tryRead();
  };
  const watching = waitOn(cluster, `${host.name} to reboot`, cluster.deadlines.reboot, async () => {
    reading ??= readRemediation()
      .catch(() => undefined)
      .finally(() => (reading = undefined));
    const boot = fresh ?? (await readBoot(cluster, host));
    if (boot instanceof NotYet) return boot;
    if (!boot) silentSinceMs ??= Date.now() + clockAheadMs;
    else if (boot.id === old.id) [old, silentSinceMs] = [boot, undefined];
    else fresh = boot;

    if (!status?.timeAssumedRebooted) return notYet("the remediation has not begun");
    // Not before the manager has moved on, or mending the routes would let the agent reboot the ordinary way.
    const isOverdue = old.seenAtMs > Date.parse(status.timeAssumedRebooted) && status.phase !== "Pre-Reboot-Completed";
    if (fresh ?? isOverdue) return;
    return notYet(`${boot ? "up on its old boot" : "down"}; assumed rebooted at ${status.timeAssumedRebooted}`);
  });
  await inTime(cluster, watching);
  await reading;
  if (!status?.timeAssumedRebooted) {
    throw new NoVerdictError(
      `the remediation of ${host.name} never began`,
      "Check that the operator's manager runs, and read its log.",
    );
  }
  return {
    node: host.name,
    agent: { namespace, pod: agent.name },
    bootIdBefore: old.id,
    markedAt: rfc3339(markedAtMs),
    assumedRebootedAt: status.timeAssumedRebooted,
    lastSeenOnOldBootAt: rfc3339(old.seenAtMs),
    silentSince: silentSinceMs === undefined ? undefined : rfc3339(silentSinceMs),
    newBoot: fresh && { id: fresh.id, seenAt: rfc3339(fresh.seenAtMs) },
  };
}
