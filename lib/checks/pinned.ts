// The verdict on the workloads of `--pin`.
import type { PinnedRecord } from "../snapshot/drill-record.js";
import type { ApiRequest, Snapshot } from "../snapshot/snapshot.js";
import { parseTime } from "../snapshot/times.js";
import { pinnedAdvice } from "./advice.js";
import { describeStaleWatch } from "./census.js";
import { outcomeOf, type Check, type Outcome } from "./check.js";
import { staleWatchPart, type FindingPart } from "./findings.js";
import { fateOf, isOfWorkload, nameOfWatch, resourceOf, staleWatchesIn, type Fate } from "./pod-fates.js";
import type { StaleWatch, WorkloadResult } from "./types.js";

export const pinnedIn = ({ drill }: Snapshot): PinnedRecord[] => drill?.pinned ?? [];

const readinessOf = (workloads: PinnedRecord[]): Outcome =>
  outcomeOf(
    workloads.flatMap(({ name, ready }) => (ready === false ? `the pods of ${name} did not become Ready` : [])),
    workloads.flatMap(({ name, ready }) => (ready === undefined ? `the drill did not wait for ${name}` : [])),
  );

export const pinnedRunning: Check<Snapshot> = {
  id: "pinned-running",
  promise: "every pinned workload has its pods Ready at the end",
  judge: (snapshot) => readinessOf(pinnedIn(snapshot)),
};

/** One finding for each workload that has such a watch. */
export function pinnedParts(snapshot: Snapshot, counts: (watch: StaleWatch) => boolean = () => true): FindingPart[] {
  return pinnedIn(snapshot).flatMap((workload) => {
    const advice = pinnedAdvice(workload, snapshot.drill?.distribution);
    const watches = staleWatchesIn(workload, snapshot).map(({ watch }) => watch);
    return watches.filter(counts).map((watch) => ({ ...staleWatchPart(watch), advice, workload: workload.name }));
  });
}

/** A watch that has not come back is not in the audit log, and may be stale when it does. */
export function watchesNotBack(workload: PinnedRecord, requests: ApiRequest[], restoredMs: number): string[] {
  const { name, pods = [], watched } = workload;
  const watches = requests.filter(
    ({ stream, verb, atMs }) => verb.startsWith("watch") && atMs >= restoredMs && isOfWorkload(stream, workload),
  );
  const lacking = (who: string, wanted: string[], among: ApiRequest[], nameOf = resourceOf): string[] => {
    const away = [...new Set(wanted)].filter((one) => !among.some(({ stream }) => nameOf(stream) === one));
    return away.length > 0 ? [`the audit log shows no watch of ${away.join(", ")} by ${who} since the restore`] : [];
  };
  const formerLeaders = pods.filter(({ led }) => led);
  if (formerLeaders.length > 0 && !pods.some(({ leads }) => leads))
    return [`no pod of ${name} has held its Lease since the restore`];

  // With several Leases, nothing says whose place a new leader has taken. Its selectors may be its own.
  const ofLeader =
    formerLeaders.length > 1
      ? []
      : formerLeaders.flatMap((one) => one.watched.map((watch) => watch.replace(/ .*/, "")));
  const ofPods = pods.flatMap((pod) => {
    const sinceMs = parseTime(pod.exit?.at) ?? 0;
    const own = watches.filter(({ stream, atMs }) => stream.podUid === pod.uid && atMs >= sinceMs);
    const who = `the pod ${pod.name} of ${name}`;
    const unresumed = lacking(
      who,
      pod.process === "runs" && (pod.leads || !pod.led) ? pod.watched : [],
      own,
      nameOfWatch,
    );
    return unresumed.length > 0 ? unresumed : lacking(who, pod.leads ? ofLeader : [], own);
  });
  return ofPods.length > 0 ? ofPods : lacking(name, watched, watches);
}

export const awayIn = (workload: PinnedRecord, { traffic, drill }: Snapshot): string[] =>
  watchesNotBack(workload, traffic?.requests ?? [], parseTime(drill?.restore?.at) ?? Infinity);

/** `strict` says whether a stale watch fails its workload. */
export function workloadsOf(snapshot: Snapshot, strict: boolean): { workloads?: WorkloadResult[] } {
  const workloads = pinnedIn(snapshot).map((one) =>
    snapshot.drill?.restore ? afterRestore(one, snapshot, strict) : byReadiness(one),
  );
  return workloads.length > 0 ? { workloads } : {};
}

function byReadiness(workload: PinnedRecord): WorkloadResult {
  const { name, kind = "Deployment" } = workload;
  const { status, saw } = readinessOf([workload]);
  return { name, kind, status, message: saw[0] ?? "its pods are Ready", pods: [] };
}

function afterRestore(workload: PinnedRecord, snapshot: Snapshot, strict: boolean): WorkloadResult {
  const pods = (workload.pods ?? []).map((pod) => {
    const { fate, text } = fateOf(pod, workload, snapshot);
    const { name, node, led, leads } = pod;
    const role = leads ? (led ? " (the leader)" : " (the new leader)") : led ? " (the old leader)" : "";
    return { name, node, fate, ...(leads && { leads }), message: `the pod ${name}${role} ${text}` };
  });
  const those = (...fates: Fate[]): string[] =>
    pods.flatMap(({ fate, message }) => (fates.includes(fate) ? message : []));
  const stale = staleWatchesIn(workload, snapshot).map(({ watch }) => describeStaleWatch(watch));
  const away = awayIn(workload, snapshot);
  const hasRecovered = those("relisted", "exited").length > 0 && [...those("forced"), ...away].length === 0;
  const outcome = stale.length > 0 ? "stale" : hasRecovered ? "recovered" : "not-exposed";

  const ready = readinessOf([workload]);
  const faults = those("stale").length > 0 ? those("stale") : stale;
  const { status, saw } = outcomeOf(
    [...(ready.status === "fail" ? ready.saw : []), ...(strict ? faults : [])],
    [...ready.saw, ...(strict ? away : [])],
  );
  const told = pods.filter(({ fate, leads }) => fate !== "new" || leads).map(({ message }) => message);
  const account = saw.length > 0 ? saw : outcome === "stale" ? faults : [...told, ...away];
  return { ...byReadiness(workload), status, outcome, message: account.join("; "), pods };
}
