// The end of a run: putting the cluster back, and saying how it was left.
import type { Judgement } from "../checks/types.js";
import type { Config } from "../config/config.js";
import { seconds } from "../support/duration.js";
import { withDeadline } from "../support/wait.js";
import { withoutRetries, withSignal, type Cluster } from "./cluster.js";
import { awaitThreeMasters, etcdProblems } from "./health.js";
import { damageIn, lifecyclesOf, witnessOf, type Healing } from "./lifecycle.js";
import { readClusterUid } from "./read-facts.js";
import type { Recorder } from "./recorder.js";
import { recoverCluster } from "./recovery.js";
import { describeLeftovers, release, undoChanges } from "./undo.js";

/** What an interrupted run may spend on undoing. Prow kills it 15 s after the signal. */
const UNDO_AFTER_SIGNAL_MS = seconds(5);

export interface Ending {
  judgement: Judgement | undefined;
  onFailure: Config["onFailure"];
  healing: Healing;
  beforeHealing?: () => void;
}

export async function putBack(cluster: Cluster, recorder: Recorder, ending: Ending): Promise<void> {
  const { journal, signal } = cluster;
  const { judgement, onFailure, healing } = ending;
  const undoing = (work: () => Promise<void>): Promise<void> => recorder.step("undo the drill's changes", work);
  journal.makeDoWithOneCopy();
  if (signal.aborted) {
    if (damageIn(journal).length > 0) return;
    const deadline = { what: "the drill's changes to be undone", timeoutMs: UNDO_AFTER_SIGNAL_MS };
    return undoing(() => withDeadline(deadline, (later) => undoQuickly(withSignal(cluster, later))));
  }
  if (onFailure === "keep" && judgement?.verdict !== "pass") return;
  if (lifecyclesOf(journal).some((one) => one.isSeenWhole?.(journal, judgement)))
    return undoing(() => undoQuickly(cluster));
  ending.beforeHealing?.();
  await recoverCluster(cluster, recorder, { mayRestore: false, healing });
}

/** For a cluster that needs no healing. A suite that logs in to masters may have stopped or rebooted one. */
async function undoQuickly(cluster: Cluster): Promise<void> {
  await undoChanges(cluster);
  if (cluster.journal.data.hosts) await awaitThreeMasters(cluster);
  await release(cluster);
}

/** One line on the cluster as it is now. It asks once, and briefly. */
export async function describeState(cluster: Cluster): Promise<string> {
  const { journal, signal } = cluster;
  const damage = damageIn(journal);
  if (journal.data.finished) {
    return `${damage.length > 0 || journal.data.hosts ? "three healthy masters" : "no master was touched"}; every change undone`;
  }
  if (signal.aborted) return `left mid-drill; ${damage.join("; ") || describeLeftovers(cluster)}`;
  const [quick, witness] = [withoutRetries(cluster), witnessOf(journal)];
  const parts = await Promise.all([
    readClusterUid(quick.kube).then(
      () => "API up",
      () => "API down",
    ),
    witness ? etcdProblems(quick, witness).catch(() => `${witness.name} cannot be reached`) : [],
    ...lifecyclesOf(journal).map(async (one) => (await one.describe?.(quick)) ?? []),
  ]);
  return [...parts.flat(), describeLeftovers(cluster)].join("; ");
}
