import type { Snapshot } from "../snapshot/snapshot.js";
import { staleServerCaches, type StaleServerCache } from "./api-server.js";
import { outcomeOf, type Check } from "./check.js";
import { listed } from "./facts.js";
import { serverCachePart, staleWatchPart, type FindingPart } from "./findings.js";
import { pinnedIn, watchesNotBack, watchesUnderTest } from "./pinned.js";
import type { StaleWatch } from "./types.js";

export interface JudgeOptions {
  /** Fail on any stale watch, and not only on one that keeps a node out. */
  strictWatches?: boolean;
}

export const watchesCurrent: Check<Snapshot> = {
  id: "watches-current",
  promise: "no client under test resumes a watch from a revision that a restore has undone",
  judge(snapshot) {
    const caches = cachesUnderTest(snapshot).map(({ evidence }) => evidence.text);
    const missing = [...missingTraffic(snapshot), ...watchesNotBack(snapshot)];
    return outcomeOf([...watchesUnderTest(snapshot).map(describeStaleWatch), ...caches], missing);
  },
};

export function strictWatchParts(snapshot: Snapshot): FindingPart[] {
  return [...cachesUnderTest(snapshot).map(serverCachePart), ...watchesUnderTest(snapshot).map(staleWatchPart)];
}

/** With `--pin` the verdict is on those Deployments alone. */
const cachesUnderTest = (snapshot: Snapshot): StaleServerCache[] =>
  pinnedIn(snapshot).length > 0 ? [] : staleServerCaches(snapshot);

export function missingTraffic({ traffic }: Snapshot): string[] {
  if (!traffic) return ["the snapshot has no audit log, and no pod logs its requests"];
  return traffic.from === "audit log"
    ? []
    : ["the snapshot has no audit log; only pods that log their requests were seen"];
}

export function describeStaleWatch({ user, resource, fromRevision, missed }: StaleWatch): string {
  const lost = missed.length > 0 ? `, and missed ${listed(missed.map(({ subject }) => subject))}` : "";
  return `${user} resumed its watch of ${resource} from revision ${fromRevision}${lost}`;
}
