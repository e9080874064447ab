import { revisionOf } from "../objects/read.js";
import { KIND_NAMES } from "../snapshot/kinds.js";
import type { ApiRequest, KindName, Snapshot, Stored } from "../snapshot/snapshot.js";
import { parseTime } from "../snapshot/times.js";
import { minutes, seconds } from "../support/duration.js";
import { groupBy } from "../support/group-by.js";
import { createdMs, oncePerSnapshot, SECOND_MS } from "./facts.js";

/** A restore that moved the revision backwards. */
export interface Rewind {
  atMs: number;
  /** Known only from `drill.json`: the store stood at about `beforeKill`, and then at `afterRestore`. */
  revisions?: { beforeKill: number; afterRestore: number; gapEnd?: number };
  /** From `drill.json` too. */
  touchedAt?: number[];
  samples?: { atMs: number; revision: number }[];
}

/** An object that was created after a watch began, yet has a revision that the watch claimed to have seen. */
export interface Witness {
  kind: KindName;
  object: Stored;
}

/** The drill knows the cluster's clock to a second. */
const CLOCK_MARGIN_MS = seconds(2);
/** A restore stops every API server for at least this long. */
const OUTAGE_MS = seconds(5);
/** The longest that client-go waits before it tries again, and some more. */
const RECONNECT_MS = minutes(2);

/** Finds, for any time, the lowest revision among the objects created later. */
const witnessIndex = oncePerSnapshot((snapshot) => {
  const all = KIND_NAMES.flatMap((kind) =>
    (snapshot[kind] ?? []).map((object) => ({ kind, object, atMs: createdMs(object), revision: revisionOf(object) })),
  )
    .filter(({ revision }) => revision > 0)
    .sort((a, b) => a.atMs - b.atMs);
  const lowestFrom = all.map(({ revision }) => revision);
  for (let index = all.length - 2; index >= 0; index--) {
    lowestFrom[index] = Math.min(lowestFrom[index] ?? Infinity, lowestFrom[index + 1] ?? Infinity);
  }
  return { all, lowestFrom };
});

/** The earliest proof that the store was behind a watch's revision when the watch began. */
export function witnessAgainst(watch: ApiRequest, snapshot: Snapshot): Witness | undefined {
  const { all, lowestFrom } = witnessIndex(snapshot);
  const { revision = 0 } = watch;
  // The margin is for the clocks of different API servers.
  const afterMs = watch.atMs + SECOND_MS / 2;
  let [low, high] = [0, all.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if ((all[middle]?.atMs ?? Infinity) > afterMs) high = middle;
    else low = middle + 1;
  }
  if ((lowestFrom[low] ?? Infinity) > revision) return undefined;
  while ((all[low]?.revision ?? 0) > revision) low++;
  return all[low];
}

export function rewindOf(snapshot: Snapshot): Rewind | undefined {
  const { restore, revisions } = snapshot.drill ?? {};
  if (!restore) return inferRewind(snapshot);
  const atMs = parseTime(restore.at);
  if (restore.effect !== "unbumped" || atMs === undefined) return undefined;
  const samples = restore.samples?.map(({ at, revision }) => ({ atMs: parseTime(at) ?? atMs, revision }));
  return { atMs, revisions, touchedAt: restore.touchedAt, samples };
}

/** The lowest and the highest revision at which the restored store can have stood at some time. */
export function storeAt({ samples = [] }: Rewind, atMs: number): { least: number; most: number } {
  // A sample is dated by its answer, so the first one after a time may have been read before it.
  const [, later] = samples.filter((sample) => sample.atMs > atMs + CLOCK_MARGIN_MS);
  const earlier = samples.findLast((sample) => sample.atMs < atMs - CLOCK_MARGIN_MS);
  return { least: earlier?.revision ?? 0, most: later?.revision ?? Infinity };
}

/** Whether it is among the revisions that a watch had reached by the kill, if it saw a touch. */
export const isTouchedRevision = (
  revision: number,
  { touchedAt = [], revisions }: Pick<Rewind, "touchedAt" | "revisions">,
): boolean => revision >= Math.min(...touchedAt) && revision <= (revisions?.gapEnd ?? 0);

/**
 * A watch from before the restore also has a witness against it. So the restore is dated by the first watch that was
 * still open when its witness was created.
 */
function inferRewind(snapshot: Snapshot): Rewind | undefined {
  const requests = snapshot.traffic?.requests ?? [];
  const suspects = requests.flatMap((watch, index) => {
    // Events may live in an etcd of their own, with other revisions.
    const witness = watch.verb === "watch" && watch.stream.resource !== "events" && witnessAgainst(watch, snapshot);
    return witness ? [{ watch, index, provenAtMs: createdMs(witness.object) }] : [];
  });
  if (suspects.length === 0) return undefined;
  const endOf = watchEnds(requests);
  const first = suspects.find(({ watch, provenAtMs }) => provenAtMs <= endOf(watch));
  if (!first) return undefined;

  // Other clients may have come back sooner: the first request after the silence is the nearest to the restore.
  let atMs = first.watch.atMs;
  for (let index = first.index - 1; index >= 0; index--) {
    const earlierMs = requests[index]?.atMs ?? 0;
    if (atMs - earlierMs >= OUTAGE_MS) return { atMs };
    if (first.watch.atMs - earlierMs > RECONNECT_MS) break;
    atMs = earlierMs;
  }
  return { atMs: first.watch.atMs };
}

/** An API server that is killed logs no ends. These are the signs that a watch had ended all the same. */
function watchEnds(requests: ApiRequest[]): (watch: ApiRequest) => number {
  const byStream = groupBy(requests, (request) => request.stream);
  const byFile = groupBy(requests, (request) => request.file);
  const starts = requests.filter(
    ({ stream, verb }) =>
      stream.user === "system:apiserver" && stream.resource === "namespaces" && verb.includes("-list"),
  );
  const lastMs = requests.at(-1)?.atMs ?? 0;

  return (watch) => {
    if (watch.endedMs !== undefined) return watch.endedMs;
    const reopened = byStream.get(watch.stream)?.find(({ verb, atMs }) => verb !== "list" && atMs > watch.atMs);
    const restarted = starts.find(({ file, atMs }) => file === watch.file && atMs > watch.atMs);
    const fileEndMs = byFile.get(watch.file)?.at(-1)?.atMs ?? lastMs;
    const serverDied = lastMs - fileEndMs > minutes(10);
    return Math.min(
      watch.atMs + (watch.timeoutMs ?? Infinity),
      reopened?.atMs ?? Infinity,
      restarted?.atMs ?? Infinity,
      serverDied ? fileEndMs : Infinity,
    );
  };
}
