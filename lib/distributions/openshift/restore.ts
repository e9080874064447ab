import { restartKubeletOnce, survivingHosts } from "../../cluster/components.js";
import { MACHINE_CONTROLLER } from "../../cluster/machines.js";
import { outageOf } from "../../cluster/outage.js";
import { podsOf, removePod, runsOn } from "../../cluster/placement.js";
import { effectOf, SET_ASIDE, SET_ASIDE_END } from "../../cluster/scripts.js";
import { startKubelet } from "../../cluster/services.js";
import type { Cluster } from "../../engine/cluster.js";
import { perform } from "../../engine/operation.js";
import { OPERAND_NAMES } from "../../objects/names.js";
import { asRoot, quote } from "../../support/shell.js";
import type { RestoreProcedure, Situation } from "../restore-procedure.js";
import { awaitOperators, deleteEtcdSecrets, redeployControlPlane, regrowEtcd, turnGuardOff } from "./operators.js";
import { needsOvnRepair, repairOvn } from "./ovn.js";
import { backupCommand, keepOriginalData, probeScripts, restoreCommand, VERIFY_BACKUP } from "./scripts.js";

const hostFolder = (runId: string): string => `/home/core/quorum-drill-${runId}`;
const backupFolder = ({ runId }: Situation): string => `${hostFolder(runId)}/backup`;

/** A kubelet that outlives an unbumped restore misses the pods that are deleted next, such as OVN's. */
const staleWorkers = (situation: Situation): ReturnType<typeof survivingHosts> =>
  effectOf(situation.plan.restore, situation.scripts) === "unbumped" ? survivingHosts(situation).slice(1) : [];

async function revive(cluster: Cluster): Promise<void> {
  const outage = outageOf(cluster.journal);
  for (const host of [outage.survivor, ...staleWorkers(outage)]) await restartKubeletOnce(cluster, host);
  // Dead with a victim, or alive with a stale cache, the machine controller would replace nothing.
  for (const pod of (await podsOf(cluster, MACHINE_CONTROLLER)) ?? []) {
    await removePod(cluster, pod, runsOn(pod, outage.victims));
  }
  await turnGuardOff(cluster);
  if (needsOvnRepair(outage)) await repairOvn(cluster);
}

export const openshiftRestore: RestoreProcedure = {
  inspect: async (access, roles) => ({ ...roles, scripts: await probeScripts(access, roles.survivor) }),
  hostFolder,
  backup: (situation) => ({ name: "cluster-backup.sh", command: backupCommand(quote(backupFolder(situation))) }),
  verifyBackup: (situation) => asRoot(VERIFY_BACKUP, backupFolder(situation)),
  restoreCommand: (situation, attempt) =>
    (attempt > 1 ? keepOriginalData(attempt) : "") +
    restoreCommand(situation.plan.restore, situation.scripts, quote(backupFolder(situation))),
  restartsKubeletFirst: true,
  serviceProxy: ({ networkType }) =>
    networkType === "OVNKubernetes"
      ? { name: "ovnkube-node", containers: "ovnkube-node|ovnkube-controller" }
      : { name: "the service proxy", containers: "sdn|kube-proxy" },
  revive,
  allowFewerMembers: turnGuardOff,
  async forget(cluster, lost) {
    await turnGuardOff(cluster);
    for (const { name } of lost) await perform(cluster, deleteEtcdSecrets, { node: name });
  },
  setAsideCommand({ scripts }, _, spare) {
    // From 4.18 no redeployment follows, which would bring the other three back.
    const operands = scripts.quorumRestore ? ["etcd"] : OPERAND_NAMES;
    const manifests = operands.map((name) => `/etc/kubernetes/manifests/${name}-pod.yaml`);
    return asRoot(`${SET_ASIDE}\n${SET_ASIDE_END}`, spare, "/var/lib/etcd", ...manifests);
  },
  // The operators do the rest, when etcd is regrown.
  rejoin: async (cluster, { name }) => void (await perform(cluster, startKubelet, { node: name })),
  rejoinsWithCsr: false,
  regrow: regrowEtcd,
  async finish(cluster) {
    await redeployControlPlane(cluster);
    await awaitOperators(cluster);
  },
};
