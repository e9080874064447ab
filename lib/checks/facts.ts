// Small readings of a snapshot that several checks share.

import { nameOf } from "../objects/read.js";
import type { Condition, KubeObject, Machine } from "../objects/types.js";
import { KINDS } from "../snapshot/kinds.js";
import type { KindName, LogLine, Snapshot, Stored } from "../snapshot/snapshot.js";
import { latest, parseTime } from "../snapshot/times.js";
import { minutes } from "../support/duration.js";
import type { Citation } from "./types.js";

/** Object times are cut to whole seconds: what they date happened up to this much later. */
export const SECOND_MS = 1000;

export const wholeSecond = (ms: number): number => Math.floor(ms / SECOND_MS) * SECOND_MS;
export const rfc3339 = (ms: number): string => new Date(ms).toISOString();
export const createdMs = (object: KubeObject): number => parseTime(object.metadata.creationTimestamp) ?? 0;
export const ageMs = (object: KubeObject, snapshot: Snapshot): number => snapshot.capturedAtMs - createdMs(object);

interface Dated extends KubeObject {
  spec?: object & { renewTime?: string };
  status?: object & { lastUpdated?: string; conditions?: Condition[] };
}

/** The latest time that an object states. Its last write was no earlier. */
export function writtenMs(object: KubeObject): number {
  const { spec, status } = object as Dated;
  const conditions = status?.conditions ?? [];
  const stated = conditions.flatMap((one) => [one.lastHeartbeatTime, one.lastTransitionTime, one.lastUpdateTime]);
  return latest([createdMs(object), ...[spec?.renewTime, status?.lastUpdated, ...stated].map(parseTime)]) ?? 0;
}

export function subjectOf(kind: KindName, object: KubeObject): string {
  const prefix = kind === "csrs" ? "csr" : KINDS[kind].kind.toLowerCase();
  const namespace = kind === "machines" ? undefined : object.metadata.namespace;
  return [prefix, namespace, nameOf(object)].filter(Boolean).join("/");
}

export const evidenceOf = (object: Stored, text: string): Citation => ({ ...object.source, text });
export const quoted = ({ file, line, text }: LogLine): Citation => ({ file, line, text });

/** Why an absence from these kinds proves nothing; empty if it does. */
export function gapsIn(snapshot: Snapshot, ...kinds: KindName[]): string[] {
  return kinds.flatMap((kind) => {
    if (!snapshot[kind]) return [`the snapshot has no readable ${KINDS[kind].kind} list`];
    return snapshot.incomplete.includes(kind) ? [`the snapshot may lack some ${KINDS[kind].kind} objects`] : [];
  });
}

export const hasAll = (snapshot: Snapshot, kind: KindName): boolean => gapsIn(snapshot, kind).length === 0;

/** `gapsIn`, for a failure that would rest on nothing but an object's absence: a lost file must not pass for one. */
export function doubtsOfAbsence(snapshot: Snapshot, ...kinds: KindName[]): string[] {
  const unlisted = kinds.filter((kind) => snapshot.unlisted?.includes(kind));
  return [
    ...gapsIn(snapshot, ...kinds),
    ...unlisted.map((kind) => `no list shows that the snapshot has the file of every ${KINDS[kind].kind}`),
  ];
}

export const provesAbsence = (snapshot: Snapshot, kind: KindName): boolean =>
  doubtsOfAbsence(snapshot, kind).length === 0;

export function isReplacement(machine: Machine, { drill }: Snapshot): boolean {
  return drill?.replacements?.some(({ machineUid }) => machineUid === machine.metadata.uid) ?? false;
}

/** Several checks need the same analysis, and a snapshot never changes. */
export function oncePerSnapshot<T extends object>(compute: (snapshot: Snapshot) => T): (snapshot: Snapshot) => T {
  const results = new WeakMap<Snapshot, T>();
  return (snapshot) => {
    const result = results.get(snapshot) ?? compute(snapshot);
    results.set(snapshot, result);
    return result;
  };
}

/** `a, b, c and 4 more` */
export function listed(names: string[], most = 5): string {
  return names.slice(0, most).join(", ") + (names.length > most ? ` and ${names.length - most} more` : "");
}

const DEFAULT_JOIN_MS = minutes(10);

export const joinMs = (snapshot: Snapshot): number => snapshot.drill?.deadlines.joinMs ?? DEFAULT_JOIN_MS;
