// `--touch auto`: one object for each watch of the pinned pods.

import { resourceOf } from "../../checks/pod-fates.js";
import { scopeOf } from "../../checks/selectors.js";
import { outageOf } from "../../cluster/outage.js";
import { runsOn } from "../../cluster/placement.js";
import { refusalOf } from "../../engine/api-operations.js";
import { unlessDry, type Cluster } from "../../engine/cluster.js";
import { refOf, servedResources, type ObjectRef } from "../../engine/resources.js";
import { collectionOf, fullNameOf, groupOf, type Resource } from "../../objects/discovery.js";
import { TOUCHED_ANNOTATION } from "../../objects/names.js";
import { at } from "../../objects/paths.js";
import { isDeleting } from "../../objects/read.js";
import type { KubeObject, Pod } from "../../objects/types.js";
import type { Stream } from "../../snapshot/snapshot.js";
import { createSample } from "./samples.js";
import { FULL_NAMES, seesATouch } from "./touches.js";

/** These are written all the time, or expire by themselves. */
const FLEETING = ["events", "events.events.k8s.io", "leases.coordination.k8s.io"];
const MOST_TRIES = 3;

export const isWorthTouching = (stream: Stream): boolean => !FLEETING.includes(resourceOf(stream));

/** Adds them to the journal. `home` is the watcher's namespace. Returns, by watch, what kept it from finding one. */
export async function chooseTouches(cluster: Cluster, streams: Stream[], home: string): Promise<Map<Stream, string>> {
  const { kube, journal } = cluster;
  const resources = await servedResources(kube);
  const obstacles = new Map<Stream, string>();
  // A narrow watch first, since its object may serve a wider one too.
  const narrowFirst = streams.filter(isWorthTouching).sort((a, b) => scopeOf(b).length - scopeOf(a).length);
  for (const stream of narrowFirst) {
    if (seesATouch(stream, cluster)) continue;
    const resource = resources.find((one) => fullNameOf(one) === resourceOf(stream));
    const found = resource ? await objectFor(cluster, resource, stream, home) : "the API does not list that resource";
    if (typeof found === "string") obstacles.set(stream, found);
    else
      journal.update({
        touches: [...(outageOf(journal).touches ?? []), { ...found, fieldSelector: stream.fieldSelector }],
      });
  }
  return obstacles;
}

async function objectFor(
  cluster: Cluster,
  resource: Resource,
  stream: Stream,
  home: string,
): Promise<ObjectRef | string> {
  if (resourceOf(stream) === FULL_NAMES.csrs) return "the approver would go stale too; --touch auto,csrs asks for that";
  if (await isAggregated(cluster, resource)) return "another server has that API, and it is away after a restore";
  let obstacle: string | undefined;
  for (const object of (await candidatesOf(cluster, resource, stream, home)).slice(0, MOST_TRIES)) {
    obstacle = await refusalToTouch(cluster, resource, object);
    if (obstacle === undefined) return refOf(resource, object);
  }
  if (cluster.journal.data.target !== "lab") return obstacle ?? "the cluster has no such object";
  const made = await createSample(cluster, resource, stream, { home, role: "touched" });
  return typeof made === "string" ? (obstacle ?? `there is none, and ${made}`) : refOf(resource, made);
}

async function isAggregated({ kube }: Cluster, { apiVersion }: Resource): Promise<boolean> {
  const name = `${apiVersion.split("/").at(-1)}.${groupOf(apiVersion)}`;
  const found = await kube.get<{ spec: { service?: object } }>(at("/apis/apiregistration.k8s.io/v1/apiservices", name));
  return Boolean(found?.spec.service);
}

/** Those of the watcher's own namespace first. A pod on a victim would not be there to touch again. */
async function candidatesOf(
  { kube, journal }: Cluster,
  resource: Resource,
  stream: Stream,
  home: string,
): Promise<KubeObject[]> {
  const { labelSelector, fieldSelector } = stream;
  const query = { limit: "50", ...(labelSelector && { labelSelector }), ...(fieldSelector && { fieldSelector }) };
  const namespaces = stream.namespace || !resource.namespaced ? [stream.namespace] : [home, undefined];
  const pages = await Promise.all(
    namespaces.map((one) => kube.get<{ items?: Pod[] }>(collectionOf(resource, one), query)),
  );
  const { victims } = outageOf(journal);
  return pages.flatMap((page) => page?.items ?? []).filter((one) => !isDeleting(one) && !runsOn(one, victims));
}

/** A webhook or a policy that refuses the touch would refuse its undo too. */
async function refusalToTouch(
  cluster: Cluster,
  resource: Resource,
  { metadata }: KubeObject,
): Promise<string | undefined> {
  const path = at(collectionOf(resource, metadata.namespace), metadata.name);
  const change = { metadata: { annotations: { [TOUCHED_ANNOTATION]: "" } } };
  const status = await unlessDry(
    cluster,
    () => refusalOf(cluster.kube.patch(path, change, { dryRun: "All" })),
    undefined,
  );
  return status ? `the API server answers ${status} to an annotation of ${metadata.name}` : undefined;
}
