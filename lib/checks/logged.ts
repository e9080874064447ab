// Readings of the components' logs. Counts are never added across files, since a followed log repeats a pod's own.

import type { SignKind } from "../snapshot/signs.js";
import type { LogLine, SignLog, Snapshot, Tally } from "../snapshot/snapshot.js";
import { minutes } from "../support/duration.js";
import { quoted } from "./facts.js";
import type { Citation } from "./types.js";

/** A controller retries at least every 1000 seconds, and a must-gather is stamped some time after it read a log. */
const STILL_GOING_MS = minutes(45);

export function talliesOf(log: SignLog, ...kinds: SignKind[]): Tally[] {
  return log.tallies.filter(({ kind }) => kinds.includes(kind));
}

export function lastLineOf(log: SignLog, ...kinds: SignKind[]): LogLine | undefined {
  return talliesOf(log, ...kinds)
    .map(({ last }) => last)
    .sort((a, b) => b.line - a.line)[0];
}

export const countOf = (tallies: Tally[]): number => tallies.reduce((sum, { count }) => sum + count, 0);

export function firstAndLast(tallies: Tally[]): Citation[] {
  const lines = new Set(tallies.flatMap(({ first, last }) => [first, last]));
  return [...lines].sort((a, b) => a.line - b.line).map(quoted);
}

export function followedLog(
  { signLogs }: Snapshot,
  { namespace, pod, container }: { namespace: string; pod: string; container?: string },
): SignLog | undefined {
  return signLogs.find(
    (log) =>
      log.instance === "followed" &&
      log.namespace === namespace &&
      log.pod === pod &&
      log.container === (container ?? log.container),
  );
}

/** One log for each container's latest process: its own, or failing that the one that a drill followed. */
export function latestLogs({ signLogs }: Snapshot): SignLog[] {
  const containerOf = ({ namespace, pod, container }: SignLog): string => `${namespace}/${pod}/${container}`;
  const current = signLogs.filter(({ instance }) => instance === "current");
  const covered = new Set(current.map(containerOf));
  return [...current, ...signLogs.filter((log) => log.instance === "followed" && !covered.has(containerOf(log)))];
}

/** A line without a time is given the benefit of the doubt. */
export function isRecent({ atMs }: LogLine, { capturedAtMs }: Snapshot): boolean {
  return atMs === undefined || capturedAtMs - atMs <= STILL_GOING_MS;
}

export const podSubject = ({ namespace, pod }: { namespace: string; pod: string }): string => `pod/${namespace}/${pod}`;
