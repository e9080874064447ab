import { hasStatus } from "../access/kube.js";
import type { KubeObject } from "../objects/types.js";
import { notYet } from "../support/wait.js";
import { waitOn, type Access, type Cluster } from "./cluster.js";

/** What the journal and `recover` need of a change to a cluster. `args` are plain data. */
export interface Change<Args extends object> {
  name: string;
  /** The command or API call, for `--dry-run`. */
  describe(args: Args): string;
  /** Absent where only going forward puts the cluster right, as with a kill. */
  undo?(cluster: Cluster, args: Args): Promise<unknown>;
  /** The first call of a slow undo. All are sent before any wait, so that an interruption leaves nothing that is billed. */
  beginUndo?(cluster: Cluster, args: Args): Promise<unknown>;
}

/** A change, and how to make it. Applying or undoing it twice is the same as once. */
export interface Operation<Args extends object, Result = unknown> extends Change<Args> {
  apply(cluster: Cluster, args: Args): Promise<Result>;
}

export async function perform<Args extends object, Result>(
  cluster: Cluster,
  operation: Operation<Args, Result>,
  args: Args,
): Promise<Result> {
  cluster.signal.throwIfAborted();
  const entry = cluster.journal.plan(operation.name, args, !operation.undo);
  const result = await operation.apply(cluster, args);
  cluster.journal.mark(entry, "done");
  return result;
}

/** Undoes every use of an operation that is still in effect, newest first. With `onFailure`, it goes on after one. */
export async function revert<Args extends object>(
  cluster: Cluster,
  operation: Change<Args>,
  onFailure?: (error: unknown) => void,
): Promise<void> {
  for (const entry of cluster.journal.entriesOf(operation).toReversed()) {
    if (entry.state === "undone") continue;
    try {
      await operation.undo?.(cluster, entry.args);
      cluster.journal.mark(entry, "undone");
    } catch (error) {
      if (!onFailure) throw error;
      onFailure(error);
    }
  }
}

/** For `.catch(…)`: turns these HTTP statuses into `undefined`. */
export function ignore(...statuses: number[]): (error: unknown) => undefined {
  return (error) => {
    if (hasStatus(error, ...statuses)) return undefined;
    throw error;
  };
}

/** Returns when the object is seen to be gone. With a `uid`, another of that name counts as that, and is left alone. */
export async function deleteForGood(access: Access, path: string, uid?: string): Promise<void> {
  const { kube, deadlines } = access;
  if (!(await kube.delete(path, uid === undefined ? undefined : { preconditions: { uid } }).catch(ignore(409)))) return;
  await waitOn(access, `${path} to be gone`, deadlines.place, async () => {
    const { metadata } = (await kube.get<KubeObject>(path)) ?? {};
    if (!metadata || metadata.uid !== (uid ?? metadata.uid)) return;
    const { finalizers = [] } = metadata;
    return notYet(finalizers.length > 0 ? `it has the finalizer ${finalizers.join(" and ")}` : "it is being deleted");
  });
}

/** An operation that is one merge patch, with another that takes it back. An object that is gone needs neither. */
export function patchOperation<Args extends object>(
  name: string,
  patchOf: (args: Args) => { path: string; change: object; back?: object },
): Operation<Args, KubeObject | undefined> {
  const send = ({ kube }: Cluster, path: string, body: object): Promise<KubeObject | undefined> =>
    kube.patch<KubeObject>(path, body).catch(ignore(404));
  return {
    name,
    describe: (args) => `PATCH ${patchOf(args).path} ${JSON.stringify(patchOf(args).change)}`,
    apply: (cluster, args) => send(cluster, patchOf(args).path, patchOf(args).change),
    async undo(cluster, args) {
      const { path, back } = patchOf(args);
      if (back) await send(cluster, path, back);
    },
  };
}

/** An operation that deletes one object, and never a later one of the same name. */
export function deleteOperation<Args extends { uid: string }>(
  name: string,
  targetOf: (args: Args) => { path: string; force?: boolean },
): Operation<Args> {
  return {
    name,
    describe: (args) => `DELETE ${targetOf(args).path}${targetOf(args).force ? " with no grace period" : ""}`,
    apply({ kube }, args) {
      const { path, force } = targetOf(args);
      return kube
        .delete(path, { preconditions: { uid: args.uid }, ...(force && { gracePeriodSeconds: 0 }) })
        .catch(ignore(409));
    },
  };
}

/** A change as `--dry-run` shows it. */
export interface PlannedCommand {
  /** The operation's name in the journal. */
  op: string;
  /** A host's name, `API`, `EC2` or `this machine`. */
  on: string;
  command: string;
}

export function planned<Args extends object>(operation: Change<Args>, args: Args, on = "API"): PlannedCommand {
  return { op: operation.name, on, command: operation.describe(args) };
}

export const plannedUndo = (command: string, on = "API"): PlannedCommand => ({ op: "undo", on, command });

/** Stands for the run's ID, which a dry run does not have. */
export const DRY_RUN_ID = "RUN";
