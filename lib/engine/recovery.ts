import { ExplainedError, NoVerdictError } from "../support/errors.js";
import { identify } from "../support/process-identity.js";
import { awaitApi } from "./api.js";
import { withoutRetries, type Cluster } from "./cluster.js";
import { awaitHealthy, healthProblems } from "./health.js";
import { damageIn, lifecyclesOf, type Healing, type RecoveryOptions } from "./lifecycle.js";
import { lock, requireUnlocked } from "./lock.js";
import { perform } from "./operation.js";
import { failureOf } from "./outcome.js";
import type { Recorder } from "./recorder.js";
import { requireSameCluster, requireSameHosts } from "./same-cluster.js";
import { leftovers, release, undoChanges, undoWithoutApi } from "./undo.js";

/** Puts a cluster back from its journal and from what the hosts show. Any step may have been done before. */
export async function recoverCluster(
  cluster: Cluster,
  recorder: Recorder,
  options: Omit<RecoveryOptions, "reachApi">,
): Promise<void> {
  const { journal } = cluster;
  const lifecycles = lifecyclesOf(journal);
  const reachApi = async (): Promise<void> => {
    await awaitApi(cluster);
    await requireSameCluster(cluster);
    if (options.mayRestore) await perform(cluster, lock, { runId: journal.data.runId });
  };
  // One that fails is made again with the others, and reported then.
  await undoWithoutApi(cluster).catch(() => cluster.signal.throwIfAborted());
  await (lifecycles.find((one) => one.revive)?.revive?.(cluster, recorder, { ...options, reachApi }) ?? reachApi());
  for (const lifecycle of lifecycles) await lifecycle.heal?.(cluster, recorder, options.healing);
  await tidyUp(cluster, recorder);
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
    await recoverCluster(cluster, recorder, { mayRestore: true, healing });
  } catch (error) {
    if (journal.data.finished) throw error;
    const failure = error instanceof ExplainedError ? error : new NoVerdictError(failureOf(error).message);
    const unhealed = damageIn(journal).length > 0 ? ["a control plane that is not confirmed healthy"] : [];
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
  // Only a cluster that lost its API shows whether it was healed.
  if (!lifecyclesOf(journal).some((one) => one.revive) || journal.entriesOf(lock).at(-1)?.state !== "done")
    return false;
  const unlocked = await requireUnlocked(withoutRetries(cluster).kube).then(
    () => true,
    () => false,
  );
  if (!unlocked) return false;
  await requireSameCluster(cluster);
  return (await healthProblems(cluster)).length === 0;
}
