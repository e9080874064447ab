// Moves the workloads of `--pin` on or off the survivor.
import type { Kube } from "../../access/kube.js";
import type { Master } from "../../cluster/masters.js";
import { outageOf } from "../../cluster/outage.js";
import { awaitPods, movePods, podsOf, removePod, runsOn } from "../../cluster/placement.js";
import { pathOfWorkload, type Pinned, type Workload } from "../../cluster/workload.js";
import { patchOperation } from "../../engine/api-operations.js";
import type { Cluster } from "../../engine/cluster.js";
import { perform } from "../../engine/operation.js";
import { MASTER_TOLERATIONS } from "../../objects/names.js";
import { paths } from "../../objects/paths.js";
import { nameOf } from "../../objects/read.js";
import type { Node, Pod, Toleration } from "../../objects/types.js";

export const titleOfPinned = ({ title, namespace, deployment }: Pinned): string =>
  title ?? `${namespace}/${deployment}`;

/** Lets a workload run on masters until the run ends. It does not bind it to one, which might be a dead one. */
export const tolerateMasters = patchOperation<Workload & { previous: Toleration[] | null }>(
  "tolerate-masters",
  ({ previous, ...workload }) => ({
    path: pathOfWorkload(workload),
    change: { spec: { template: { spec: { tolerations: [...(previous ?? []), ...MASTER_TOLERATIONS] } } } },
    back: { spec: { template: { spec: { tolerations: previous } } } },
  }),
);

/** The Nodes to cordon so that a new pod lands on one of `hosts`. One that was cordoned already must stay so. */
export async function nodesBesides(kube: Kube, hosts: Master[]): Promise<string[]> {
  return (await kube.list<Node>(paths.nodes)).items
    .filter((node) => !node.spec?.unschedulable && !hosts.some(({ name }) => name === nameOf(node)))
    .map(nameOf);
}

export async function placePinned(cluster: Cluster, pinned: Pinned, hosts: Master[]): Promise<Pod[]> {
  const { namespace, deployment, kind, replicas, tolerationsToExtend: previous } = pinned;
  if (kind === "DaemonSet") return renewOnSurvivor(cluster, pinned);
  return movePods(cluster, pinned, {
    replicas,
    hosts,
    elsewhere: await nodesBesides(cluster.kube, hosts),
    prepare: async () => {
      if (previous !== undefined) await perform(cluster, tolerateMasters, { namespace, deployment, kind, previous });
    },
  });
}

/** A DaemonSet's pods stay where they are. The survivor's is replaced, for the reason that `movePods` gives. */
async function renewOnSurvivor(cluster: Cluster, pinned: Pinned): Promise<Pod[]> {
  const { survivor } = outageOf(cluster.journal);
  const old = (await awaitPods(cluster, pinned, pinned.replicas, () => true)).find((pod) => runsOn(pod, [survivor]));
  if (old) await removePod(cluster, old);
  return awaitPods(cluster, pinned, pinned.replicas, ({ metadata }) => metadata.uid !== old?.metadata.uid);
}

/** Eviction from a dead master takes minutes. */
export async function evictPinnedFrom(cluster: Cluster, dead: Master[]): Promise<void> {
  for (const pinned of (outageOf(cluster.journal).pinned ?? []).filter(({ kind }) => kind !== "DaemonSet")) {
    for (const pod of (await podsOf(cluster, pinned)) ?? []) if (runsOn(pod, dead)) await removePod(cluster, pod, true);
  }
}
