// What a restore did to each pod of a pinned workload, as the audit log and the drill's record show it.
import { qualifiedName } from "../objects/discovery.js";
import type { PinnedPod, PinnedRecord } from "../snapshot/drill-record.js";
import type { ApiRequest, Snapshot, Stream } from "../snapshot/snapshot.js";
import { parseTime } from "../snapshot/times.js";
import { seconds } from "../support/duration.js";
import { censusOf, chainsSinceRestore, describeStaleWatch, type Census } from "./census.js";
import { listed, oncePerSnapshot, SECOND_MS, wholeSecond } from "./facts.js";
import { isTouchedRevision, storeAt } from "./rewind.js";
import { scopeOf } from "./selectors.js";
import { endedAtOnce, type Chain } from "./watch-chains.js";

/** `relisted` and `exited` are the pod's own doing. `forced` is the API server's, and `killed` somebody else's. */
export type Fate = "stale" | "relisted" | "exited" | "forced" | "killed" | "lost" | "untouched" | "new";

export interface PodFate {
  fate: Fate;
  /** Completes "the pod …". */
  text: string;
  /** When it resumed a stale watch, or relisted. */
  atMs?: number;
}

/** After about 33 s the API server ends every watch with an error, which no audit log shows. */
const LONG_OUTAGE_MS = seconds(30);
/** From here on an exit code says that a signal ended the process. */
const SIGNAL_CODES = 128;
const USERS_OF_A_SHUTDOWN = 4;

export const resourceOf = ({ resource, group }: Stream): string => qualifiedName(resource, group);

/** Such as `secrets (namespace shop)`. A pod can have several caches of one resource. */
export const nameOfWatch = (stream: Stream): string =>
  scopeOf(stream) ? `${resourceOf(stream)} (${scopeOf(stream)})` : resourceOf(stream);

const timedOut = ({ atMs, endedMs = atMs, timeoutMs = Infinity }: ApiRequest): boolean =>
  endedMs - atMs > timeoutMs - SECOND_MS;

/** A service account may be shared, so a request counts by its pod where that is known. */
export const isOfWorkload = ({ user, podUid }: Stream, { pods, ...workload }: PinnedRecord): boolean =>
  user === workload.user && (!pods || !podUid || pods.some(({ uid }) => uid === podUid));

/** The API server's answers that make any client list again. */
const rejectionsIn = oncePerSnapshot((snapshot): (ApiRequest & { code?: number })[] => {
  const { rewind } = censusOf(snapshot);
  // "Too old" cannot be the reason where the revision is ahead of the store, so it was the client that hung up.
  const isAhead = ({ atMs, revision = 0 }: ApiRequest): boolean =>
    rewind !== undefined && atMs >= rewind.atMs && revision > storeAt(rewind, atMs).most;
  const { requests = [], refusals = [] } = snapshot.traffic ?? {};
  return [...refusals, ...requests.filter((one) => one.verb === "watch" && endedAtOnce(one) && !isAhead(one))];
});

/** The stale watches of a workload, without those that it gave up in time by its own doing. */
export function staleWatchesIn(workload: PinnedRecord, snapshot: Snapshot): Census["stale"] {
  return censusOf(snapshot).stale.filter(({ chain }) => {
    const { stream } = chain.first;
    const pod = workload.pods?.find(({ uid }) => uid === stream.podUid);
    return isOfWorkload(stream, workload) && !(pod && wasGivenUp(chain, pod, snapshot));
  });
}

function wasGivenUp({ first, last, healedAtMs }: Chain, { exit }: PinnedPod, snapshot: Snapshot): boolean {
  const { endedMs } = last;
  if (endedMs === undefined || timedOut(last)) return false;
  // An API server that stops ends every watch at once, and what the client meets next is in another master's log.
  const endedToo = (snapshot.traffic?.requests ?? []).filter(
    (one) => one.verb.startsWith("watch") && !timedOut(one) && Math.abs((one.endedMs ?? 0) - endedMs) < SECOND_MS / 2,
  );
  if (new Set(endedToo.map(({ stream }) => stream.user)).size >= USERS_OF_A_SHUTDOWN) return false;
  const exitMs = exit && exit.code < SIGNAL_CODES ? parseTime(exit.at) : undefined;
  const untilMs = first.atMs + (snapshot.drill?.restore?.graceMs ?? 0);
  const isPrompted = (atMs: number): boolean =>
    rejectionsIn(snapshot).some((one) => one.stream === first.stream && one.atMs > first.atMs && one.atMs < atMs);
  return [healedAtMs, exitMs].some(
    (atMs) => atMs !== undefined && atMs >= wholeSecond(first.atMs) && atMs <= untilMs && !isPrompted(atMs),
  );
}

export function fateOf(pod: PinnedPod, workload: PinnedRecord, snapshot: Snapshot): PodFate {
  const stale = staleWatchesIn(workload, snapshot).filter(({ chain }) => chain.first.stream.podUid === pod.uid);
  if (stale.length > 0) {
    const [worst, ...others] = stale.map(({ watch }) => watch).sort((a, b) => Number(!a.kept) - Number(!b.kept));
    const more = others.length > 0 ? `; so did its watch of ${listed(others.map(({ resource }) => resource))}` : "";
    return {
      fate: "stale",
      text: `${worst && describeStaleWatch(worst, "").trim()}${more}`,
      atMs: stale[0]?.chain.first.atMs,
    };
  }
  if (pod.process === undefined) return { fate: "new", text: "was made after the kill" };
  if (pod.process === "lost") return { fate: "lost", text: "died with its master" };
  if (pod.process === "restarted") return { fate: "killed", text: "was restarted, as the procedure says" };
  const { exit } = pod;
  if (pod.process === "ended" && !(exit && exit.code < SIGNAL_CODES))
    return { fate: "killed", text: exit ? `was killed (exit code ${exit.code})` : "did not survive the restore" };
  return fateOfTouched(pod, snapshot);
}

function fateOfTouched({ uid, touched, watched, exit }: PinnedPod, snapshot: Snapshot): PodFate {
  if (touched.length === 0) {
    const text = watched.length > 0 ? "watched nothing that was touched" : "watched nothing before the kill";
    return { fate: "untouched", text: exit ? `${text}, and exited` : text };
  }
  const isTouched = (stream: Stream): boolean => stream.podUid === uid && touched.includes(nameOfWatch(stream));
  const { restore, revisions } = snapshot.drill ?? {};
  const chains = chainsSinceRestore(snapshot).filter(({ first }) => isTouched(first.stream));
  const resourcesWith = (wanted: Chain["origin"]): string[] => [
    ...new Set(chains.flatMap(({ origin, first }) => (origin === wanted ? nameOfWatch(first.stream) : []))),
  ];

  const atMs = chains.find(({ origin }) => origin === "listed")?.first.atMs;
  const [killedMs = 0, restoredMs = 0, exitMs] = [restore?.killedAt, restore?.at, exit?.at].map(parseTime);
  // A watch that the stopping API server cut short makes a client relist, but is no reason to exit.
  const rejection = rejectionsIn(snapshot).find(
    (one) =>
      isTouched(one.stream) &&
      isTouchedRevision(one.revision ?? 0, { touchedAt: restore?.touchedAt, revisions }) &&
      (one.code ?? (!exit || one.atMs >= restoredMs)),
  );
  const did = exit ? "exited" : "had to relist";
  if (rejection) {
    const answer = rejection.code ? `answered ${rejection.code} to` : "at once ended";
    return {
      fate: "forced",
      text: `${did} after the API server ${answer} its watch of ${rejection.stream.resource}`,
      atMs,
    };
  }
  const relisted = resourcesWith("listed");
  const resumed = resourcesWith("resumed").filter((resource) => !relisted.includes(resource));
  if (resumed.length > 0)
    return { fate: "untouched", text: `resumed its watch of ${listed(resumed)} from a revision that the restore kept` };
  if (!exit && relisted.length === 0)
    return { fate: "untouched", text: `has not come back to watch ${listed(touched)}` };
  if (Math.min(restore?.withoutQuorumMs ?? 0, (exitMs ?? Infinity) - killedMs) >= LONG_OUTAGE_MS)
    return { fate: "forced", text: `${did} after so long without quorum that the API server drops its watches`, atMs };
  if (exit) return { fate: "exited", text: `exited by itself (exit code ${exit.code})` };
  return { fate: "relisted", text: `relisted ${listed(relisted)} by itself`, atMs };
}
