// What a suite of the user's own does with objects of any kind.
import { hasStatus } from "../access/kube.js";
import { createOrGet, deleteForGood, ignore, patchOperation } from "../engine/api-operations.js";
import { inTime, unlessDry, waitOn, type Access, type Cluster } from "../engine/cluster.js";
import { defineChange, perform } from "../engine/operation.js";
import { collectionOf, resourceOfKind, versionPath, type ResourceList } from "../objects/discovery.js";
import { at } from "../objects/paths.js";
import type { KubeObject } from "../objects/types.js";
import { NoVerdictError } from "../support/errors.js";
import { notYet } from "../support/wait.js";

const CREATED_BY = "quorum-drill/created-by";

export interface Manifest extends KubeObject {
  apiVersion: string;
  kind: string;
}

const isOurs = (object: KubeObject | undefined, runId: string): object is KubeObject =>
  object?.metadata.annotations?.[CREATED_BY] === runId;

/** The journal has only the path, since the object may be a Secret. The mark tells it from one that was there before. */
export const ownObject = defineChange<{ path: string; runId: string }>({
  name: "create-object",
  describe: ({ path }) => `CREATE ${path}`,
  async undo(cluster, { path, runId }) {
    const object = await cluster.kube.get<KubeObject>(path);
    if (isOurs(object, runId)) await deleteForGood(cluster, path, object.metadata.uid);
  },
});

async function homeOf({ kube }: Access, { apiVersion, kind, metadata }: Manifest): Promise<string> {
  const resource = resourceOfKind(await kube.get<ResourceList>(versionPath(apiVersion)), kind);
  if (resource) return collectionOf(resource, metadata.namespace ?? "default");
  throw new NoVerdictError(
    `the cluster does not serve a ${kind} of ${apiVersion}`,
    "On a fresh lab, give its CustomResourceDefinition to --lab-apply.",
  );
}

/** Creates an object, which is deleted when the run ends, or by `recover`. */
export async function createObject<T extends Manifest>(cluster: Cluster, manifest: T): Promise<T> {
  const { kube, journal } = cluster;
  const { runId } = journal.data;
  const { metadata } = manifest;
  const home = await homeOf(cluster, manifest);
  const path = at(home, metadata.name);
  const marked = {
    ...manifest,
    metadata: { ...metadata, annotations: { ...metadata.annotations, [CREATED_BY]: runId } },
  };
  const apply = (): Promise<T | undefined> => createOrGet<T>(kube, home, marked);
  const created = await perform(cluster, { ...ownObject, apply, assume: () => marked }, { path, runId }).catch(
    (error: unknown) => {
      if (manifest.kind !== "Secret" || !hasStatus(error, 400, 422)) throw error;
      throw new NoVerdictError(
        `the API server rejects the Secret ${metadata.name}; its reason may quote the data, and is not shown`,
      );
    },
  );
  if (isOurs(created, runId)) return created;
  throw new NoVerdictError(
    `there is already a ${manifest.kind} named ${metadata.name}`,
    "Give the suite's another name.",
  );
}

/** Whether the object came to satisfy `holds` in time. If it did not, that is for a check to judge. */
export async function awaitObject<T extends Manifest>(
  access: Access,
  manifest: T,
  holds: (object: T) => boolean,
  timeoutMs = access.deadlines.remedy,
): Promise<boolean> {
  const title = `${manifest.kind} ${manifest.metadata.name}`;
  const path = at(await homeOf(access, manifest), manifest.metadata.name);
  const waiting = waitOn(access, title, timeoutMs, async () => {
    const object = await access.kube.get<T>(path);
    return object && holds(object) ? undefined : notYet(`${title} is ${object ? "not as wanted yet" : "absent"}`);
  });
  return inTime(access, waiting);
}

const ownPatch = patchOperation<{ path: string; change: object; back: object }>("patch-object", (args) => args);

/** A merge patch, and the one that takes it back when the run ends, or in `recover`. The journal holds both. */
export async function patchObject(cluster: Cluster, path: string, change: object, back: object): Promise<void> {
  // Whoever rejects the change would reject its undo too, and the cluster would stay locked.
  await unlessDry(cluster, () => cluster.kube.patch(path, change, { dryRun: "All" }).catch(ignore(404)), undefined);
  if (!(await perform(cluster, ownPatch, { path, change, back })))
    throw new NoVerdictError(`there is no ${path} to patch`);
}
