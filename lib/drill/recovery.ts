import { withoutRetries, type Cluster } from "../cluster/cluster.js";
import { readClusterUid } from "../cluster/facts.js";
import type { Healing } from "../cluster/heal.js";
import { awaitHealthy, awaitThreeMasters, etcdProblems, healthProblems, readMasters } from "../cluster/health.js";
import { kill, victimsDown } from "../cluster/kill.js";
import { lock, requireUnlocked } from "../cluster/lock.js";
import { namesOf } from "../cluster/masters.js";
import { emptyVolume, healMember } from "../cluster/member-loss.js";
import { perform, revert } from "../cluster/operation.js";
import { guardOff } from "../cluster/distributions/openshift/operators.js";
import { replacesMachines } from "../cluster/providers/index.js";
import { awaitApi } from "../cluster/restore.js";
import { describeLeftovers, leftovers, release, undoChanges } from "../cluster/undo.js";
import { ExplainedError, NoVerdictError } from "../support/errors.js";
import { identify } from "../support/process-identity.js";
import { recoverFromOutage, type RecoveryOptions } from "./outage-recovery.js";
import { failureOf } from "./outcome.js";
import type { Recorder } from "./recorder.js";
import { requireSameCluster, requireSameHosts } from "./same-cluster.js";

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
  await tidyUp(cluster, recorder);
}

/** For a cluster that needs no healing. A suite that logs in to masters may have stopped or rebooted one. */
export async function undoQuickly(cluster: Cluster): Promise<void> {
  await undoChanges(cluster);
  if (cluster.journal.data.hosts) await awaitThreeMasters(cluster);
  await release(cluster);
}

function tidyUp(cluster: Cluster, { step }: Recorder): Promise<void> {
  return step("undo the drill's changes", async () => {
    await undoChanges(cluster);
    await awaitHealthy(cluster);
    await release(cluster);
  });
}

/** The `recover` command, once it is connected. Its error ends with what is left. */
export async function recoverJournal(cluster: Cluster, recorder: Recorder, healing: Healing): Promise<void> {
  const { journal } = cluster;
  journal.makeDoWithOneCopy();
  try {
    await recorder.step("check that this is the same cluster", () => requireSameHosts(cluster));
    if (journal.data.finished) {
      await requireSameCluster(cluster);
      // A copy may lag behind.
      journal.update({});
      return await recorder.step("check that the cluster is healthy", () => awaitHealthy(cluster));
    }
    journal.update({ owner: identify(process.pid) });
    if (await wasHealedElsewhere(cluster)) return await tidyUp(cluster, recorder);
    const onApi = (): Promise<unknown> => perform(cluster, lock, { runId: journal.data.runId });
    await recoverCluster(cluster, recorder, { mayRestore: true, healing, onApi });
  } catch (error) {
    if (journal.data.finished) throw error;
    const failure = error instanceof ExplainedError ? error : new NoVerdictError(failureOf(error).message);
    const unhealed = needsHealing(cluster) ? ["a control plane that was not seen whole again"] : [];
    failure.message += `\nleft of the drill: ${[...unhealed, ...leftovers(cluster)].join(", ") || "nothing that is known"}`;
    throw failure;
  }
}

/**
 * A copy of the journal can lag behind the one that a post step recovered from, and releasing the lock is the last
 * act. A person may have deleted the lock too, so the undoing is repeated all the same.
 */
async function wasHealedElsewhere(cluster: Cluster): Promise<boolean> {
  const { journal } = cluster;
  // Only a quorum restore leaves a cluster that shows whether it was healed.
  if (!journal.hasOutage || journal.entriesOf(lock).at(-1)?.state !== "done") return false;
  const unlocked = await requireUnlocked(withoutRetries(cluster).kube).then(
    () => true,
    () => false,
  );
  if (!unlocked) return false;
  await requireSameCluster(cluster);
  return (await healthProblems(cluster)).length === 0;
}

/** One line on the cluster as it is now. It asks once, and briefly. */
export async function describeState(cluster: Cluster): Promise<string> {
  const quick = withoutRetries(cluster);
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
