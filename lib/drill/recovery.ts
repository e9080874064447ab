import { hasty, type Cluster } from "../cluster/cluster.js";
import { readClusterUid } from "../cluster/facts.js";
import { awaitHealthy, etcdProblems, healthProblems, readMasters } from "../cluster/health.js";
import { kill, victimsDown } from "../cluster/kill.js";
import { lock, requireUnlocked } from "../cluster/lock.js";
import { namesOf } from "../cluster/masters.js";
import { emptyVolume, healMember } from "../cluster/member-loss.js";
import { revert } from "../cluster/operation.js";
import { guardOff } from "../cluster/distributions/openshift/operators.js";
import { replacesMachines } from "../cluster/providers/index.js";
import { awaitApi } from "../cluster/restore.js";
import { describeLeftovers, release, undoChanges } from "../cluster/undo.js";
import { recoverFromOutage, type RecoveryOptions } from "./outage-recovery.js";
import type { Recorder } from "./recorder.js";
import { requireSameCluster } from "./same-cluster.js";

/** Whether the drill has done something that no undo takes back, and that only going forward puts right. */
export const needsHealing = ({ journal }: Cluster): boolean =>
  journal.entriesOf(kill).length + journal.entriesOf(emptyVolume).length > 0;

/** Puts a cluster back from its journal and from what the hosts show. Any step may have been done before. */
export async function recoverCluster(cluster: Cluster, recorder: Recorder, options: RecoveryOptions): Promise<void> {
  if (cluster.journal.hasOutage) await recoverFromOutage(cluster, recorder, options);
  else {
    await awaitApi(cluster);
    await requireSameCluster(cluster);
    await options.onApi?.();
  }
  if (cluster.journal.entriesOf(emptyVolume).some(({ state }) => state !== "undone")) {
    await recorder.step("heal the cluster", async () => {
      await healMember(cluster, options.healing).catch(async (error: unknown) => {
        // An unsafe override must not stay on for that. The data that was set aside stays, and so does the lock.
        await revert(cluster, guardOff).catch(() => undefined);
        throw error;
      });
      recorder.note(options.healing.remedy ?? "the member had rejoined");
    });
  }
  await recorder.step("undo the drill's changes", async () => {
    await undoChanges(cluster);
    await awaitHealthy(cluster);
    await release(cluster);
  });
}

/** A copy of the journal can lag behind the one that a post step recovered from. Releasing the lock is the last act. */
export async function wasFinishedElsewhere(cluster: Cluster): Promise<boolean> {
  if (cluster.journal.entriesOf(lock)[0]?.state !== "done") return false;
  const unlocked = await requireUnlocked(hasty(cluster).kube).then(
    () => true,
    () => false,
  );
  // Only a quorum restore leaves a cluster that shows whether it was put back. Any other is undone again, which is harmless.
  return unlocked && cluster.journal.hasOutage && (await healthProblems(cluster)).length === 0;
}

/** One line on the cluster as it is now. It asks once, and briefly. */
export async function describeState(cluster: Cluster): Promise<string> {
  const quick = hasty(cluster);
  const { hasOutage, witness } = cluster.journal;
  const [api, etcd, down] = await Promise.allSettled([
    hasOutage
      ? readMasters(quick.kube, replacesMachines(cluster.journal.outage.plan)).then(({ problems }) => problems)
      : readClusterUid(quick.kube).then(() => []),
    witness ? etcdProblems(quick, witness) : [],
    hasOutage ? victimsDown(quick, cluster.deadlines.silence) : [],
  ]);
  const parts = [
    api.status === "fulfilled" ? ["API up", ...api.value] : ["API down"],
    etcd.status === "fulfilled" ? etcd.value : [`${witness?.name} cannot be reached`],
    down.status === "fulfilled" && down.value.length > 0 ? [`down: ${namesOf(down.value)}`] : [],
    describeLeftovers(cluster),
  ];
  return parts.flat().join("; ");
}
