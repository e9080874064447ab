import type { Kube } from "../../access/kube.js";
import { removePod } from "../../cluster/placement.js";
import { waitOn, type Cluster } from "../../engine/cluster.js";
import { CLOUD_CONTROLLER } from "../../objects/names.js";
import { at, paths } from "../../objects/paths.js";
import { isDeleting, isReady, nameOf } from "../../objects/read.js";
import type { Lease, Pod } from "../../objects/types.js";
import { NoVerdictError } from "../../support/errors.js";
import { notYet } from "../../support/wait.js";

/** OpenShift's, and everybody else's. */
const NAMESPACES = [CLOUD_CONTROLLER.namespace, "kube-system"];

export interface CloudLeader {
  /** It names one process, so a restart changes it. */
  identity: string;
  pod: Pod;
  container: string;
}

const leaseIn = (kube: Kube, namespace: string): Promise<Lease | undefined> =>
  kube.get(at(paths.leases(namespace), CLOUD_CONTROLLER.lease));

export async function findCloudNamespace(kube: Kube): Promise<string | undefined> {
  for (const namespace of NAMESPACES) if (await leaseIn(kube, namespace)) return namespace;
  return undefined;
}

/** Undefined while no running pod holds the Lease. */
export async function findCloudLeader(kube: Kube, namespace: string): Promise<CloudLeader | undefined> {
  const identity = (await leaseIn(kube, namespace))?.spec?.holderIdentity;
  if (!identity) return undefined;
  // It begins with a host name: the pod's, or on the host's network the node's, perhaps without its domain.
  const [host = ""] = identity.split("_");
  const isHere = (pod: Pod): boolean => nameOf(pod) === host || `${pod.spec?.nodeName}.`.startsWith(`${host}.`);
  const pod = (await kube.list<Pod>(paths.pods(namespace))).items.find(
    (one) => nameOf(one).includes("cloud-controller") && isHere(one) && isReady(one) && !isDeleting(one),
  );
  const containers = (pod?.spec?.containers ?? []).map(({ name }) => name);
  const container = containers.find((name) => name.includes("cloud-controller")) ?? containers[0];
  return pod && container ? { identity, pod, container } : undefined;
}

export interface NewCloudLeader extends CloudLeader {
  /** When it was last seen not to lead. Its caches are no older: any Service can fill them once it leads. */
  cachesEmptyAtMs: number;
}

/** Returns the next leader. The old one does not release its Lease, so that takes minutes on OpenShift. */
export async function restartCloudController(cluster: Cluster, former: CloudLeader): Promise<NewCloudLeader> {
  const { pod, identity } = former;
  const { namespace = "" } = pod.metadata;
  let cachesEmptyAtMs = Date.now();
  await removePod(cluster, pod);
  if (cluster.dryRun) return { ...former, cachesEmptyAtMs };
  return waitOn(cluster, "a new leader of the cloud controller", cluster.deadlines.place, async () => {
    const askedAtMs = Date.now();
    const holder = (await leaseIn(cluster.kube, namespace))?.spec?.holderIdentity;
    if (!holder || holder === identity) cachesEmptyAtMs = askedAtMs;
    const leader = await findCloudLeader(cluster.kube, namespace);
    return leader && leader.identity !== identity
      ? { ...leader, cachesEmptyAtMs }
      : notYet("no other process holds the Lease yet");
  });
}

/** A cache that has expired is read again, and a faulty controller then passes. */
export function requireUnexpiredCache({ deadlines, journal }: Cluster, { cachesEmptyAtMs }: NewCloudLeader): void {
  const lifeMs = journal.data.facts.platform === "azure" ? deadlines.azureVmCache : deadlines.vmCache;
  if (Date.now() - cachesEmptyAtMs < lifeMs) return;
  throw new NoVerdictError(
    "the worker took so long that the controller's cache may have expired by itself",
    "Run it again.",
  );
}

export async function requireSameLeader({ kube }: Cluster, { pod, identity }: CloudLeader): Promise<void> {
  const now = (await leaseIn(kube, pod.metadata.namespace ?? ""))?.spec?.holderIdentity;
  if (now === identity) return;
  throw new NoVerdictError(
    `the cloud controller's leader changed from ${identity} to ${now || "none"}, which empties its cache and voids the run`,
    "Run it again once the controller stays up.",
  );
}
