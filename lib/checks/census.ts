import { qualifiedName } from "../objects/discovery.js";
import { revisionOf } from "../objects/read.js";
import type { Metadata } from "../objects/types.js";
import { kindNameOf } from "../snapshot/kinds.js";
import type { ApiRequest, Snapshot, Stored, Stream } from "../snapshot/snapshot.js";
import { parseTime } from "../snapshot/times.js";
import { evidenceOf, listed, oncePerSnapshot, rfc3339, subjectOf, wholeSecond, writtenMs } from "./facts.js";
import { rewindOf, type Rewind } from "./rewind.js";
import { covers, scopeOf } from "./selectors.js";
import type { Citation, StaleWatch } from "./types.js";
import { chainsAfter, type Chain } from "./watch-chains.js";

export interface Census {
  rewind?: Rewind;
  chains: Chain[];
  /** In order of time. */
  stale: { chain: Chain; watch: StaleWatch }[];
}

export const describeStaleWatch = ({ user, resource, fromRevision, missed, kept }: StaleWatch, who = user): string =>
  [
    `${who} resumed its watch of ${resource} from revision ${fromRevision}`,
    missed.length > 0 && `missed ${listed(missed.map(({ subject }) => subject))}`,
    kept && `did not see that the restore removed ${listed(kept)}`,
  ]
    .filter(Boolean)
    .join(", and ");

export const censusOf = oncePerSnapshot((snapshot): Census => {
  const rewind = rewindOf(snapshot);
  if (!rewind) return { chains: [], stale: [] };
  const chains = chainsAfter(rewind, snapshot);
  const stale = chains
    .filter(({ origin }) => origin === "stale")
    .sort((a, b) => a.first.atMs - b.first.atMs)
    .map((chain) => ({ chain, watch: describe(chain, rewind, snapshot) }));
  return { rewind, chains, stale };
});

/** Whatever the restore's effect, so also where no watch can be stale. */
export const chainsSinceRestore = oncePerSnapshot((snapshot): Chain[] => {
  const { rewind, chains } = censusOf(snapshot);
  const atMs = parseTime(snapshot.drill?.restore?.at);
  return rewind || atMs === undefined ? chains : chainsAfter({ atMs }, snapshot);
});

/** Every client that resumed a watch from a revision that a restore had undone. */
export function staleWatchesOf(snapshot: Snapshot): StaleWatch[] {
  return censusOf(snapshot).stale.map(({ watch }) => watch);
}

/**
 * Whether a user filled a cache of any of these resources anew after the restore. A list that no sound watch follows
 * is an uncached read, and does not count. Undefined without an audit log that reaches past the restore, or when no
 * restore can be dated.
 */
export function listedAfresh(snapshot: Snapshot, user: string, resources: string[]): boolean | undefined {
  if (snapshot.traffic?.from !== "audit log") return undefined;
  const atMs = parseTime(snapshot.drill?.restore?.at);
  const restore = censusOf(snapshot).rewind ?? (atMs === undefined ? undefined : { atMs });
  if (!restore || (snapshot.traffic.requests.at(-1)?.atMs ?? 0) < restore.atMs) return undefined;
  return hasListed(chainsSinceRestore(snapshot), user, resources);
}

/** As `listedAfresh`, for the time since a request. */
export function listedAfreshSince(request: ApiRequest, snapshot: Snapshot): boolean {
  const later = censusOf(snapshot).chains.filter(({ first }) => first.atMs >= request.atMs);
  return hasListed(later, request.stream.user, [request.stream.resource]);
}

function hasListed(chains: Chain[], user: string, resources: string[]): boolean {
  return chains.some(
    ({ origin, first: { stream } }) =>
      origin === "listed" && stream.user === user && resources.includes(stream.resource),
  );
}

function describe({ first, witness, healedAtMs }: Chain, rewind: Rewind, snapshot: Snapshot): StaleWatch {
  const { stream, revision: fromRevision = 0, file, line } = first;
  const scope = scopeOf(stream);
  const at = rfc3339(first.atMs);
  const what = scope ? `${stream.resource} (${scope})` : stream.resource;
  const kept = keptBy(stream, fromRevision, snapshot);
  const evidence: Citation[] = [
    { file, line, text: `${at} ${stream.user} watched ${what} from resourceVersion=${fromRevision}: 200 OK` },
  ];
  if (witness) {
    const { kind, object } = witness;
    const created = `was created later, at ${object.metadata.creationTimestamp}`;
    evidence.push(evidenceOf(object, `${subjectOf(kind, object)} ${created}, with revision ${revisionOf(object)}`));
  }
  return {
    user: stream.user,
    resource: stream.resource,
    fromRevision,
    at,
    ...(scope && { scope }),
    ...(healedAtMs !== undefined && { healedAt: rfc3339(healedAtMs) }),
    missed: missedBy(stream, fromRevision, rewind, snapshot),
    ...(kept.length > 0 && { kept }),
    evidence,
  };
}

const subjectOfAny = (kind: string, { namespace, name }: Metadata): string =>
  [kind.toLowerCase(), namespace, name].filter(Boolean).join("/");

/** A restore sends no event for what it removes. */
function keptBy(stream: Stream, fromRevision: number, { drill }: Snapshot): string[] {
  return (drill?.restore?.removed ?? [])
    .filter(({ resource }) => resource === qualifiedName(stream.resource, stream.group))
    .filter(({ revision, metadata }) => revision <= fromRevision && covers(stream, { metadata }))
    .map(({ kind, metadata }) => subjectOfAny(kind, metadata));
}

function missedBy(stream: Stream, fromRevision: number, rewind: Rewind, snapshot: Snapshot): StaleWatch["missed"] {
  const kind = kindNameOf(stream.group, stream.resource);
  const isAfterRestore = (object: Stored): boolean =>
    rewind.revisions
      ? revisionOf(object) > rewind.revisions.afterRestore
      : writtenMs(object) >= wholeSecond(rewind.atMs);
  const drilled = snapshot.resources?.[qualifiedName(stream.resource, stream.group)];
  const objects: Stored[] = drilled ?? (kind && snapshot[kind]) ?? [];

  return objects
    .filter((object) => revisionOf(object) <= fromRevision && isAfterRestore(object) && covers(stream, object))
    .map((object) => ({
      subject: kind ? subjectOf(kind, object) : subjectOfAny(object.kind ?? stream.resource, object.metadata),
      revision: revisionOf(object),
      createdAt: object.metadata.creationTimestamp,
    }));
}
