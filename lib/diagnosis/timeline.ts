import { censusOf } from "../checks/census.js";
import { createdMs, rfc3339, wholeSecond, writtenMs } from "../checks/facts.js";
import { pinnedIn } from "../checks/pinned.js";
import { fateOf } from "../checks/pod-fates.js";
import type { Interval, Timeline } from "../checks/types.js";
import { conditionOf, isMasterNode, isReady, nameOf, revisionOf } from "../objects/read.js";
import type { Machine, Node } from "../objects/types.js";
import type { PinnedPod, PinnedRecord } from "../snapshot/drill-record.js";
import { KIND_NAMES } from "../snapshot/kinds.js";
import type { Snapshot, Stored } from "../snapshot/snapshot.js";
import { latest, parseTime } from "../snapshot/times.js";
import { joinIndex, nodeOf, stateOf, type NodeCsr } from "../subjects/approver/node-csrs.js";
import { stallsOf } from "../subjects/approver/stalls.js";
import { approverPods, controllerOf, historyOf } from "../subjects/approver/state.js";
import { groupBy } from "../support/group-by.js";

type Span = [state: string, level: Interval["level"], fromMs: number | undefined, toMs?: number];

interface Point {
  atMs: number;
  revision: number;
}

/** What a snapshot's own times tell of how the cluster came to be as it is. */
export function timelineOf(snapshot: Snapshot): Timeline {
  const late = stallsOf(snapshot).filter(({ overdue }) => overdue);
  const stuck = new Set(late.flatMap(({ machine, csrs }) => [machine, ...csrs.map(({ csr }) => csr)]));
  const masters = snapshot.nodes?.filter(isMasterNode) ?? [];
  const intervals = [
    ...masters.flatMap((node) => lane("master", nameOf(node), masterSpans(node))),
    ...pinnedIn(snapshot).flatMap((workload) =>
      (workload.pods ?? []).flatMap((pod) => lane("pod", pod.name, podSpans(pod, workload, snapshot))),
    ),
    ...approverLanes(snapshot),
    ...joinIndex(snapshot).csrs.flatMap((request) =>
      lane("csr", nameOf(request.csr), csrSpans(request, stuck.has(request.csr), snapshot)),
    ),
    ...(snapshot.machines ?? []).flatMap((machine) =>
      lane("machine", nameOf(machine), machineSpans(machine, stuck.has(machine), snapshot)),
    ),
  ];
  const revisions = revisionPoints(snapshot).map(({ atMs, revision }) => ({ at: rfc3339(atMs), revision }));
  return { intervals, revisions };
}

function lane(kind: Interval["kind"], subject: string, spans: Span[]): Interval[] {
  return spans.flatMap(([state, level, fromMs, toMs]) => {
    if (!fromMs) return [];
    const to = toMs === undefined ? {} : { to: rfc3339(Math.max(fromMs, toMs)) };
    return [{ kind, subject, state, level, from: rfc3339(fromMs), ...to }];
  });
}

function masterSpans(node: Node): Span[] {
  const sinceMs = parseTime(conditionOf(node, "Ready")?.lastTransitionTime) ?? createdMs(node);
  const now: Span = isReady(node) ? ["Ready", "Info", sinceMs] : ["NotReady", "Error", sinceMs];
  return sinceMs > createdMs(node) ? [["Registered", "Info", createdMs(node), sinceMs], now] : [now];
}

function podSpans(pod: PinnedPod, workload: PinnedRecord, snapshot: Snapshot): Span[] {
  const { restore } = snapshot.drill ?? {};
  const [startedMs, restoredMs, exitMs] = [pod.startedAt, restore?.at, pod.exit?.at].map(parseTime);
  const role = (leads?: boolean): string => (leads ? "Leading" : "Running");
  if (!pod.process) return [[role(pod.leads), "Info", startedMs]];
  const before = (untilMs?: number): Span => [role(pod.led), "Info", startedMs, untilMs];
  const { fate, atMs } = fateOf(pod, workload, snapshot);
  if (fate === "lost")
    return [
      before(parseTime(restore?.killedAt)),
      ["Died with its master", "Warning", parseTime(restore?.killedAt), restoredMs],
    ];
  const exit: Span[] = pod.exit ? [[`Exited with ${pod.exit.code}`, "Warning", exitMs, exitMs]] : [];
  if (fate === "stale") return [before(atMs), ...exit, [pod.leads ? "Stale, and leading" : "Stale", "Error", atMs]];
  if (pod.exit) return [before(exitMs), ...exit, [`${role(pod.leads)} after a restart`, "Info", exitMs]];
  const after = { relisted: "Relisted by itself", forced: "Had to relist" }[fate as string];
  return after && atMs
    ? [before(atMs), [after, "Info", atMs]]
    : [before(pod.process === "runs" ? undefined : restoredMs)];
}

function approverLanes(snapshot: Snapshot): Interval[] {
  const pods = approverPods(snapshot);
  const present = pods.flatMap((pod) => {
    const { state, lastState } = controllerOf(pod) ?? {};
    const spans = [lastState?.terminated, state?.terminated].map((ended): Span => [
      "Ran, then exited",
      "Warning",
      parseTime(ended?.startedAt),
      parseTime(ended?.finishedAt),
    ]);
    const stoppedMs = parseTime((state?.terminated ?? lastState?.terminated)?.finishedAt) ?? createdMs(pod);
    const now: Span = state?.running
      ? ["Running", "Info", parseTime(state.running.startedAt)]
      : [state?.waiting?.reason ?? "Not running", "Error", stoppedMs];
    return lane("approver", nameOf(pod), [...spans, now]);
  });
  const names = new Set(pods.map(nameOf));
  const gone = snapshot.approverLogs
    .filter(({ pod }) => !names.has(pod))
    .flatMap(({ pod, first, last }) => lane("approver", pod, [["Logging", "Info", first.atMs, last.atMs]]));
  return [...gone, ...present];
}

function csrSpans({ csr, type }: NodeCsr, stuck: boolean, snapshot: Snapshot): Span[] {
  const state = stateOf(csr);
  const pending = `Pending (${type})`;
  if (state === "pending") {
    const refusedMs = historyOf(csr, snapshot)?.refusal?.line.atMs;
    return [
      [pending, stuck ? "Error" : "Warning", createdMs(csr)],
      ["Last refused", "Warning", refusedMs, refusedMs],
    ];
  }
  const decidedMs = writtenMs(csr);
  const decision = { issued: "Issued", approved: "Approved", denied: "Denied", failed: "Failed" }[state];
  return [
    [pending, "Info", createdMs(csr), decidedMs],
    [decision, state === "denied" || state === "failed" ? "Error" : "Info", decidedMs, decidedMs],
  ];
}

function machineSpans(machine: Machine, stuck: boolean, snapshot: Snapshot): Span[] {
  const phase = machine.status?.phase ?? "Created";
  const node = nodeOf(machine, snapshot);
  if (!node || phase === "Failed") return [[phase, stuck ? "Error" : "Warning", createdMs(machine)]];
  // The first masters' Machines are made after their Nodes.
  if (createdMs(node) <= createdMs(machine)) return [[phase, "Info", createdMs(machine)]];
  return [
    ["Waiting for its Node", "Info", createdMs(machine), createdMs(node)],
    [phase, "Info", createdMs(node)],
  ];
}

function revisionPoints(snapshot: Snapshot): Point[] {
  const { rewind, stale } = censusOf(snapshot);
  const points = KIND_NAMES.flatMap((kind): Stored[] => snapshot[kind] ?? [])
    .map((object) => ({ atMs: writtenMs(object), revision: revisionOf(object) }))
    .filter(({ atMs, revision }) => atMs > 0 && revision > 0);
  const stored = latest(snapshot.etcd.statuses?.map(({ revision }) => revision) ?? []);
  if (stored !== undefined) points.push({ atMs: snapshot.capturedAtMs, revision: stored });

  const restoredMs = parseTime(snapshot.drill?.restore?.at) ?? rewind?.atMs;
  if (restoredMs === undefined) return rising(points);
  const known = snapshot.drill?.revisions;
  const isAfter = ({ atMs, revision }: Point): boolean =>
    known ? revision > known.afterRestore : atMs >= wholeSecond(restoredMs);
  // Nothing is written without quorum, so the store stood at its peak until the restore.
  const peak = known?.beforeKill ?? latest(stale.map(({ watch }) => watch.fromRevision));
  const atRestore = (revision: number | undefined): Point[] => (revision ? [{ atMs: restoredMs, revision }] : []);
  return [
    ...rising(points.filter((point) => !isAfter(point) && point.atMs < restoredMs)),
    ...atRestore(peak),
    ...atRestore(known?.afterRestore),
    ...rising(points.filter(isAfter), restoredMs),
  ];
}

/**
 * An object may have been written later than it says, but never before a lower revision was. So a point whose time
 * falls behind is left out, and each moment keeps its lowest revision.
 */
function rising(points: Point[], fromMs = 0): Point[] {
  const moments = groupBy(
    points.toSorted((a, b) => a.revision - b.revision),
    ({ atMs }) => Math.max(atMs, fromMs),
  );
  const kept: Point[] = [];
  for (const [atMs, [lowest]] of moments) {
    if (lowest && atMs > (kept.at(-1)?.atMs ?? 0)) kept.push({ atMs, revision: lowest.revision });
  }
  return kept;
}
