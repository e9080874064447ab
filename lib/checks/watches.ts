import type { Snapshot } from "../snapshot/snapshot.js";
import { staleServerCaches } from "./api-server.js";
import { describeStaleWatch, staleWatchesOf } from "./census.js";
import { outcomeOf, type Check } from "./check.js";
import { serverCachePart, staleWatchPart, type FindingPart } from "./findings.js";
import { awayIn, pinnedIn, pinnedParts } from "./pinned.js";
import { staleWatchesIn } from "./pod-fates.js";

export interface JudgeOptions {
  /** Fail on any stale watch, and not only on one that keeps a node out. */
  strictWatches?: boolean;
}

/** With `--pin` the verdict is on those workloads alone. */
export const watchesCurrent: Check<Snapshot> = {
  id: "watches-current",
  promise: "no client under test resumes a watch from a revision that a restore has undone",
  judge(snapshot) {
    const pinned = pinnedIn(snapshot);
    const faults =
      pinned.length > 0
        ? pinned.flatMap((one) => staleWatchesIn(one, snapshot).map(({ watch }) => describeStaleWatch(watch, one.name)))
        : [
            ...staleWatchesOf(snapshot).map((watch) => describeStaleWatch(watch)),
            ...staleServerCaches(snapshot).map(({ evidence }) => evidence.text),
          ];
    return outcomeOf(faults, [...missingTraffic(snapshot), ...pinned.flatMap((one) => awayIn(one, snapshot))]);
  },
};

export function strictWatchParts(snapshot: Snapshot): FindingPart[] {
  if (pinnedIn(snapshot).length > 0) return pinnedParts(snapshot);
  return [...staleServerCaches(snapshot).map(serverCachePart), ...staleWatchesOf(snapshot).map(staleWatchPart)];
}

export function missingTraffic({ traffic }: Snapshot): string[] {
  if (!traffic) return ["the snapshot has no audit log, and no pod logs its requests"];
  return traffic.from === "audit log"
    ? []
    : ["the snapshot has no audit log; only pods that log their requests were seen"];
}
