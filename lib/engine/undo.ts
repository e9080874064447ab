import { messageOf, NoVerdictError } from "../support/errors.js";
import type { Cluster } from "./cluster.js";
import type { JournalEntry } from "./journal-record.js";
import { operationNamed, undoEntry, type Change } from "./operation.js";

/** What is in effect and should not stay, newest first. That includes an operation which this release does not know. */
function toUndo({ journal }: Cluster): JournalEntry[] {
  return journal.inEffect.filter(
    ({ op, lasting }) => !lasting && (!operationNamed(op) || operationNamed(op)?.undo !== undefined),
  );
}

const undoneAt = (cluster: Cluster, when: Change<never>["undone"]): JournalEntry[] =>
  toUndo(cluster).filter(({ op }) => operationNamed(op)?.undone === when);

const namesOf = (entries: JournalEntry[]): string[] => [...new Set(entries.map(({ op }) => op).reverse())];

export const leftovers = (cluster: Cluster): string[] => namesOf(toUndo(cluster));

/** Those that need not wait for the cluster to be whole. */
export function describeLeftovers(cluster: Cluster): string {
  const left = namesOf([...undoneAt(cluster, "first"), ...undoneAt(cluster, undefined)]);
  return left.length > 0 ? `not undone: ${left.join(", ")}` : "still locked";
}

/** One that fails does not stop the others. */
async function undoAll(cluster: Cluster, entries: JournalEntry[]): Promise<void> {
  // One that fails is made again by its undo, which reports it.
  if (!cluster.dryRun)
    await Promise.allSettled(entries.map(async ({ op, args }) => operationNamed(op)?.beginUndo?.(cluster, args)));
  const failures: string[] = [];
  for (const entry of entries) {
    await undoEntry(cluster, entry).catch((error: unknown) => failures.push(`${entry.op}: ${messageOf(error)}`));
  }
  if (failures.length === 0) return;
  throw new NoVerdictError(
    `could not undo ${failures.join("\ncould not undo ")}`,
    "Fix the cause, then run the recover command.",
  );
}

/** Takes back what may keep the API away. */
export const undoWithoutApi = (cluster: Cluster): Promise<void> => undoAll(cluster, undoneAt(cluster, "first"));

/** Takes back every temporary change. */
export const undoChanges = (cluster: Cluster): Promise<void> =>
  undoAll(cluster, [...undoneAt(cluster, "first"), ...undoneAt(cluster, undefined)]);

/** For a cluster that is whole again: old data and backups are no longer needed, and the next drill may start. */
export async function release(cluster: Cluster): Promise<void> {
  for (const entry of undoneAt(cluster, "last")) await undoEntry(cluster, entry);
  cluster.journal.update({ finished: true });
}
