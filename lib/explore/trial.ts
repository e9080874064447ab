// One run of the workload on a lab that was reset. A perturbation drives it step by step.
import type { Interval } from "../checks/types.js";
import type { KubeObject } from "../objects/types.js";
import { formatDuration, minutes, seconds } from "../support/duration.js";
import { NoVerdictError } from "../support/errors.js";
import { sleep } from "../support/wait.js";
import type { ExploreCheck } from "./checks.js";
import type { Difference } from "./compare/difference.js";
import { titleOf } from "./compare/naming.js";
import type { Reference } from "./compare/reference.js";
import { IdleClock } from "./idle-clock.js";
import type { ExploredLab } from "./lab.js";
import { checkDifferences } from "./own-checks.js";
import { Presence } from "./presence.js";
import type { Recording, StepRecord } from "./recording.js";
import { subjectOf } from "./store.js";
import { applyStep, type WorkloadStep } from "./workload.js";

export interface Setting {
  lab: ExploredLab;
  workload: WorkloadStep[];
  reference: Reference;
  checks: ExploreCheck[];
  settleMs: number;
  /** For the repeat of an alarm, which waits twice as long. */
  isExtraPatient?: boolean;
}

/** When a wait ends. By default that is once the controller is back and has been idle for a moment. */
export interface Goal {
  /** What is still wrong. It is asked again after each change. */
  lacks?: () => Difference[];
  /** Something that is yet to happen, for which the wait is as patient as for a wrong state. */
  awaits?: () => boolean;
  quietMs?: () => number;
  /** It ends without complaint when the controller has been back for this long, and is still changing things. */
  atMostMs?: number;
}

/** Ends a trial at the first step after which it is unlike the undisturbed runs. */
export class Diverged extends Error {
  constructor(
    readonly step: number,
    readonly differences: Difference[],
  ) {
    super(differences[0]?.clause);
  }
}

const POLL_MS = { brief: 15, long: 100 };
const BRIEF_MS = 40;
/** client-go looks every 100 ms whether its caches have synced, and only then starts its workers. */
const WARM_UP_MS = 200;
/** Above the 15 s of a leader's lease, and client-go's back-off after a short outage. */
const AWAY_MS = seconds(20);
const CRASH_LOOP_EXITS = 4;
/** In five seconds. */
const LOOP_REQUESTS = 50;
export const CONTROLLER = "the controller";

export class Trial {
  readonly recording: Recording;
  /** The step that has begun. */
  step = -1;
  /** What the perturbation did, as the first half of a story. It is set only once that is seen to have happened. */
  proof: string | undefined;
  readonly faults: Interval[] = [];
  readonly presence: Presence;
  /** Objects that come only of a state which this run may never have seen. */
  mayLack = new Set<string>();
  mayExit = false;
  /** The objects of the changes that a restore took out of the history. The log may still quote them. */
  rolledBack: KubeObject[] = [];
  private exits: number[] = [];
  private clock: IdleClock;
  private seenChanges = 0;
  private seenRequests = 0;
  private begun = { atMs: 0, firstChange: 0, delivered: new Map<string, number>() };
  private seenWatches = 0;

  private constructor(readonly setting: Setting) {
    const { installed, store, proxy } = setting.lab;
    this.recording = { installed, changes: store.changes, requests: proxy.requests, steps: [], inPlace: [] };
    this.clock = new IdleClock(setting.reference.scope, false);
    this.presence = new Presence(proxy);
  }

  static async on(setting: Setting): Promise<Trial> {
    await setting.lab.reset();
    return new Trial(setting);
  }

  /** How long the controller must be idle before a state counts as final. */
  get patienceMs(): number {
    const { settleMs, reference, isExtraPatient } = this.setting;
    const ownMs = reference.runs.length === 0 ? Math.max(this.clock.longestSleepMs, this.clock.longestPauseMs) : 0;
    return Math.max(settleMs, 1.5 * Math.max(reference.longestSleepMs, ownMs)) * (isExtraPatient ? 2 : 1);
  }

  /** Step 0 starts the controller, and each later one applies a file. */
  async begin(step: number): Promise<void> {
    const { lab, workload, reference } = this.setting;
    this.step = step;

    this.seenChanges = lab.store.changes.length;
    this.begun = { atMs: Date.now(), firstChange: this.seenChanges, delivered: new Map(lab.proxy.delivered) };
    this.clock = new IdleClock(reference.scope, reference.runs.length === 0);
    const file = workload[step - 1];
    await (file ? applyStep(lab, file) : this.startController());
  }

  /** Waits for the state of the undisturbed runs, and throws if it does not come or the way there was another. */
  async converge(awaits?: () => boolean): Promise<void> {
    const differences = await this.settle({ ...this.referenceGoal(), awaits });
    const { history } = this.setting.reference.compare(this.recording, this.step);
    await this.end();
    if (differences.length + history.length > 0) throw new Diverged(this.step, [...differences, ...history]);
  }

  /** Plays the steps that have not begun, up to and with this one. */
  async playThrough(last: number): Promise<void> {
    while (this.step < last) {
      await this.begin(this.step + 1);
      await this.converge();
    }
  }

  referenceGoal(): Goal {
    const { reference, lab } = this.setting;
    const hasDoneAll = (): boolean =>
      reference.ofController(lab.store.changes.slice(this.begun.firstChange)).length >=
      reference.fewestChanges(this.step);
    const state = (): Difference[] => reference.compare(this.recording, this.step).state;
    const isExcused = ({ type, subject }: Difference): boolean =>
      type === "missing" &&
      this.mayLack.has(subject) &&
      !lab.store.changes.some((change) => reference.naming.aliasOf(subjectOf(change)) === subject);
    const pauseMs = 1.2 * reference.most("longestPauseMs", this.step);
    return {
      lacks: () => [...state().filter((one) => !isExcused(one)), ...this.brokenChecks()],
      // The right state may come early and by chance, as before the first pod of a rolling restart.
      quietMs: () =>
        this.mayLack.size > 0 && state().some(isExcused) ? pauseMs + WARM_UP_MS : hasDoneAll() ? 0 : pauseMs,
    };
  }

  brokenChecks(): Difference[] {
    const { checks, lab, workload } = this.setting;
    return checkDifferences(checks, lab.store, workload[this.step - 1]?.name);
  }

  /** Lets the controller do what it will with a wrong view of the cluster. It may never settle on one. */
  async letAct(): Promise<void> {
    const { reference } = this.setting;
    this.allowReaction();
    const pauseMs = reference.most("longestPauseMs", this.step);
    await this.settle({ quietMs: () => 1.2 * pauseMs, atMostMs: seconds(2) + 2 * pauseMs });
  }

  /** What happens next counts as part of the step that has just ended. */
  reopenStep(): void {
    this.recording.steps.pop();
  }

  /** After a restore, which took the later steps and their changes out of the history. */
  rewindTo(step: number): void {
    this.step = step;
    this.recording.steps.length = step + 1;
    this.seenChanges = this.recording.changes.length;
    this.recording.inPlace = this.recording.inPlace.filter((index) => index <= this.seenChanges);
  }

  async end({ isSettled = true } = {}): Promise<void> {
    const { store, proxy } = this.setting.lab;
    const { atMs, firstChange, delivered } = this.begun;
    const record: StepRecord = {
      startedAtMs: atMs,
      durationMs: Date.now() - atMs,
      firstChange,
      endChange: store.changes.length,
      revision: store.revision,
      delivered: [...proxy.delivered].flatMap(([resource, count]) =>
        count === delivered.get(resource) ? [] : resource,
      ),
      watched: this.presence.watched,
      reactionMs: this.clock.reactionMs ?? 0,
      longestPauseMs: this.clock.longestPauseMs,
    };
    this.recording.steps[this.step] = record;
    if (isSettled) this.recording.inPlace.push(record.endChange);
    const { reference } = this.setting;
    for (const field of this.clock.heartbeats) reference.scope.restless.add(field);
    if (reference.runs.length < 2)
      reference.longestSleepMs = Math.max(
        reference.longestSleepMs,
        this.clock.longestSleepMs,
        this.clock.longestPauseMs,
      );
    if (this.step === 0) await this.setting.lab.keepDefinitions();
  }

  async restartController(): Promise<void> {
    this.presence.leave();
    await this.setting.lab.killController();
    await this.startController();
    this.allowReaction(WARM_UP_MS);
  }

  private async startController(): Promise<void> {
    this.expectStart();
    await this.setting.lab.order("start");
  }

  private expectStart(): void {
    this.presence.awaitStart(this.setting.reference.always("watched", 0));
    this.clock.quietMs = 0;
    this.seenWatches = 0;
  }

  /** No idle time counts until the controller watches these again. */
  expectBack(watches: string[]): void {
    this.presence.awaitWatches(watches);
    this.clock.quietMs = 0;
    this.allowReaction();
  }

  /** Gives the controller twice the time that it ever took to react, and more. */
  allowReaction(moreMs = 0): void {
    this.clock.owe(2 * this.setting.reference.most("reactionMs") + BRIEF_MS + moreMs);
  }

  /** Puts something on the timeline. */
  mark(state: string, fromMs = Date.now()): void {
    const [from, to] = [fromMs, Date.now()].map((ms) => new Date(ms).toISOString()) as [string, string];
    this.faults.push({ kind: "fault", subject: "perturbation", state, level: "Error", from, to });
  }

  /** Returns what is wrong when the wait ends: nothing, if the goal was reached. */
  async settle({ lacks = () => [], awaits, quietMs, atMostMs }: Goal): Promise<Difference[]> {
    const { lab, reference } = this.setting;
    const { patienceMs, presence } = this;
    const limitMs =
      reference.runs.length === 0
        ? minutes(2) + 10 * patienceMs
        : seconds(30) + 4 * patienceMs + 2 * reference.most("durationMs", this.step);
    const startedAtMs = Date.now();
    let judged: { changes: number; differences: Difference[] } | undefined;
    const judge = (): Difference[] => {
      const changes = lab.store.changes.length;
      if (judged?.changes !== changes) judged = { changes, differences: lacks() };
      return [...this.exitDifferences(), ...judged.differences];
    };
    for (let pollMs = POLL_MS.brief, awayMs = 0, backAtMs = startedAtMs; ;) {
      await sleep(pollMs, lab.signal);
      const isIdle = await this.look();
      if (presence.isAway && isIdle && (awayMs += pollMs) > Math.max(AWAY_MS, 2 * patienceMs)) presence.giveUp();
      if (isIdle && !presence.isAway) this.clock.tick(pollMs);
      const { quietMs: quiet, owedMs } = this.clock;
      pollMs = quiet + awayMs > 20 * POLL_MS.brief ? POLL_MS.long : POLL_MS.brief;

      if (presence.isAway) backAtMs = Date.now();
      if (
        Date.now() - backAtMs > (atMostMs ?? Infinity) &&
        Date.now() - (this.clock.lastChange?.atMs ?? 0) < seconds(1)
      )
        return [];
      if (this.exits.length >= CRASH_LOOP_EXITS) return judge();
      if (Date.now() - startedAtMs > limitMs) return [...judge(), this.restlessness(limitMs)];
      if (!isIdle || presence.isAway || owedMs > 0 || quiet < Math.max(BRIEF_MS, quietMs?.() ?? 0)) continue;
      const isReached = !awaits?.() && judge().every(({ type }) => type === "exit");
      if (!isReached && quiet < this.patienceMs) continue;
      await lab.store.catchUp();
      if (this.seenChanges === lab.store.changes.length) return judge();
    }
  }

  /** Takes in what has happened, and says whether nothing is under way. */
  private async look(): Promise<boolean> {
    const { lab } = this.setting;
    const { busy, exits } = await lab.order("pulse");
    const hasExited = exits.length > this.exits.length;
    this.exits = exits;
    if (hasExited) {
      this.mark(`it exited with code ${exits.at(-1)}`);
      this.expectStart();
      this.allowReaction(WARM_UP_MS);
    }
    // A write in flight has yet to be put down to the controller.
    if (lab.proxy.inFlight > 0 || lab.proxy.isShut) return false;
    for (const change of lab.store.changes.slice(this.seenChanges)) this.clock.see(change);
    this.seenChanges = lab.store.changes.length;
    const { requests } = this.recording;
    if (requests.slice(this.seenRequests).some(({ resource }) => !resource.startsWith("leases."))) this.clock.hear();
    this.seenRequests = requests.length;
    this.presence.look();
    // controller-runtime starts an informer at the first read of each kind, and sleeps until it has synced.
    const watches = this.presence.watched.length;
    if (watches > this.seenWatches && this.presence.startsMs.length > 1) this.allowReaction(WARM_UP_MS);
    this.seenWatches = Math.max(this.seenWatches, watches);
    return !busy;
  }

  private exitDifferences(): Difference[] {
    const { length } = this.exits;
    if (length === 0 || (this.mayExit && length < CRASH_LOOP_EXITS)) return [];
    const clause = `it ${length === 1 ? "exited" : `exited ${length} times, last`} with code ${this.exits.at(-1)}`;
    return [{ type: "exit", subject: CONTROLLER, clause, diff: [`+ ${clause}`] }];
  }

  private restlessness(limitMs: number): Difference {
    const { lastChange } = this.clock;
    const isChanging = lastChange !== undefined && Date.now() - lastChange.atMs < this.patienceMs;
    const isCalling =
      this.recording.requests.filter(({ atMs }) => atMs > Date.now() - seconds(5)).length >= LOOP_REQUESTS;
    if (!isChanging && !isCalling) {
      throw new NoVerdictError(
        `the lab was never idle for long enough in ${formatDuration(limitMs)}, so nothing could be judged`,
        "Give it more of the machine, or lower --jobs. If the machine is idle, the controller spins.",
      );
    }
    const what = isChanging ? `${titleOf(subjectOf(lastChange))} kept changing` : "it kept calling the API server";
    const clause = `it did not settle in ${formatDuration(limitMs)}: ${what}`;
    return { type: "restless", subject: CONTROLLER, clause, diff: [`+ ${clause}`] };
  }
}
