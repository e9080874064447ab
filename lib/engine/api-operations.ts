import type { Kube } from "../access/kube.js";
import { hasStatus, KubeError } from "../access/kube-errors.js";
import { at } from "../objects/paths.js";
import type { KubeObject } from "../objects/types.js";
import { notYet } from "../support/wait.js";
import { waitOn, type Access, type Cluster } from "./cluster.js";
import { defineOperation, type Operation } from "./operation.js";

/** For `.catch(…)`: turns these HTTP statuses into `undefined`. */
export function ignore(...statuses: number[]): (error: unknown) => undefined {
  return (error) => {
    if (hasStatus(error, ...statuses)) return undefined;
    throw error;
  };
}

/** A retry may meet its own object, so one that exists is read back. Undefined if that has gone again. */
export async function createOrGet<T extends KubeObject>(
  kube: Kube,
  collection: string,
  object: KubeObject,
): Promise<T | undefined> {
  return (
    (await kube.create<T>(collection, object).catch(ignore(409))) ?? kube.get<T>(at(collection, object.metadata.name))
  );
}

/** The status with which the API server refuses a call, or undefined if it accepts it. */
export const refusalOf = (call: Promise<unknown>): Promise<number | undefined> =>
  call.then(
    () => undefined,
    (error: unknown) => {
      if (!(error instanceof KubeError) || error.status === undefined) throw error;
      return error.status;
    },
  );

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
  patchOf: (args: Args) => { path: string; change: object; back: object },
): Operation<Args, KubeObject | undefined> {
  const send = ({ kube }: Cluster, path: string, body: object): Promise<KubeObject | undefined> =>
    kube.patch<KubeObject>(path, body).catch(ignore(404));
  return defineOperation({
    name,
    describe: (args) => `PATCH ${patchOf(args).path} ${JSON.stringify(patchOf(args).change)}`,
    describeUndo: (args) => `PATCH ${patchOf(args).path} ${JSON.stringify(patchOf(args).back)}`,
    assume: () => ({ metadata: { name: "" } }),
    apply: (cluster, args) => send(cluster, patchOf(args).path, patchOf(args).change),
    async undo(cluster, args) {
      const { path, back } = patchOf(args);
      await send(cluster, path, back);
    },
  });
}

/** An operation that deletes one object, and never a later one of the same name. */
export function deleteOperation<Args extends { uid: string }>(
  name: string,
  targetOf: (args: Args) => { path: string; force?: boolean },
): Operation<Args> {
  return defineOperation({
    name,
    describe: (args) => `DELETE ${targetOf(args).path}${targetOf(args).force ? " with no grace period" : ""}`,
    apply({ kube }, args) {
      const { path, force } = targetOf(args);
      return kube
        .delete(path, { preconditions: { uid: args.uid }, ...(force && { gracePeriodSeconds: 0 }) })
        .catch(ignore(409));
    },
  });
}
