import { DEADLINES } from "../config/deadlines.js";
import { suiteNameOf } from "../config/suites.js";
import type { NotRun } from "../report/hunt-result.js";
import type { Result, RunResult } from "../report/result.js";
import { titleOf } from "../report/wording.js";
import { groupBy } from "../support/group-by.js";
import { abridger } from "./abridge.js";
import { began, Obstacles } from "./obstacles.js";
import type { PlannedRun } from "./plan.js";

export type RunOne = (planned: PlannedRun) => Promise<RunResult>;

export interface RunnerOptions {
  runOne: RunOne;
  jobs: number;
  signal: AbortSignal;
  /** The suites that are skipped, not refused, where the cluster lacks their parts. */
  optional: readonly string[];
  /** `left` counts the runs of this batch that are under way or waiting. */
  onEnded: (planned: PlannedRun, run: RunResult, left: number) => Promise<void> | void;
  onSkipped: (planned: PlannedRun, reason: string) => void;
}

/** Does planned runs, a few at a time, and keeps what came of them. */
export class Runner {
  readonly skipped: NonNullable<Result["skipped"]> = [];
  readonly notRun: NotRun[] = [];
  private readonly ended: RunResult[] = [];
  private readonly obstacles = new Obstacles();
  private readonly abridge = abridger();
  private lastRunBegan = false;

  constructor(private readonly options: RunnerOptions) {}

  /** In planned order, whatever order they ended in. */
  get runs(): RunResult[] {
    return this.ended.toSorted((a, b) => (a.number ?? 0) - (b.number ?? 0));
  }

  /** Why no more runs can start. */
  get halt(): string | undefined {
    return this.obstacles.halt;
  }

  isSkipped({ config }: PlannedRun): boolean {
    return this.skipped.some(({ suite }) => suite === suiteNameOf(config));
  }

  /** Starts no more runs once `isEnough` holds for one. Even when it throws, none is left under way. */
  async run(batch: PlannedRun[], isEnough: (run: RunResult) => boolean = () => false): Promise<void> {
    const { runOne, jobs, signal, onEnded } = this.options;
    let waiting = this.withoutBarred(batch);
    let underWay = 0;

    const work = async (): Promise<void> => {
      for (let planned; !signal.aborted && (planned = waiting.shift());) {
        underWay++;
        const outcome = await runOne(this.withTimeToSettle(planned)).finally(() => underWay--);
        const run = this.record(planned, outcome);
        if (run && isEnough(run)) waiting = [];
        if (!run || !began(run) || this.halt) waiting = this.withoutBarred(waiting);
        if (run) await onEnded(planned, run, signal.aborted ? 0 : waiting.length + underWay);
      }
    };
    const workers = Array.from({ length: jobs }, () => work().finally(() => (waiting = [])));
    await Promise.allSettled(workers);
    await Promise.all(workers);
    signal.throwIfAborted();
  }

  /** Undefined for a run that shows its suite to be one to skip. */
  private record(planned: PlannedRun, outcome: RunResult): RunResult | undefined {
    const { number, cell, repeat, config } = planned;
    const suite = suiteNameOf(config);
    this.lastRunBegan = began(outcome);
    const hasRunBefore = (): boolean => this.ended.some((run) => run.suite === suite);
    if (outcome.error?.unmet && this.options.optional.includes(suite) && !hasRunBefore()) {
      if (!this.isSkipped(planned)) this.skipped.push({ suite, reason: outcome.error.message });
      this.options.onSkipped(planned, outcome.error.message);
      return undefined;
    }
    const run = { ...outcome, number, cell, repeat };
    this.obstacles.learn(planned, run);
    this.ended.push(this.abridge(run));
    return run;
  }

  /** Whatever is taken out is listed, under `skipped` or `notRun`. */
  private withoutBarred(runs: PlannedRun[]): PlannedRun[] {
    const wanted = runs.filter((planned) => !this.isSkipped(planned));
    if (this.halt !== undefined) {
      if (wanted.length > 0) this.notRun.push({ runs: wanted.length, reason: this.halt });
      return [];
    }
    const byBar = groupBy(wanted, (planned) => this.obstacles.barTo(planned));
    for (const [reason, barred] of byBar) {
      if (reason === undefined) continue;
      for (const [title, ofCell] of groupBy(barred, ({ config, plan }) =>
        titleOf({ suite: suiteNameOf(config), plan }),
      )) {
        this.notRun.push({ title, runs: ofCell.length, reason });
      }
    }
    return byBar.get(undefined) ?? [];
  }

  /** A cluster that has just been through a drill may still be settling. That wait is not taken out of `--timeout`. */
  private withTimeToSettle(planned: PlannedRun): PlannedRun {
    const { config } = planned;
    if (config.target === "lab" || !this.lastRunBegan || config.settleMs > 0) return planned;
    const settleMs = DEADLINES[config.deadlines].operators;
    // A longer one would overflow its timer.
    const timeoutMs = config.timeoutMs && Math.min(config.timeoutMs + settleMs, 2 ** 31 - 1);
    return { ...planned, config: { ...config, settleMs, timeoutMs } };
  }
}
