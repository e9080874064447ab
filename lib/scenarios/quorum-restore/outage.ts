import { listed } from "../../checks/facts.js";
import { outageOf } from "../../cluster/outage.js";
import { outagePlanOf, type OutagePlan } from "../../cluster/outage-plan.js";
import { createObject, type Manifest } from "../../cluster/own-objects.js";
import { effectOf } from "../../cluster/scripts.js";
import type { RestoreEffect } from "../../config/plan.js";
import { procedureOf } from "../../distributions/index.js";
import type { RestoreProcedure } from "../../distributions/restore-procedure.js";
import { currentRevision } from "../../engine/api.js";
import { inTime, letTimePass, unlessDry } from "../../engine/cluster.js";
import type { Drill } from "../../engine/drill.js";
import { namesOf } from "../../engine/hosts.js";
import { perform } from "../../engine/operation.js";
import { APPROVER } from "../../objects/names.js";
import { nameOf, revisionOf } from "../../objects/read.js";
import { replacesMachines } from "../../providers/index.js";
import type { Exposure } from "../../report/result.js";
import type { RestoreRecord, Revisions } from "../../snapshot/drill-record.js";
import { installApproverBuild } from "../../subjects/approver/build.js";
import { gatherFromOtherMasters } from "../../subjects/pinned/other-masters.js";
import { Reach } from "../../subjects/pinned/reach.js";
import { touchedWords } from "../../subjects/pinned/touches.js";
import { subjectsOf, type Subjects } from "../../subjects/subjects.js";
import { formatDuration } from "../../support/duration.js";
import { sleep } from "../../support/wait.js";
import { backUp, verifyBackup } from "./backup.js";
import { Behaviour } from "./behaviour.js";
import { NewMachines, ReturningHosts, type Comeback } from "./comeback.js";
import { exposureOf } from "./exposure.js";
import { RevisionGap } from "./gap.js";
import { missingAt, takeInventory, type Inventory } from "./inventory.js";
import { killVictims, prepareKill } from "./kill.js";
import { proveQuorumLost, requireQuorumStillLost } from "./quorum-loss.js";
import { proveRestored, restore, reviveSurvivor } from "./restore.js";
import { marker } from "./revisions.js";
import { evictStranded } from "./stranded.js";
import { VictimWatch } from "./victim-watch.js";

/** A second proof would only lengthen the time without quorum if the first is younger than this. */
const FRESH_PROOF_MS = 100;

/**
 * A loss of quorum and its recovery, one method for each step of the runbook, to be called in order.
 * It carries what one step measures to the next, and keeps each write on its side of the revision gap.
 */
export class Outage {
  readonly effect: RestoreEffect;
  readonly revisions: Revisions = { backup: 0, beforeKill: 0, afterRestore: 0 };
  /** If not, the victims themselves come back, or hosts that the user's program brings. */
  readonly replacesMachines: boolean;
  private readonly facts = { revisionWentBack: false, withoutQuorumMs: 0 };
  private rateFrom = { revision: 0, atMs: 0 };
  private openedGap: RevisionGap | undefined;
  private chosenComeback: Comeback | undefined;
  private behaviour: Behaviour | undefined;
  private killPrepared: Promise<void> | undefined;
  private inventory: Inventory = [];
  private killedAtMs = 0;
  private provedAtMs = 0;
  private restoredAtMs = 0;
  private readonly watch: VictimWatch;
  private readonly subjects: Subjects;
  private readonly reach: Reach;
  private readonly procedure: RestoreProcedure;
  private readonly drill: Drill & { plan: OutagePlan };

  constructor(drill: Drill) {
    this.watch = new VictimWatch(drill.cluster);
    const { cluster, plan } = (this.drill = { ...drill, cluster: this.watch.guarded, plan: outagePlanOf(drill.plan) });
    const outage = outageOf(cluster.journal);
    this.procedure = procedureOf(outage);
    this.effect = effectOf(plan.restore, outage.scripts);
    this.replacesMachines = replacesMachines(plan);
    this.subjects = subjectsOf(this.drill);
    this.reach = new Reach(cluster, this.subjects.pins);
  }

  private get gap(): RevisionGap {
    if (!this.openedGap) throw new Error("Outage: openGap() must come before this step");
    return this.openedGap;
  }

  private get comeback(): Comeback {
    return (this.chosenComeback ??= new (this.replacesMachines ? NewMachines : ReturningHosts)(this.drill, this.gap));
  }

  /** Starts the approver, if the cluster has one, and each workload of `--pin` on the side that the plan says. */
  async placeSubjects(): Promise<void> {
    const { cluster, plan, note } = this.drill;
    const { survivor, victims } = outageOf(cluster.journal);
    if (this.subjects.approver) await installApproverBuild(this.drill);
    await this.prepareKillOnce();
    note(await this.subjects.place(plan.approver === "on-survivor" ? [survivor] : victims));
    await this.reach.settle();
  }

  /** @deprecated Use `placeSubjects`. */
  placeApprover(): Promise<void> {
    return this.placeSubjects();
  }

  private async prepareKillOnce(): Promise<void> {
    await (this.killPrepared ??= prepareKill(this.drill.cluster, this.drill.plan.kill));
  }

  async backUp(): Promise<void> {
    // A drill with nothing to place has not done so yet.
    await this.prepareKillOnce();
    this.rateFrom = { revision: await currentRevision(this.drill.cluster.kube), atMs: Date.now() };
    const { revision, bytes } = await backUp(this.drill.cluster);
    this.revisions.backup = revision;
    this.drill.note(`revision ${revision}, ${Math.ceil(bytes / 1024)} KiB, verified`);
  }

  async openGap(): Promise<void> {
    const { cluster, plan, note, evidence } = this.drill;
    // Measured since the backup, which leaves out the burst of writes that placing the approver caused.
    await sleep(Math.max(this.rateFrom.atMs + cluster.deadlines.rateSample - Date.now(), 0), cluster.signal);
    const written = (await currentRevision(cluster.kube)) - this.rateFrom.revision;
    // Two readings can fall into one millisecond.
    const writesPerSecond = (written * 1000) / Math.max(Date.now() - this.rateFrom.atMs, 1);
    this.openedGap = new RevisionGap(cluster, writesPerSecond);

    await perform(cluster, marker, { runId: cluster.journal.data.runId });
    const size = await this.gap.fill(this.revisions.backup);
    cluster.report(`letting the backup age for ${formatDuration(plan.backupAgeMs)}`);
    await letTimePass(cluster, plan.backupAgeMs);
    for (const revision of await this.reach.plantDoomed()) this.gap.noteSeen(revision);
    await this.gap.touchKinds();
    const { approver } = this.subjects;
    if (approver && this.gap.touches("csrs")) this.gap.noteSeen(await approver.touchCsrs());
    await evidence.keepLogs(APPROVER.namespace);
    note(`${size} revisions; touched ${listed(touchedWords(cluster, this.reach.unwatched)) || "nothing"}`);
  }

  /** Starts a pod on each surviving node, and a Service, for the restore to remove. `tryNodes` judges the outcome. */
  async plantProbes(): Promise<void> {
    const behaviour = (this.behaviour = new Behaviour(this.drill.cluster));
    this.gap.noteSeen(await behaviour.plant());
    this.drill.evidence.observed.behaviour = behaviour.record;
  }

  async loseQuorum(): Promise<void> {
    const { cluster, plan, note, monitor } = this.drill;
    const { victims } = outageOf(cluster.journal);
    await verifyBackup(cluster, "the backup was valid earlier, but now", "Nothing was killed.");
    this.inventory = await takeInventory(cluster.kube);
    await unlessDry(cluster, () => this.subjects.requireUnmoved(), undefined);
    if (plan.pin) {
      const pinned = this.subjects.pins.map(({ record }) => record);
      Object.assign(this.drill.evidence.observed, { pinned, untouched: this.reach.describeUntouched() });
    }
    this.drill.requireTimeLeft(cluster.deadlines.afterKill + plan.outageMs);
    monitor.revision((this.revisions.beforeKill = await currentRevision(cluster.kube)));
    this.killedAtMs = Date.now();
    // For `recover`, in case this run does not live to measure the kill.
    this.gap.seal(this.revisions.beforeKill, cluster.deadlines.silence);
    await killVictims(cluster, plan.kill);
    const struckAt = new Date().toISOString();
    await proveQuorumLost(cluster);
    this.provedAtMs = Date.now();
    this.gap.seal(this.revisions.beforeKill, Date.now() - this.killedAtMs);
    this.revisions.gapEnd = outageOf(cluster.journal).gapEnd;
    for (const { name } of victims) monitor.enter("master", name, "Down", "Error", struckAt);
    if (plan.approver === "off-survivor") monitor.leave("approver");
    note(`${namesOf(victims)} are down`);
  }

  async restore(): Promise<void> {
    const { cluster, plan } = this.drill;
    cluster.report(`staying without quorum for ${formatDuration(plan.outageMs)}`);
    await letTimePass(cluster, plan.outageMs);
    if (Date.now() - this.provedAtMs > FRESH_PROOF_MS) await requireQuorumStillLost(cluster);
    this.facts.withoutQuorumMs = Date.now() - this.killedAtMs;
    await this.watch.during(() => this.restoreSurvivor());
  }

  private async restoreSurvivor(): Promise<void> {
    const { cluster, plan, note, evidence, monitor } = this.drill;
    const { at, revision } = await restore(cluster, 1, (first) => monitor.revision(first));
    this.restoredAtMs = Date.now();
    this.revisions.afterRestore = revision;
    this.facts.revisionWentBack = revision < this.revisions.beforeKill;
    await this.recordRestore(at);
    const anySurvived = await unlessDry(cluster, () => this.subjects.anySurvived(), plan.approver === "on-survivor");
    note(`revision ${this.revisions.beforeKill} to ${revision}${this.subjects.fate}`);
    await unlessDry(cluster, () => proveRestored(cluster, this.effect, this.revisions), undefined);
    evidence.observed.inventory = {
      missingUids: await unlessDry(cluster, () => missingAt(cluster, this.inventory, revision), []),
    };

    if (this.effect === "unbumped") this.gap.reopen();
    // With `--strict-watches` every client is under test, and where the procedure restarts caches, so are the nodes.
    const testsOthers = this.drill.config.strictWatches || this.procedure.restartCaches !== undefined;
    if (this.subjects.all.length > 0 && !anySurvived && !testsOthers) this.gap.release();
    // Where the procedure leaves some caches alone, a write in the gap would fail every cluster that follows it.
    if (this.behaviour && this.procedure.restartCaches) {
      this.gap.expectInside("the probes were created", await this.behaviour.sendInGap());
    }
    // A dead controller has no watch to miss a write, and its admission webhook would refuse one.
    const areAllMoved = this.subjects.pins.every(({ pinned }) => pinned.kind !== "DaemonSet");
    if (plan.pin && plan.approver === "off-survivor" && areAllMoved) return;
    await this.gap.touchAgain(!this.replacesMachines);
  }

  private async recordRestore(at: string): Promise<void> {
    const { cluster, evidence, monitor } = this.drill;
    const { effect, facts, gap, revisions, restoredAtMs } = this;
    const { withoutQuorumMs } = facts;
    const killedAt = new Date(this.killedAtMs + (cluster.journal.data.facts.clockOffsetMs ?? 0)).toISOString();
    const restore: RestoreRecord = {
      effect,
      at,
      killedAt,
      touchedAt: gap.seen,
      withoutQuorumMs,
      graceMs: cluster.deadlines.selfHeal,
    };
    Object.assign(evidence.observed, { revisions, restore });
    restore.removed = await this.reach.removed();
    const users = this.subjects.pins.map(({ user }) => user);
    if (users.length > 0) evidence.add((gatherer) => gatherFromOtherMasters(cluster, gatherer, users, at));
    evidence.add(() => {
      const samples = monitor.revisionsSince(restoredAtMs);
      // One past the gap bounds all that follows from below, and the next bounds what came before from above.
      const past = samples.findIndex(({ revision }) => revision > (revisions.gapEnd ?? Infinity));
      restore.samples = past < 0 ? samples : samples.slice(0, past + 2);
      return Promise.resolve();
    });
  }

  /** Creates an object that a stale watch misses, if its resource is in `--touch`. Call it right after `restore`. */
  async createInGap<T extends Manifest>(manifest: T): Promise<T> {
    const created = await createObject(this.drill.cluster, manifest);
    this.gap.expectInside(`${manifest.kind} ${nameOf(manifest)} was created`, revisionOf(created));
    return created;
  }

  /** Returns whether there are hosts to wait for: new Machines may not have got their instances in time. */
  async replaceMasters(): Promise<boolean> {
    const { comeback } = this;
    return this.watch.during(async (victimsAreDown) => {
      if (!comeback.writesInGap) await this.gap.close();
      await reviveSurvivor(this.drill.cluster);
      await victimsAreDown;
      return comeback.begin();
    });
  }

  /** Returns whether both joined. */
  async awaitReplacements(): Promise<boolean> {
    const joined = await this.comeback.awaitJoin();
    await this.subjects.anySurvived();
    return joined;
  }

  /** Returns whether etcd has its three members. */
  regrowEtcd(): Promise<boolean> {
    return this.recordingExpiry(this.procedure.regrow(this.drill.cluster));
  }

  async settle(): Promise<void> {
    const { cluster } = this.drill;
    if (this.replacesMachines) await evictStranded(cluster, outageOf(cluster.journal).victims);
    await this.recordingExpiry(this.procedure.finish?.(cluster) ?? Promise.resolve());
  }

  /** Sees whether each node starts a pod, routes to a Service, and has stopped the pod of `plantProbes`. */
  async tryNodes(): Promise<void> {
    if (!this.behaviour) throw new Error("Outage: plantProbes() must come before this step");
    const failed = await this.behaviour.observe();
    const total = this.behaviour.record.probes?.length ?? 0;
    this.drill.note(`${total - failed.length} of ${total} probes were acted on`);
  }

  /**
   * A watcher that is still backing off is not in the audit log, and "no stale watch" would then mean little.
   * The pinned ones are known, and are waited for. Any other is given client-go's longest back-off.
   */
  async awaitWatchers(): Promise<void> {
    const { cluster, evidence } = this.drill;
    if (this.subjects.pins.length === 0)
      return letTimePass(cluster, this.restoredAtMs + cluster.deadlines.watchersReturn - Date.now());
    await Promise.all(this.subjects.pins.map((pin) => pin.awaitReturn(evidence.observed)));
    await this.subjects.anySurvived();
  }

  private recordingExpiry(waiting: Promise<void>): Promise<boolean> {
    const { cluster, evidence } = this.drill;
    return inTime(cluster, waiting, (message) => (evidence.observed.expiredWaits = [message]));
  }

  /** What a pass is worth. */
  exposure(): Exposure {
    const createdInGap = this.openedGap?.hasWriteInside ?? false;
    return exposureOf(this.drill, this.subjects, this.effect, touchedWords(this.drill.cluster, this.reach.unwatched), {
      ...this.facts,
      createdInGap,
      noNewMachine: !this.replacesMachines,
    });
  }
}
