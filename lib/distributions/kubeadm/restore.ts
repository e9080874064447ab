import { restartContainers, restartKubeletOnce, survivingHosts } from "../../cluster/components.js";
import { outageOf } from "../../cluster/outage.js";
import type { Cluster } from "../../engine/cluster.js";
import { perform } from "../../engine/operation.js";
import type { RestoreProcedure } from "../restore-procedure.js";
import { inspectMasters } from "./inspect.js";
import { regrow, rejoin, setAsideCommand } from "./rejoin.js";
import { backupCommand, hostFolder, restoreCommand, verifyCommand } from "./snapshot.js";

/** What kubeadm installs that caches the API, beside the kubelet. */
const containers = "kube-proxy|coredns|kube-scheduler|kube-controller-manager";

/** The kubelet goes last: a new one starts the stopped containers at once, with no back-off. */
async function restartCaches(cluster: Cluster): Promise<void> {
  for (const host of survivingHosts(outageOf(cluster.journal))) {
    const args = { node: host.name, address: host.address, containers };
    const isDone = cluster.journal.isDone(
      restartContainers,
      (earlier) => earlier.node === host.name && earlier.containers === containers,
    );
    if (!isDone) await perform(cluster, restartContainers, args);
    await restartKubeletOnce(cluster, host);
  }
}

export const kubeadmRestore: RestoreProcedure = {
  inspect: inspectMasters,
  hostFolder,
  backup: (situation) => ({ name: "the backup", command: backupCommand(situation) }),
  verifyBackup: verifyCommand,
  restoreCommand,
  restartsKubeletFirst: false,
  restartCaches,
  serviceProxy: () => ({ name: "kube-proxy", containers: "kube-proxy" }),
  async revive(cluster) {
    if (outageOf(cluster.journal).plan.afterRestore !== "nothing") await restartCaches(cluster);
  },
  setAsideCommand: (_, victim, spare) => setAsideCommand(victim, spare),
  rejoin,
  rejoinsWithCsr: true,
  regrow,
};
