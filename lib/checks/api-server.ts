import { addressesOf, isMasterNode, nameOf, revisionOf } from "../objects/read.js";
import type { KubeObject } from "../objects/types.js";
import type { CacheSample, ListedVersions, Snapshot } from "../snapshot/snapshot.js";
import { parseTime } from "../snapshot/times.js";
import { minutes } from "../support/duration.js";
import { hasAll, listed, oncePerSnapshot } from "./facts.js";
import type { Citation } from "./types.js";

/**
 * A dead API server's address goes within 25 s: its lease in etcd lasts 15 s, and the others look every 10 s. But that
 * lease starts afresh with the restored etcd, and again with each new leader as etcd grows.
 */
const ENDPOINTS_EXPIRE_MS = minutes(2);

export interface StaleServerCache {
  resource: string;
  /** The objects on which the cache and etcd disagree. */
  names: string[];
  evidence: Citation;
}

/** Resources for which the API server's own cache is wrong, so that every client of it is misled. */
export const staleServerCaches = oncePerSnapshot((snapshot): StaleServerCache[] =>
  snapshot.cacheSamples.flatMap((sample) => {
    const { resource, file } = sample;
    const names = disagreements(sample);
    const text = `a resourceVersion=0 list of ${resource} differs from both consistent lists in ${listed(names)}`;
    return names.length > 0 ? [{ resource, names, evidence: { file, line: 1, text } }] : [];
  }),
);

function disagreements({ consistent, cached, consistentAfter }: CacheSample): string[] {
  const [before, during, after] = [byName(consistent), byName(cached), byName(consistentAfter)];
  const same = (a?: KubeObject, b?: KubeObject): boolean =>
    a?.metadata.uid === b?.metadata.uid && a?.metadata.resourceVersion === b?.metadata.resourceVersion;

  return [...new Set([...before.keys(), ...during.keys()])].filter((name) => {
    const [was, seen, is] = [before.get(name), during.get(name), after.get(name)];
    if (same(seen, was) || same(seen, is)) return false;
    // It changed between the consistent lists, and the cache may have caught it on the way.
    if (!seen) return was?.metadata.uid === is?.metadata.uid;
    if (was && same(was, is)) return true;
    const low = was ? revisionOf(was) : (consistent.revision ?? Infinity);
    const high = is ? revisionOf(is) : (consistentAfter.revision ?? -Infinity);
    return !(revisionOf(seen) > low && revisionOf(seen) <= high);
  });
}

function byName({ items }: ListedVersions): Map<string, KubeObject> {
  return new Map(items.map((item) => [nameOf(item), item]));
}

/** Faults of the API servers that break no check by themselves. */
export function apiServerWarnings(snapshot: Snapshot): string[] {
  const caches = staleServerCaches(snapshot).map(
    ({ evidence }) => `the API server's own cache is stale: ${evidence.text} (${evidence.file})`,
  );
  return [...caches, ...strayEndpoints(snapshot)];
}

/** A restore brings back the addresses of dead API servers, and pods' requests to them hang. */
function strayEndpoints(snapshot: Snapshot): string[] {
  const endpoints = snapshot.endpoints?.find((object) => nameOf(object) === "kubernetes");
  const masters = snapshot.nodes?.filter(isMasterNode) ?? [];
  if (!endpoints || masters.length === 0 || !hasAll(snapshot, "nodes")) return [];
  const restoredMs = parseTime(snapshot.drill?.restore?.at);
  if (restoredMs !== undefined && snapshot.capturedAtMs - restoredMs < ENDPOINTS_EXPIRE_MS) return [];
  const known = new Set(masters.flatMap((master) => addressesOf(master, "InternalIP", "ExternalIP")));
  const stray = (endpoints.subsets ?? [])
    .flatMap(({ addresses = [] }) => addresses.flatMap(({ ip }) => ip ?? []))
    .filter((ip) => !known.has(ip));
  if (stray.length === 0) return [];
  return [
    `the endpoints of default/kubernetes include ${listed(stray)}, which no master has (${endpoints.source.file})`,
  ];
}
