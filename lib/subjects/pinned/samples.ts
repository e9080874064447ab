// Objects that the drill makes for a pinned pod's watch to see.
import { createHash } from "node:crypto";

import { labelsFor } from "../../checks/selectors.js";
import { createOrGet, deleteForGood, ignore, refusalOf } from "../../engine/api-operations.js";
import { unlessDry, type Cluster } from "../../engine/cluster.js";
import { defineChange, defineOperation, perform } from "../../engine/operation.js";
import { collectionOf, fullNameOf, type Resource } from "../../objects/discovery.js";
import { leastOf, type Schema } from "../../objects/least-object.js";
import { at, paths } from "../../objects/paths.js";
import type { KubeObject } from "../../objects/types.js";
import type { Stream } from "../../snapshot/snapshot.js";
import { bodyOf, INERT } from "./sample-bodies.js";

const PARTS_OF_CLUSTER =
  /^nodes$|\.((machine|config|operator)\.openshift|cluster\.x-k8s|api(extensions|registration)\.k8s)\.io$/;

interface Wish {
  /** The watcher's namespace, for a watch of all of them. */
  home: string;
  /** `touched` is made before the backup, and `removed` after it. */
  role: "touched" | "removed";
  /** The path of an object of that resource, which a custom one may be copied from. */
  model?: string;
}

const describe = ({ path }: { path: string }): string => `CREATE ${path}`;

/** A fresh lab ends with its run. A copy may hold anything, so the journal has only its path. */
const labSample = defineChange<{ path: string }>({ name: "lab-sample", describe });

/** Any cache that has kept it forgets it only by an event, so the undo makes it once more and deletes it. */
const clusterSample = defineOperation<{ path: string; collection: string; object: KubeObject }, KubeObject | undefined>(
  {
    name: "sample",
    describe,
    describeUndo: ({ path }) => `CREATE ${path} again, and DELETE it`,
    apply: (cluster, { collection, object }) => createOrGet(cluster.kube, collection, object),
    async undo(cluster, { path, collection, object }) {
      await createOrGet(cluster.kube, collection, object).catch(ignore(400, 403, 404, 422));
      await deleteForGood(cluster, path);
    },
  },
);

export const samplesMade = ({ journal }: Cluster): number => journal.entriesOf(labSample).length;

/** Creates an object within the watch's selectors. Where it cannot, it says why. */
export async function createSample(
  cluster: Cluster,
  resource: Resource,
  stream: Stream,
  wish: Wish,
): Promise<KubeObject | string> {
  const { runId, target } = cluster.journal.data;
  if (target !== "lab" && !INERT.includes(fullNameOf(resource))) return "only on a fresh lab does the drill make one";
  if (PARTS_OF_CLUSTER.test(fullNameOf(resource))) return "one more of that kind would change the cluster itself";
  if (/(^|,)[\w.]+==?/.test(stream.fieldSelector?.replace(/(^|,)metadata\.namespace==?[^,]*/, "") ?? ""))
    return "the drill makes none for a watch that selects by a field";

  const namespace = resource.namespaced ? (stream.namespace ?? wish.home) : undefined;
  const selected = labelsFor(stream.labelSelector);
  // Labels tell other controllers what an object is for: they could add a dead endpoint to a real Service.
  if (target !== "lab" && Object.keys(selected).length > 0)
    return "on a cluster the drill makes none for a label selector";
  const definition = await definitionOf(cluster, resource);
  // Watches that select other labels each need their own, and an operator names what it makes after its custom resource.
  const setApart = JSON.stringify([selected, definition && resource.kind]);
  const mark =
    (definition ?? Object.keys(selected)[0]) && createHash("sha256").update(setApart).digest("hex").slice(0, 4);
  const name = ["quorum-drill", runId.toLowerCase(), mark, wish.role].filter(Boolean).join("-");
  const collection = collectionOf(resource, namespace);
  const path = at(collection, name);
  const { metadata: own, ...body } = definition
    ? await customBodyOf(cluster, resource, definition, wish.model)
    : bodyOf(fullNameOf(resource), name);
  const labels = { ...own?.labels, ...selected };
  const object = {
    ...body,
    apiVersion: resource.apiVersion,
    kind: resource.kind,
    metadata: { namespace, name, labels },
  };

  const tryOut = (): Promise<unknown> =>
    cluster.kube.with({ forbiddenGraceMs: 0 }).create(collection, object, { dryRun: "All" });
  const status = await unlessDry(cluster, () => refusalOf(tryOut()), undefined);
  if (status) return `the API server answers ${status} to the one that the drill would make`;
  const assume = (): KubeObject => object;
  const made = await (target === "lab"
    ? perform(cluster, { ...labSample, assume, apply: () => createOrGet(cluster.kube, collection, object) }, { path })
    : perform(cluster, { ...clusterSample, assume }, { path, collection, object }));
  return made ?? "it was deleted as soon as it was made";
}

interface Definition {
  spec: { versions: { name: string; schema?: { openAPIV3Schema: Schema } }[] };
}

const definitionOf = ({ kube }: Cluster, resource: Resource): Promise<Definition | undefined> =>
  kube.get<Definition>(at(paths.crds, fullNameOf(resource)));

async function customBodyOf(
  { kube }: Cluster,
  resource: Resource,
  definition: Definition,
  model?: string,
): Promise<Partial<KubeObject>> {
  const version = definition.spec.versions.find((one) => resource.apiVersion.endsWith(`/${one.name}`));
  const schema = version?.schema?.openAPIV3Schema ?? {};
  const body = (model && (await kube.get<object>(model))) || (leastOf(schema) as object);
  return { ...body, metadata: undefined, status: undefined } as Partial<KubeObject>;
}
