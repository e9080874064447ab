import { deleteMachine } from "../../cluster/machines.js";
import type { Master } from "../../cluster/masters.js";
import { removeMember } from "../../cluster/members.js";
import { markNodeLost } from "../../cluster/nodes.js";
import { outageOf } from "../../cluster/outage.js";
import { effectOf } from "../../cluster/scripts.js";
import { startKubelet } from "../../cluster/services.js";
import { procedureOf } from "../../distributions/index.js";
import { inTime, type Cluster } from "../../engine/cluster.js";
import { awaitThreeMembers, hasQuorum } from "../../engine/etcd.js";
import { namesOf } from "../../engine/hosts.js";
import type { Healing, RecoveryOptions } from "../../engine/lifecycle.js";
import { perform } from "../../engine/operation.js";
import type { Recorder } from "../../engine/recorder.js";
import { undoChanges } from "../../engine/undo.js";
import { providerOf, replacesMachines } from "../../providers/index.js";
import { setAside } from "../../providers/same-host.js";
import { NoVerdictError } from "../../support/errors.js";
import { verifyBackup } from "./backup.js";
import { restartFailedComponents } from "./behaviour.js";
import { fenceVictims, removeStrayMembers } from "./fence.js";
import { closeGap } from "./gap.js";
import { admitReplacements } from "./heal.js";
import { findLosses, hasLostItsMember, lastAttempt, struckIn } from "./losses.js";
import { requireQuorumStillLost } from "./quorum-loss.js";
import { awaitSuccessors, bringBackAll } from "./rejoin.js";
import { createMasters, deleteFailedReplacements, deleteMasters, newMachines } from "./replace.js";
import { fenceOff, restore, restoreState, reviveSurvivor } from "./restore.js";
import { evictStranded } from "./stranded.js";

/** Gets a quorum restore that stopped anywhere back to three masters. */
export async function recoverFromOutage(cluster: Cluster, recorder: Recorder, options: RecoveryOptions): Promise<void> {
  const { step, note } = recorder;
  const isTakenBack = canTakeKillBack(cluster);
  if (isTakenBack) await step("start the victims again", () => takeKillBack(cluster));
  const { lost, quorum } = await step("see what is left to put back", async () => {
    const found = isTakenBack ? { lost: [], quorum: true } : await findLosses(cluster);
    const loss = `lost ${namesOf(found.lost)}; etcd has ${found.quorum ? "" : "no "}quorum`;
    note(found.lost.length === 0 ? "no master was lost" : loss);
    return found;
  });

  const restored = lost.length > 1;
  if (restored && !quorum) await step("restore the survivor", () => resumeRestore(cluster, options.mayRestore));
  if (restored) {
    await step("see that the victims stay down", async () => {
      const fenced = await fenceVictims(cluster);
      if (fenced.length > 0) note(`fenced ${namesOf(fenced)}, which had come back`);
    });
  }
  await options.reachApi();

  try {
    if (lost.length > 0) await replaceLost(cluster, recorder, lost, options.healing);
  } catch (error) {
    // The lock and the backup stay, for the next attempt. The error that stopped this one is the one to report.
    await undoChanges(cluster).catch(() => undefined);
    throw error;
  }
}

/** Victims whose services were only stopped still have their data, until the restore sets it aside. */
function canTakeKillBack(cluster: Cluster): boolean {
  const { journal } = cluster;
  const isReversible = providerOf(outageOf(journal).plan).keepsHosts && journal.entriesOf(setAside).length === 0;
  return isReversible === true && struckIn(cluster).length > 0;
}

async function takeKillBack(cluster: Cluster): Promise<void> {
  for (const { name } of struckIn(cluster)) await perform(cluster, startKubelet, { node: name });
  await awaitThreeMembers(cluster, outageOf(cluster.journal).survivor, cluster.deadlines.rollout);
}

/** Even a pass leaves caches that no probe tries, such as CoreDNS's. */
export function leftCachesStale({ journal }: Pick<Cluster, "journal">): boolean {
  const { plan, scripts } = outageOf(journal);
  return plan.afterRestore === "nothing" && effectOf(plan.restore, scripts) === "unbumped";
}

/** After this a victim's name may already belong to its replacement, and no new restore may be made. */
const replacementHasBegun = ({ journal }: Cluster): boolean =>
  journal.data.entries.some(({ op }) => [deleteMachine.name, markNodeLost.name, startKubelet.name].includes(op));

async function replaceLost(
  cluster: Cluster,
  { step, note }: Recorder,
  lost: Master[],
  healing: Healing,
): Promise<void> {
  const outage = outageOf(cluster.journal);
  const procedure = procedureOf(outage);
  const byMachines = replacesMachines(outage.plan);
  const restored = lost.length > 1;

  await step("finish replacing the masters", async () => {
    // Nothing that follows may depend on a write that a stale watch would miss.
    if (restored) await closeGap(cluster);
    const begun = replacementHasBegun(cluster) || (restored && byMachines && (await newMachines(cluster)).length > 0);
    if (!begun) await (restored ? reviveSurvivor(cluster) : dropMembers(cluster, lost));
    await procedure.allowFewerMembers?.(cluster);
    if (!byMachines) return;
    await deleteMasters(cluster, lost);
    await removeStrayMembers(cluster, lost);
    await deleteFailedReplacements(cluster);
    await createMasters(cluster, lost);
  });
  await step("heal the cluster", async () => {
    await restartFailedComponents(cluster, healing);
    if (restored && leftCachesStale(cluster)) await procedure.restartCaches?.(cluster);
    if (byMachines) await admitReplacements(cluster, lost.length, healing);
    else await awaitSuccessors(cluster, await bringBackAll(cluster, lost));
    note(healing.remedy ?? "the new masters had joined");
  });
  await step("finish the procedure", async () => {
    await procedure.regrow(cluster);
    if (byMachines) await evictStranded(cluster, lost);
    if (restored) await procedure.finish?.(cluster);
  });
}

/** Reattaches to a restore that runs or has succeeded, and makes a new attempt only after one that failed. */
async function resumeRestore(cluster: Cluster, mayRestore: boolean): Promise<void> {
  const attempt = lastAttempt(cluster);
  const job = await restoreState(cluster, attempt);
  const failed = job.state === "lost" || (job.state === "exited" && job.code !== 0);
  if (!mayRestore && (failed || job.state === "absent")) {
    throw new NoVerdictError("the cluster has no quorum", "Run the recover command to restore it.");
  }
  if (failed || job.state === "absent") return restoreAnew(cluster, failed ? attempt + 1 : attempt);
  const resuming = restore(cluster, attempt);
  // A restore pod cannot start twice, so after a reboot it takes a new restore. That would orphan any new instance.
  const mayRepeat = mayRestore && job.state === "exited" && !replacementHasBegun(cluster);
  if (!mayRepeat) return void (await resuming);
  if ((await inTime(cluster, resuming)) || (await hasQuorum(cluster, outageOf(cluster.journal).survivor))) return;
  await requireQuorumStillLost(cluster);
  await restoreAnew(cluster, attempt + 1);
}

async function restoreAnew(cluster: Cluster, attempt: number): Promise<void> {
  const { journal } = cluster;
  // The script stops etcd before it looks at the backup.
  if (outageOf(journal).plan.restore !== "quorum") {
    await verifyBackup(cluster, "the cluster has no quorum, and", "No restore was tried.");
  }
  // What was undone since the backup is in effect again after this.
  for (const entry of journal.data.entries) if (entry.state === "undone") journal.mark(entry, "done");
  await restore(cluster, attempt);
}

async function dropMembers(cluster: Cluster, lost: Master[]): Promise<void> {
  await fenceOff(cluster, lost);
  // Again later, it would take the new member of a victim that has rejoined.
  for (const { internalAddresses } of lost.filter((victim) => !hasLostItsMember(cluster, victim))) {
    await perform(cluster, removeMember, { addresses: internalAddresses });
  }
  await procedureOf(outageOf(cluster.journal)).forget?.(cluster, lost);
}
