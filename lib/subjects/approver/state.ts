import {
  createdMs,
  doubtsOfAbsence,
  evidenceOf,
  hasAll,
  oncePerSnapshot,
  provesAbsence,
  SECOND_MS,
} from "../../checks/facts.js";
import { isLive } from "../../checks/heartbeat.js";
import type { Citation } from "../../checks/types.js";
import { APPROVER } from "../../objects/names.js";
import { containerStatusOf, nameOf } from "../../objects/read.js";
import type { ContainerStatus, Csr, Pod } from "../../objects/types.js";
import { isCapiApprover } from "../../snapshot/kinds.js";
import type { ApproverLog, CsrHistory, LogLine, Snapshot, Stored } from "../../snapshot/snapshot.js";
import { parseTime } from "../../snapshot/times.js";
import { minutes } from "../../support/duration.js";

export type ApproverState =
  | { is: "running"; pods: Stored<Pod>[] }
  | { is: "down"; pods: Stored<Pod>[]; saw: string[]; evidence: Citation[] }
  | { is: "unknown"; missing: string[] };

export function approverPods(snapshot: Snapshot): Stored<Pod>[] {
  return (snapshot.pods ?? []).filter(
    (pod) => nameOf(pod).startsWith(APPROVER.deployment) && !isCapiApprover(nameOf(pod)),
  );
}

export function controllerOf(pod: Pod): ContainerStatus | undefined {
  return containerStatusOf(pod, APPROVER.container);
}

export const approverState = oncePerSnapshot((snapshot): ApproverState => {
  const pods = approverPods(snapshot);
  const running = pods.filter((pod) => whyDown(pod, snapshot) === undefined);
  if (running.length > 0) return { is: "running", pods: running };
  // The pod of an old rollout may have failed, and a new one's file be missing.
  const isTelling = hasAll(snapshot, "pods") && pods.some((pod) => pod.status?.phase !== "Failed");
  if (!isTelling && !provesAbsence(snapshot, "pods"))
    return { is: "unknown", missing: doubtsOfAbsence(snapshot, "pods") };
  if (pods.length > 0) {
    const evidence = pods.map((pod) => evidenceOf(pod, `pod ${nameOf(pod)} ${whyDown(pod, snapshot)}`));
    return { is: "down", pods, saw: evidence.map(({ text }) => text), evidence };
  }
  const deployment = snapshot.deployments?.find(({ metadata }) => metadata.namespace === APPROVER.namespace);
  if (!deployment && !snapshot.machines?.length) return { is: "unknown", missing: ["the cluster has no approver"] };
  const saw = `${APPROVER.namespace} has no ${APPROVER.deployment} pod`;
  return { is: "down", pods, saw: [saw], evidence: deployment ? [evidenceOf(deployment, saw)] : [] };
});

function whyDown(pod: Pod, snapshot: Snapshot): string | undefined {
  const state = controllerOf(pod)?.state;
  if (state ? !state.running : pod.status?.phase !== "Running") {
    return `is not running: ${state?.waiting?.reason ?? state?.terminated?.reason ?? pod.status?.phase ?? "no status"}`;
  }
  // The last status that a dead kubelet wrote still says running.
  const host = pod.spec?.nodeName;
  const node = snapshot.nodes?.find((candidate) => nameOf(candidate) === host);
  if (node && !isLive(node, snapshot)) return `is on node ${host}, which is not Ready`;
  return host && !node && provesAbsence(snapshot, "nodes") ? `is on node ${host}, which is gone` : undefined;
}

/** The latest that any of the approver's logs says about a CSR, leaving out an earlier CSR of the same name. */
export function historyOf(csr: Csr, snapshot: Snapshot): CsrHistory | undefined {
  const timeOf = (line: LogLine | undefined): number => (line ? (line.atMs ?? Infinity) : -Infinity);
  const histories = snapshot.approverLogs
    .flatMap((log) => log.csrs.get(nameOf(csr)) ?? [])
    .filter(({ mention }) => timeOf(mention) >= createdMs(csr) - minutes(1))
    .sort((a, b) => timeOf(b.mention) - timeOf(a.mention));
  const [newest] = histories;
  return (
    newest && {
      mention: newest.mention,
      refusal: histories.find(({ refusal }) => refusal)?.refusal,
      approval: histories.find(({ approval }) => approval)?.approval,
      error: histories.find(({ error }) => error)?.error,
    }
  );
}

/** A log of the running approver that would have named this CSR, had the approver looked at it. */
export function logCovering(csr: Csr, snapshot: Snapshot): ApproverLog | undefined {
  const state = approverState(snapshot);
  if (state.is !== "running") return undefined;
  for (const pod of state.pods) {
    const logs = snapshot.approverLogs.filter((log) => log.pod === nameOf(pod) && log.instance !== "previous");
    // A process looks at every pending CSR when it starts, so a log from its start covers older CSRs too.
    const startedMs = parseTime(controllerOf(pod)?.state?.running?.startedAt) ?? 0;
    const neededFromMs = Math.max(createdMs(csr) + SECOND_MS, startedMs + minutes(1));
    const reachesBack = logs.some(({ first }) => (first.atMs ?? Infinity) <= neededFromMs);
    const current = logs.find(({ instance }) => instance === "current");
    if (current && reachesBack && logs.every(({ whole }) => whole)) return current;
  }
  return undefined;
}
