import { restartContainers, restartKubeletOnce, survivingHosts } from "../../cluster/components.js";
import { outageOf } from "../../cluster/outage.js";
import { ignore } from "../../engine/api-operations.js";
import type { Cluster } from "../../engine/cluster.js";
import { defineOperation, perform } from "../../engine/operation.js";
import { at, paths } from "../../objects/paths.js";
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

const MANAGER_LEASE = at(paths.leases("kube-system"), "kube-controller-manager");

/**
 * No victim can rejoin until a controller manager signs its CSR, and a new one waits a whole term for a dead holder.
 * Only for while the victims are down: the one that was just restarted is then the only candidate.
 */
const releaseManagerLease = defineOperation<Record<string, never>>({
  name: "release-manager-lease",
  describe: () => `PATCH ${MANAGER_LEASE}, so that nobody holds it`,
  apply: ({ kube }) => kube.patch(MANAGER_LEASE, { spec: { holderIdentity: "" } }).catch(ignore(404)),
});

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
    if (outageOf(cluster.journal).plan.afterRestore === "nothing") return;
    await restartCaches(cluster);
    if (!cluster.journal.isDone(releaseManagerLease, () => true)) await perform(cluster, releaseManagerLease, {});
  },
  setAsideCommand: (_, victim, spare) => setAsideCommand(victim, spare),
  rejoin,
  rejoinsWithCsr: true,
  regrow,
};
