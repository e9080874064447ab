import { NoVerdictError } from "../support/errors.js";
import type { Cluster, PlannedCommand } from "./cluster.js";
import type { JournalEntry } from "./journal-record.js";

/** What the journal and `recover` need of a change to a cluster. `args` are plain data. */
export interface Change<Args extends object> {
  name: string;
  /** The command or API call, for `--dry-run`. */
  describe(args: Args): string;
  /** Where it runs, if not through the API, and its command, where the arguments do not give that. */
  planned?(args: Args, cluster: Cluster): Partial<PlannedCommand>;
  describeUndo?(args: Args, cluster: Cluster): string;
  /** Absent where only going forward puts the cluster right, as with a kill. */
  undo?(cluster: Cluster, args: Args): Promise<unknown>;
  /**
   * `first`: the API may be away until this is undone, and the undo needs none.
   * `last`: it stays until the cluster is whole again.
   */
  undone?: "first" | "last";
  /** The first call of a slow undo. All are sent before any wait, so that an interruption leaves nothing that is billed. */
  beginUndo?(cluster: Cluster, args: Args): Promise<unknown>;
}

/** A change, and how to make it. Applying or undoing it twice is the same as once. */
export interface Operation<Args extends object, Result = unknown> extends Change<Args> {
  apply(cluster: Cluster, args: Args): Promise<Result>;
  /** What a dry run takes for its result. */
  assume?(args: Args): Result;
}

const OPERATIONS = new Map<string, Change<never>>();

/** Makes a change known by its name, which is all that `recover` has to go by. */
export function defineChange<Args extends object>(change: Change<Args>): Change<Args> {
  if (OPERATIONS.has(change.name)) throw new Error(`two operations are named ${change.name}`);
  OPERATIONS.set(change.name, change);
  return change;
}

export const defineOperation = <Args extends object, Result = unknown>(
  operation: Operation<Args, Result>,
): Operation<Args, Result> => defineChange(operation) as Operation<Args, Result>;

export const operationNamed = (name: string): Change<object> | undefined => OPERATIONS.get(name);

export async function perform<Args extends object, Result>(
  cluster: Cluster,
  operation: Operation<Args, Result>,
  args: Args,
): Promise<Result> {
  cluster.signal.throwIfAborted();
  if (cluster.hasEnded?.())
    throw new NoVerdictError(`"${operation.name}" came after the suite's end, and was not made`, "Await each change.");
  if (!OPERATIONS.has(operation.name)) {
    throw new NoVerdictError(
      `"${operation.name}" is not a known operation, so recover could not undo it`,
      "Make it with defineOperation.",
    );
  }
  const entry = cluster.journal.plan(operation.name, args, !operation.undo);
  if (cluster.dryRun && cluster.journal.inEffect.includes(entry))
    cluster.dryRun.commands.push(planned(cluster, operation, args));
  const result = cluster.dryRun ? (operation.assume?.(args) as Result) : await operation.apply(cluster, args);
  cluster.journal.mark(entry, "done");
  return result;
}

/** Takes back one entry of the journal, and marks it so. A dry run only lists the undo. */
export async function undoEntry(cluster: Cluster, entry: JournalEntry): Promise<void> {
  const operation = operationNamed(entry.op);
  if (!operation) throw new NoVerdictError("this release has no undo for it, so use the one that made the run");
  if (!cluster.dryRun) await operation.undo?.(cluster, entry.args);
  else if (operation.undo) cluster.dryRun.commands.push(plannedUndo(cluster, operation, entry.args));
  cluster.journal.mark(entry, "undone");
}

/** Undoes every use of an operation that is still in effect, newest first. */
export async function revert(cluster: Cluster, { name }: Change<never>): Promise<void> {
  for (const entry of cluster.journal.inEffect) if (entry.op === name) await undoEntry(cluster, entry);
}

function planned<Args extends object>(cluster: Cluster, change: Change<Args>, args: Args): PlannedCommand {
  return { op: change.name, on: "API", command: change.describe(args), ...change.planned?.(args, cluster) };
}

function plannedUndo(cluster: Cluster, change: Change<object>, args: object): PlannedCommand {
  const { on, command } = planned(cluster, change, args);
  const created = /^CREATE (\/[^\s,]+)/.exec(command)?.[1];
  return {
    op: "undo",
    on,
    command: change.describeUndo?.(args, cluster) ?? (created ? `DELETE ${created}` : `take back: ${command}`),
  };
}
