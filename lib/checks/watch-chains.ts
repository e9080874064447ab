import type { ApiRequest, Snapshot } from "../snapshot/snapshot.js";
import { minutes, seconds } from "../support/duration.js";
import { groupBy } from "../support/group-by.js";
import { isTouchedRevision, storeAt, witnessAgainst, type Rewind, type Witness } from "./rewind.js";

/** The watches by which one cache follows one resource after the restore, each resuming the one before. */
export interface Chain {
  /** `listed` began with every object. `resumed` went on from a revision that the restore kept. */
  origin: "listed" | "resumed" | "stale";
  first: ApiRequest;
  last: ApiRequest;
  witness?: Witness;
  /** When the client ended this chain and listed afresh. */
  healedAtMs?: number;
}

/** A reflector watches as soon as it has listed, unless it has to back off. */
const AFTER_CACHE_LIST_MS = minutes(2);
/** A plain list is more often an uncached read, so it explains only a watch that follows at once. */
const AFTER_PLAIN_LIST_MS = seconds(2);
/** Revisions that a busy cluster may write between the drill's last reading and the loss of quorum. */
const UNREAD_REVISIONS = 1000;
/** "Too old" comes as an event inside a response of status 200, which then ends at once. */
const REJECTED_WITHIN_MS = seconds(1);
/** So many lists with no watch between them are a client's own reads, beside its cache. */
const LISTS_OF_A_POLLER = 3;
/** Among those, only one that a watch follows as fast as this has filled the cache. */
const AT_ONCE_MS = 250;

export const endedAtOnce = ({ atMs, endedMs = Infinity }: ApiRequest): boolean => endedMs - atMs < REJECTED_WITHIN_MS;

export function chainsAfter(rewind: Rewind, snapshot: Snapshot): Chain[] {
  const streams = groupBy(snapshot.traffic?.requests ?? [], (request) => request.stream);
  return [...streams.values()].flatMap((requests) => chainsOf(requests, rewind, snapshot));
}

function chainsOf(requests: ApiRequest[], rewind: Rewind, snapshot: Snapshot): Chain[] {
  const knownBefore = requests.some(({ atMs }) => atMs < rewind.atMs);
  // A client logs no ends, but its log is of one process, which opens a watch only when the last has ended.
  const unloggedEndMs = snapshot.traffic?.from === "client logs" ? 0 : Infinity;
  const chains: Chain[] = [];
  let live: Chain[] = [];
  let lists: ApiRequest[] = [];
  const polls = isPolling(requests);

  for (const request of requests) {
    if (request.atMs < rewind.atMs) continue;
    lists = lists.filter((list) => mayExplain(list, request));
    if (request.verb === "list" || request.verb === "cache-list") {
      lists.push(request);
      continue;
    }
    if (endedAtOnce(request)) continue;

    const { revision = 0 } = request;
    const witness = request.verb === "watch" ? witnessAgainst(request, snapshot) : undefined;
    const ended = live.filter(({ last }) => (last.endedMs ?? unloggedEndMs) <= request.atMs + REJECTED_WITHIN_MS);
    const repeated = live.find(({ origin, last }) => origin === "stale" && last.revision === revision);
    const sources = lists.filter((one) => couldGive(one, request, { rewind, polls, previous: ended.at(-1)?.last }));
    // One list fills one cache, which keeps apart the processes that nothing in the log tells apart.
    const list = sources.findLast(({ verb }) => verb === "cache-list") ?? (repeated ? undefined : sources.at(-1));
    const begin = (origin: Chain["origin"]): void => {
      const chain = { origin, first: request, last: request, witness };
      chains.push(chain);
      live.push(chain);
    };

    if (request.verb === "watch-list" || (list && !witness)) {
      lists = lists.filter((other) => other !== list);
      const [replaced] = ended;
      if (replaced) replaced.healedAtMs = request.atMs;
      live = live.filter((chain) => chain !== replaced);
      begin("listed");
      continue;
    }
    const continued =
      repeated ??
      ended.findLast(({ origin, last }) => (last.revision ?? 0) <= revision && (origin === "stale" || !witness));
    if (continued) continued.last = request;
    else begin(witness || isInGap(revision, rewind, knownBefore) ? "stale" : "resumed");
  }
  return chains;
}

function mayExplain(list: ApiRequest, later: ApiRequest): boolean {
  const withinMs = list.verb === "cache-list" ? AFTER_CACHE_LIST_MS : AFTER_PLAIN_LIST_MS;
  return later.atMs - (list.endedMs ?? list.atMs) <= withinMs;
}

function isPolling(requests: ApiRequest[]): boolean {
  let inARow = 0;
  // A list from a revision is a reflector's, which lists again and again while its watch is refused.
  return requests.some(({ verb, revision }) => {
    inARow = verb.startsWith("watch") ? 0 : inARow + Number(revision === undefined);
    return inARow >= LISTS_OF_A_POLLER;
  });
}

/** Whether a watch's revision can be the one that a list returned. `previous` is the watch that it would replace. */
function couldGive(
  list: ApiRequest,
  { revision = 0, atMs }: ApiRequest,
  { rewind, polls, previous }: { rewind: Rewind; polls: boolean; previous?: ApiRequest },
): boolean {
  if (!rewind.samples) return true;
  const answeredMs = list.endedMs ?? list.atMs;
  if (revision < (list.revision ?? 0) || revision > storeAt(rewind, answeredMs).most) return false;
  if (rewind.touchedAt?.includes(revision)) return false;
  // Every stale watch that saw a touch has such a revision, and a list only if it came in the moment of passing it.
  const isSuspect = isTouchedRevision(revision, rewind);
  const pauseMs = atMs - answeredMs;
  if (revision < storeAt(rewind, list.atMs).least) {
    // Only the API server's cache can be behind the store.
    if (!list.mayLag || (polls && (isSuspect || pauseMs > AT_ONCE_MS))) return false;
  }
  if (!polls) return !isSuspect || pauseMs <= AFTER_PLAIN_LIST_MS;
  // The store was near that revision, so only the order of the requests is left to go by.
  if (list.atMs < (previous?.endedMs ?? 0) - AT_ONCE_MS) return false;
  return pauseMs <= AT_ONCE_MS || !(previous ?? isSuspect);
}

/** A client that backed off may resume when the store has passed its revision again, and has still missed the gap. */
function isInGap(revision: number, { revisions }: Rewind, knownBefore: boolean): boolean {
  if (!revisions) return false;
  const { afterRestore, beforeKill, gapEnd = beforeKill + UNREAD_REVISIONS } = revisions;
  return revision > afterRestore && revision <= (knownBefore ? gapEnd : beforeKill);
}
