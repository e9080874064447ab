import { revisionOf } from "../objects/read.js";
import type { KubeObject } from "../objects/types.js";
import { KIND_NAMES, KINDS } from "../snapshot/kinds.js";
import type { Snapshot } from "../snapshot/snapshot.js";

export interface ObjectId {
  kind: string;
  namespace?: string;
  name: string;
}

export interface SnapshotDiff {
  formatVersion: 1;
  added: (ObjectId & { uid?: string })[];
  removed: (ObjectId & { uid?: string })[];
  /** The same name with another UID. */
  replaced: (ObjectId & { beforeUid: string; afterUid: string })[];
  /** The same object at a lower revision: only a restore does that. */
  wentBack: (ObjectId & { beforeRevision: number; afterRevision: number })[];
  warnings: string[];
}

/** Without a kind in common, an empty diff would say nothing. */
export const areComparable = (before: Snapshot, after: Snapshot): boolean =>
  KIND_NAMES.some((kind) => {
    const [earlier, later] = [before[kind], after[kind]];
    const isBlind = before.incomplete.includes(kind) || after.incomplete.includes(kind);
    if (KINDS[kind].sampled || !earlier || !later) return false;
    return isBlind ? earlier.length * later.length > 0 : earlier.length + later.length > 0;
  });

export function diffSnapshots(before: Snapshot, after: Snapshot): SnapshotDiff {
  const warnings = [
    ...before.warnings.map((warning) => `before: ${warning}`),
    ...after.warnings.map((warning) => `after: ${warning}`),
  ];
  const diff: SnapshotDiff = { formatVersion: 1, added: [], removed: [], replaced: [], wentBack: [], warnings };

  for (const kindName of KIND_NAMES) {
    const { kind, sampled } = KINDS[kindName];
    if (sampled) continue;
    const [earlier, later] = [before[kindName], after[kindName]];
    if (!earlier || !later) {
      if (earlier ?? later) warnings.push(`${kind} was collected only ${earlier ? "before" : "after"}: not compared`);
      continue;
    }
    // An object that is absent from a partly read list may well exist.
    const seesAdded = !before.incomplete.includes(kindName);
    const seesRemoved = !after.incomplete.includes(kindName);
    if (!seesAdded) warnings.push(`${kind} is incomplete before: additions are not listed`);
    if (!seesRemoved) warnings.push(`${kind} is incomplete after: removals are not listed`);

    const [was, is] = [byName(earlier), byName(later)];
    for (const [key, object] of is) {
      const old = was.get(key);
      if (old) compare(idOf(kind, object), old, object, diff);
      else if (seesAdded) diff.added.push({ ...idOf(kind, object), uid: object.metadata.uid });
    }
    for (const [key, object] of was) {
      if (seesRemoved && !is.has(key)) diff.removed.push({ ...idOf(kind, object), uid: object.metadata.uid });
    }
  }
  return diff;
}

function compare(id: ObjectId, before: KubeObject, after: KubeObject, diff: SnapshotDiff): void {
  const [beforeUid, afterUid] = [before.metadata.uid, after.metadata.uid];
  const [beforeRevision, afterRevision] = [revisionOf(before), revisionOf(after)];
  if (beforeUid && afterUid && beforeUid !== afterUid) diff.replaced.push({ ...id, beforeUid, afterUid });
  else if (afterRevision < beforeRevision) diff.wentBack.push({ ...id, beforeRevision, afterRevision });
}

function byName(objects: KubeObject[]): Map<string, KubeObject> {
  return new Map(objects.map((object) => [`${object.metadata.namespace ?? ""}/${object.metadata.name}`, object]));
}

function idOf(kind: string, { metadata: { namespace, name } }: KubeObject): ObjectId {
  return { kind, ...(namespace !== undefined && { namespace }), name };
}
