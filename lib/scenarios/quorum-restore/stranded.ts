import { MACHINE_CONTROLLER } from "../../cluster/machines.js";
import type { Master } from "../../cluster/masters.js";
import { outageOf } from "../../cluster/outage.js";
import { podsOf, removePod } from "../../cluster/placement.js";
import type { Cluster } from "../../engine/cluster.js";
import { APPROVER } from "../../objects/names.js";
import { at, paths } from "../../objects/paths.js";
import { isDeleting } from "../../objects/read.js";
import type { Node } from "../../objects/types.js";

/**
 * Deletes the controllers' pods that are bound to masters whose Machines are being replaced. Those were cordoned, but a
 * scheduler that outlived the restore sees that only once it has relisted, and Kubernetes frees such a pod in minutes.
 */
export async function evictStranded(cluster: Cluster, dead: Master[]): Promise<void> {
  if (cluster.dryRun) return;
  const pinned = (outageOf(cluster.journal).pinned ?? []).filter(({ kind }) => kind !== "DaemonSet");
  const lists = await Promise.all([APPROVER, MACHINE_CONTROLLER, ...pinned].map((one) => podsOf(cluster, one)));
  for (const pod of lists.flatMap((pods = []) => pods)) {
    const master = dead.find(({ name }) => name === pod.spec?.nodeName);
    if (!master || isDeleting(pod)) continue;
    // Its replacement may have taken its name.
    const node = await cluster.kube.get<Node>(at(paths.nodes, master.name));
    if (!node || node.metadata.uid === master.nodeUid) await removePod(cluster, pod, true);
  }
}
