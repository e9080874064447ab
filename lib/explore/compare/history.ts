// What was deleted and made on the way. The end state does not show it, since a new object can have an old name.
import { isDeleting } from "../../objects/read.js";
import { groupBy } from "../../support/group-by.js";
import { changesThrough, type Recording } from "../recording.js";
import { subjectOf, type Change } from "../store.js";
import type { Difference } from "./difference.js";
import type { Lens } from "./view.js";

/** By alias. */
export type History = Record<"created" | "deleted", Map<string, Change[]>>;

export const isCreation = ({ before }: Change): boolean => !before;

/** The moment at which an object is doomed, whether or not a finalizer holds it for a while. */
export const isDeletion = ({ before, after }: Change): boolean =>
  before !== undefined && !isDeleting(before) && (!after || isDeleting(after));

export function historyOf(changes: Change[], { scope, naming }: Lens): History {
  const tally = (holds: (change: Change) => boolean): Map<string, Change[]> =>
    groupBy(
      changes.filter((change) => holds(change) && scope.compares(subjectOf(change))),
      (change) => naming.aliasOf(subjectOf(change)),
    );
  return { created: tally(isCreation), deleted: tally(isDeletion) };
}

/**
 * The creations and deletions that can do harm: the controller's own, and the loss of an object that was in place at
 * the end of a step. How often Kubernetes replaces a new pod during one rollout is a matter of timing. An object that
 * is made for an owner which has gone is removed at once, and nothing ever depends on it.
 */
export function harmfulChanges(recording: Recording, step: number): Change[] {
  const lastEnd = (index: number): number => recording.inPlace.findLast((end) => end <= index) ?? 0;
  const madeAt = new Map<string | undefined, number>();
  const gone = new Set<string | undefined>();
  return changesThrough(recording, step).filter((change, index) => {
    const { uid, ownerReferences = [] } = subjectOf(change).metadata;
    if (isCreation(change)) madeAt.set(uid, index);
    const isStillborn = gone.has(uid) || (isCreation(change) && ownerReferences.some((owner) => gone.has(owner.uid)));
    if (isStillborn || !change.after) gone.add(uid);
    if (isStillborn) return false;
    return change.by === "controller" || (isDeletion(change) && (madeAt.get(uid) ?? -1) < lastEnd(index));
  });
}

/** Fewer than in an undisturbed run is no fault: a controller may skip a state that it never saw. */
export function historyDifferences(
  references: History[],
  actual: History,
  exists: (alias: string) => boolean,
): Difference[] {
  const excess = (of: keyof History): { alias: string; changes: Change[]; diff: string[] }[] =>
    [...actual[of]].flatMap(([alias, changes]) => {
      const most = Math.max(...references.map((history) => history[of].get(alias)?.length ?? 0));
      const diff = [`  ${alias}`, `-   ${of} ${timesOf(most)}`, `+   ${of} ${timesOf(changes.length)}`];
      return changes.length > most ? { alias, changes, diff } : [];
    });
  // Of an object that was made again and is gone again, the making is the news.
  const isRemade = (alias: string): boolean => !exists(alias) && excess("created").some((one) => one.alias === alias);
  const deleted = excess("deleted")
    .filter(({ alias }) => !isRemade(alias))
    .map(({ alias, changes, diff }): Difference => {
      const isIndirect = changes.every(({ by }) => by !== "controller");
      const what = isIndirect ? `it caused the deletion of ${alias}` : `it deleted ${alias}`;
      const replaced = exists(alias) ? ", and a new one took its place" : "";
      return {
        type: "deleted",
        subject: alias,
        clause: `${what}${replaced}, which no undisturbed run does at that point`,
        diff,
        isIndirect,
      };
    });
  const created = excess("created").map(({ alias, changes, diff }): Difference => {
    const clause = `it created ${alias} ${timesOf(changes.length)}, which no undisturbed run does`;
    return { type: "made-twice", subject: alias, clause, diff };
  });
  return [...deleted, ...created];
}

const timesOf = (count: number): string => ["never", "once", "twice"][count] ?? `${count} times`;
