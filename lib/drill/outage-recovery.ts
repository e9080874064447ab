import { hasty, inTime, waitOn, type Cluster } from "../cluster/cluster.js";
import { distributionOf } from "../cluster/distributions/index.js";
import { awaitThreeMembers, etcdHealth, hasQuorum, localRevision, removeMember } from "../cluster/etcd.js";
import { admitReplacements, type Healing } from "../cluster/heal.js";
import { kill, victimsDown } from "../cluster/kill.js";
import { deleteMachine } from "../cluster/machines.js";
import { namesOf, type Master } from "../cluster/masters.js";
import { markNodeLost } from "../cluster/nodes.js";
import { perform } from "../cluster/operation.js";
import { providerOf, replacesMachines } from "../cluster/providers/index.js";
import { setAside } from "../cluster/providers/same-host.js";
import { awaitSuccessors, bringBackAll } from "../cluster/rejoin.js";
import { createMasters, deleteFailedReplacements, deleteMasters, newMachines } from "../cluster/replace.js";
import { awaitApi, fenceOff, restore, restoreState, reviveSurvivor, startRestore } from "../cluster/restore.js";
import { currentRevision } from "../cluster/revisions.js";
import { effectOf } from "../cluster/scripts.js";
import { startKubelet } from "../cluster/services.js";
import { undoChanges } from "../cluster/undo.js";
import { NoVerdictError } from "../support/errors.js";
import { notYet } from "../support/wait.js";
import { restartFailedComponents } from "./behaviour.js";
import { closeGap } from "./gap.js";
import type { Recorder } from "./recorder.js";
import { requireSameCluster } from "./same-cluster.js";

export interface RecoveryOptions {
  /** Only a person's `recover` starts a restore. A run that has failed never does so by itself. */
  mayRestore: boolean;
  healing: Healing;
  /** Called once the API answers and is known to be this cluster's. */
  onApi?: () => Promise<unknown>;
}

/** Gets a quorum restore that stopped anywhere back to three masters. */
export async function recoverFromOutage(cluster: Cluster, recorder: Recorder, options: RecoveryOptions): Promise<void> {
  const { step, note } = recorder;
  if (canTakeKillBack(cluster)) await step("start the victims again", () => takeKillBack(cluster));
  const { lost, quorum } = await step("see what is left to put back", async () => {
    const found = await observe(cluster);
    note(
      found.lost.length === 0
        ? "no master was lost"
        : `lost ${namesOf(found.lost)}; etcd has ${found.quorum ? "" : "no "}quorum`,
    );
    return found;
  });

  const restored = lost.length > 1;
  if (restored && !quorum) await step("restore the survivor", () => resumeRestore(cluster, options.mayRestore));
  await awaitApi(cluster);
  await requireSameCluster(cluster);
  await options.onApi?.();

  try {
    if (lost.length > 0) await replaceLost(cluster, recorder, lost, options.healing);
  } catch (error) {
    // The lock and the backup stay, for the next attempt. The error that stopped this one is the one to report.
    await undoChanges(cluster).catch(() => undefined);
    throw error;
  }
}

const struckIn = ({ journal }: Cluster): Master[] =>
  journal.outage.victims.filter(({ name }) => journal.entriesOf(kill).some(({ args }) => args.node === name));

/** Victims whose services were only stopped still have their data, until the restore sets it aside. */
function canTakeKillBack(cluster: Cluster): boolean {
  const { journal } = cluster;
  const isReversible = providerOf(journal.outage.plan).keepsHosts && journal.entriesOf(setAside).length === 0;
  return isReversible === true && struckIn(cluster).length > 0;
}

async function takeKillBack(cluster: Cluster): Promise<void> {
  for (const { name } of struckIn(cluster)) await perform(cluster, startKubelet, { node: name });
  await awaitThreeMembers(cluster, cluster.journal.outage.survivor, cluster.deadlines.rollout);
}

/** Even a pass leaves caches that no probe tries, such as CoreDNS's. */
export function leftCachesStale({ journal }: Cluster): boolean {
  const { plan, scripts } = journal.outage;
  return plan.afterRestore === "nothing" && effectOf(plan.restore, scripts) === "unbumped";
}

/** After this a victim's name may already belong to its replacement, and no new restore may be made. */
const replacementHasBegun = ({ journal }: Cluster): boolean =>
  [deleteMachine.name, markNodeLost.name, startKubelet.name].some((name) =>
    journal.data.entries.some(({ op }) => op === name),
  );

async function replaceLost(
  cluster: Cluster,
  { step, note }: Recorder,
  lost: Master[],
  healing: Healing,
): Promise<void> {
  const { outage } = cluster.journal;
  const distribution = distributionOf(outage);
  const byMachines = replacesMachines(outage.plan);
  const restored = lost.length > 1;

  await step("finish replacing the masters", async () => {
    // Nothing that follows may depend on a write that a stale watch would miss.
    if (restored) await closeGap(cluster);
    const begun = replacementHasBegun(cluster) || (restored && byMachines && (await newMachines(cluster)).length > 0);
    if (!begun) await (restored ? reviveSurvivor(cluster) : dropMembers(cluster, lost));
    await distribution.allowFewerMembers?.(cluster);
    if (!byMachines) return;
    await deleteMasters(cluster, lost);
    await deleteFailedReplacements(cluster);
    await createMasters(cluster, lost);
  });
  await step("heal the cluster", async () => {
    await restartFailedComponents(cluster, healing);
    if (restored && leftCachesStale(cluster)) await distribution.restartCaches?.(cluster);
    if (byMachines) await admitReplacements(cluster, lost.length, healing);
    else await bringBackAll(cluster, lost).then(() => awaitSuccessors(cluster));
    note(healing.remedy ?? "the new masters had joined");
  });
  await step("finish the procedure", async () => {
    await distribution.regrow(cluster);
    if (restored) await distribution.finish?.(cluster);
  });
}

/** The journal says what may have happened; the hosts say what did. */
async function observe(cluster: Cluster): Promise<{ lost: Master[]; quorum: boolean }> {
  const { journal, deadlines } = cluster;
  const { survivor, victims, plan } = journal.outage;
  const struck = struckIn(cluster);
  // A master that the drill never struck is not its to replace, whatever state it is in.
  if (struck.length === 0 || canTakeKillBack(cluster)) return { lost: [], quorum: true };

  const { state } = await restoreState(cluster, lastAttempt(cluster));
  if (state !== "absent" || journal.entriesOf(startRestore).length > 0) {
    return { lost: victims, quorum: state !== "running" && (await hasQuorum(cluster, survivor)) };
  }

  if (providerOf(plan).keepsHosts) return { lost: victims, quorum: false };
  // Such a victim answers again, and is still the drill's to finish.
  const returning = struck.filter(({ name }) => journal.entriesOf(markNodeLost).some(({ args }) => args.node === name));
  if (returning.length > 0) return { lost: returning, quorum: true };

  const quick = hasty(cluster);
  return waitOn(cluster, "the victims to be either up or down", deadlines.loseQuorum + deadlines.machines, async () => {
    const silent = await victimsDown(cluster, deadlines.connect);
    if (!(await hasQuorum(cluster, survivor))) {
      // Old members that are left running would form a second cluster beside a restored one.
      const up = victims.filter((victim) => !silent.includes(victim));
      if (up.length > 0) return notYet(`etcd on ${survivor.name} has no quorum, although ${namesOf(up)} answers`);
      const served = await currentRevision(quick.kube).then(Boolean, () => false);
      return served
        ? notYet("the victims do not answer SSH, yet the API still has quorum")
        : { lost: victims, quorum: false };
    }
    // Silence on SSH is not enough: a master whose etcd member is healthy is alive.
    const { healthy } = await etcdHealth(cluster, survivor);
    const lost = struck.filter((victim) => silent.includes(victim) && !healthy.includes(victim.name));
    if (lost.length > 1) return notYet("both victims seem down, yet etcd had quorum");
    for (const victim of struck.filter((one) => !lost.includes(one))) {
      const dying = await providerOf(plan)
        .isUnderWay?.(quick, victim)
        .catch(() => true);
      if (dying) return notYet(`${victim.name} is still on its way down`);
    }
    return { lost, quorum: true };
  });
}

const lastAttempt = ({ journal }: Cluster): number => journal.entriesOf(startRestore).at(-1)?.args.attempt ?? 1;

/** Reattaches to a restore that runs or has succeeded, and makes a new attempt only after one that failed. */
async function resumeRestore(cluster: Cluster, mayRestore: boolean): Promise<void> {
  const attempt = lastAttempt(cluster);
  const job = await restoreState(cluster, attempt);
  const failed = job.state === "lost" || (job.state === "exited" && job.code !== 0);
  if (!mayRestore && (failed || job.state === "absent")) {
    throw new NoVerdictError("the cluster has no quorum", "Run the recover command to restore it.");
  }
  const resuming = restore(cluster, failed ? attempt + 1 : attempt);
  // A restore pod cannot start twice, so after a reboot it takes a new restore. That would orphan any new instance.
  const mayRepeat = mayRestore && job.state === "exited" && !failed && !replacementHasBegun(cluster);
  if (!mayRepeat) return void (await resuming);
  if (await inTime(cluster, resuming)) return;
  if ((await localRevision(cluster, cluster.journal.outage.survivor)) === undefined)
    await restore(cluster, attempt + 1);
}

async function dropMembers(cluster: Cluster, lost: Master[]): Promise<void> {
  await fenceOff(cluster, lost);
  for (const { internalAddresses } of lost) await perform(cluster, removeMember, { addresses: internalAddresses });
  await distributionOf(cluster.journal.outage).forget?.(cluster, lost);
}
