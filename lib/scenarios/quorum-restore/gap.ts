import { outageOf, touchedIn } from "../../cluster/outage.js";
import { MAX_REWIND, type OutagePlan, type TouchKind } from "../../cluster/outage-plan.js";
import { effectOf } from "../../cluster/scripts.js";
import type { Deadlines } from "../../config/deadlines.js";
import { currentRevision } from "../../engine/api.js";
import type { Cluster } from "../../engine/cluster.js";
import { perform } from "../../engine/operation.js";
import { pathOfRef } from "../../engine/resources.js";
import { at, paths } from "../../objects/paths.js";
import { isIssued, nameOf, revisionOf } from "../../objects/read.js";
import type { Csr } from "../../objects/types.js";
import { replacesMachines } from "../../providers/index.js";
import { NoVerdictError } from "../../support/errors.js";
import { advanceTo, filler, touch } from "./revisions.js";

/** Writes that may have landed between the last look at the revision and the end of quorum, beyond the usual rate. */
const CEILING_MARGIN = 50;

/** What a restart of a worker's kubelet and of its network pod writes, all of it inside the gap. */
const REVISIONS_PER_WORKER = 50;
/** A touch, and what controllers write in answer to it. */
const REVISIONS_PER_TOUCH = 10;

/** The revisions that a cluster with this idle write rate uses up before its new Machines exist. */
export function autoRewind(
  writesPerSecond: number,
  { gapHorizon, churn, leastRewind }: Pick<Deadlines, "gapHorizon" | "churn" | "leastRewind">,
): number {
  return Math.min(Math.max(Math.ceil((writesPerSecond * churn * gapHorizon) / 1000), leastRewind), MAX_REWIND);
}

/** Writes until every watch that outlived an unbumped restore gets events again. It needs only the journal. */
export async function closeGap(cluster: Cluster): Promise<void> {
  const { plan, scripts, gapEnd } = outageOf(cluster.journal);
  if (effectOf(plan.restore, scripts) !== "unbumped") return;
  // The first release recorded only how far it had filled the gap.
  const filled = cluster.journal.entriesOf(filler)[0]?.args.revision ?? 0;
  const end = gapEnd ?? Number(filled) + 10 * CEILING_MARGIN;
  if ((await currentRevision(cluster.kube)) <= end) await advanceTo(cluster, end + 1);
}

/**
 * The revisions between the backup and the kill. After an unbumped restore the store passes through them again, and a
 * watcher misses what is written until the store is past the last revision that it saw.
 */
export class RevisionGap {
  /** The revisions that watches under test have seen by the drill's own writes. */
  readonly seen: number[] = [];
  /** No watch has seen a revision above this. */
  private ceiling = 0;
  /** Off for a restore that moves the revision forwards: there is then no gap to pass through. */
  private reopened = false;
  private released = false;
  /** Something was written where a stale watch misses it. */
  hasWriteInside = false;

  constructor(
    private readonly cluster: Cluster,
    private readonly writesPerSecond: number,
  ) {}

  private get plan(): OutagePlan {
    return outageOf(this.cluster.journal).plan;
  }

  /** A touched watch misses every write at or below this. */
  private get floor(): number {
    return Math.min(...this.seen);
  }

  private get headroom(): number {
    const { deadlines, journal } = this.cluster;
    const { workers = [], touches = [] } = outageOf(journal);
    const extra = REVISIONS_PER_WORKER * workers.length + REVISIONS_PER_TOUCH * touches.length;
    const leastRewind = replacesMachines(this.plan) ? deadlines.leastRewind : deadlines.leastShortRewind;
    return Math.min(autoRewind(this.writesPerSecond, { ...deadlines, leastRewind }) + extra, MAX_REWIND);
  }

  /** With `--rewind 0` no gap was asked for, so no write has a side to be on. */
  private get enforced(): boolean {
    return this.reopened && !this.released && this.plan.rewind !== 0 && !this.cluster.dryRun;
  }

  touches(...kinds: TouchKind[]): boolean {
    return !this.released && kinds.some((kind) => touchedIn(outageOf(this.cluster.journal)).includes(kind));
  }

  async fill(backupRevision: number): Promise<number> {
    const size = this.plan.rewind === "auto" ? this.headroom : this.plan.rewind;
    if (size > 0) await advanceTo(this.cluster, (this.ceiling = (await currentRevision(this.cluster.kube)) + size));
    return (await currentRevision(this.cluster.kube)) - backupRevision;
  }

  /** A watch goes stale only if it saw an event inside the gap, so this sends one for each chosen kind. */
  async touchKinds(): Promise<void> {
    for (const { revision } of await this.touchObjects(this.cluster.journal.data.runId, true)) this.noteSeen(revision);
  }

  /** A watch under test has had an event at this revision. */
  noteSeen(revision: number): void {
    this.seen.push(revision);
  }

  /** After the restore, for what the drill has no write of its own: Machines and Nodes too, where it replaces none. */
  async touchAgain(withKinds: boolean): Promise<void> {
    const written = await this.touchObjects(`${this.cluster.journal.data.runId}-restored`, withKinds);
    for (const { path, revision } of written) this.expectInside(`${path} was touched`, revision);
  }

  private async touchObjects(mark: string, withKinds: boolean): Promise<{ path: string; revision: number }[]> {
    const outage = outageOf(this.cluster.journal);
    const { machineName, name } = outage.survivor;
    const ofSurvivor = new Map([
      ["machines", at(paths.machines, machineName)],
      ["nodes", at(paths.nodes, name)],
    ]);
    const ofKinds = withKinds ? touchedIn(outage).flatMap((kind) => ofSurvivor.get(kind) ?? []) : [];
    const { touches = [] } = outage;
    const written = [];
    for (const path of [...ofKinds, ...touches.map(pathOfRef)]) {
      const object = await perform(this.cluster, touch, { path, runId: mark });
      if (object) written.push({ path, revision: revisionOf(object) });
      else if (touches.some((one) => !one.word && pathOfRef(one) === path)) this.forget(path);
      else throw new NoVerdictError(`${path} is gone`, "Give --touch an object that stays, by its name.");
    }
    return written;
  }

  private forget(path: string): void {
    const { journal } = this.cluster;
    journal.update({ touches: outageOf(journal).touches?.filter((one) => pathOfRef(one) !== path) });
  }

  /** `killMs` is the time from the reading of `beforeKill` until quorum was proved lost. */
  seal(beforeKill: number, killMs: number): void {
    this.noteSeen(beforeKill);
    // A dry run has filled nothing.
    const reached = this.cluster.dryRun ? Math.max(this.ceiling, beforeKill) : beforeKill;
    this.ceiling = reached + Math.ceil((2 * this.writesPerSecond * killMs) / 1000) + CEILING_MARGIN;
    this.cluster.journal.update({ gapEnd: this.ceiling });
  }

  reopen(): void {
    this.reopened = true;
  }

  /** No watch under test has outlived the restore, so no write has to stay inside the gap. */
  release(): void {
    this.released = true;
  }

  /** Bookmarks make every watch stale within a minute, so what was not chosen must be written past the gap. */
  async close(): Promise<void> {
    if (this.reopened) await closeGap(this.cluster);
  }

  /** Whether a write fell inside the gap. If it was meant to and did not, the drill did not happen. */
  expectInside(what: string, revision: number): boolean {
    const inside = this.reopened && revision <= this.floor;
    this.hasWriteInside ||= inside;
    if (inside || !this.enforced) return inside;
    throw new NoVerdictError(
      `the rewind was too small: ${what} at revision ${revision}, past the gap, which ends at ${this.floor}`,
      `Give --rewind ${Math.min(2 * (this.plan.rewind === "auto" ? this.headroom : Math.max(Number(this.plan.rewind), this.headroom)), MAX_REWIND)}.`,
    );
  }

  /**
   * A host may boot before the gap is closed, and any approver could miss its CSR. Such a CSR is written once more, so
   * that every watch gets it. Call this after `close`: a CSR that it does not find then comes past the gap by itself.
   */
  async moveCsrsOutside(csrs: Csr[]): Promise<string[]> {
    const early = csrs.filter((csr) => this.reopened && !isIssued(csr) && revisionOf(csr) <= this.ceiling);
    const { runId } = this.cluster.journal.data;
    for (const csr of early) await perform(this.cluster, touch, { path: at(paths.csrs, nameOf(csr)), runId });
    return early.map(nameOf);
  }
}
