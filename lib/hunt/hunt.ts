import { conclude } from "../engine/outcome.js";
import type { HuntRecord } from "../report/hunt-result.js";
import { InterimReports } from "../report/interim.js";
import type { Result, RunResult, Target } from "../report/result.js";
import { commonTarget } from "./common-target.js";
import { fingerprintOf, type Digests } from "./fingerprint.js";
import { Search } from "./minimize.js";
import { planRuns, shareOf, subjectsOf, type PlannedRun } from "./plan.js";
import { Runner, type RunnerOptions } from "./runner.js";
import { statisticsOf } from "./statistics.js";
import type { Work } from "./work.js";

const MINIMIZE_REPEATS = 2;
export interface Surroundings extends Pick<RunnerOptions, "runOne" | "signal" | "onSkipped"> {
  startedAt: string;
  digests: Digests;
  onEnded: (planned: PlannedRun, run: RunResult, left: number) => void;
  note: (text: string) => void;
  /** Saves the result so far, for the case that this process is killed. Calls never overlap. */
  save: (result: Result) => Promise<unknown>;
}

/** All the runs of one command, from their plan to its result. */
export class Hunt {
  /** This command's share of the planned runs. A search plans its own as it goes. */
  readonly planned: PlannedRun[] = [];
  private readonly record: HuntRecord | undefined;
  private readonly search: Search | undefined;
  private readonly runner: Runner;
  private readonly reports = new InterimReports(() => this.surroundings.save(this.result()));
  /** Even a suite that was skipped has met the target. */
  private firstTarget: Target | undefined;

  constructor(
    private readonly work: Work,
    private readonly surroundings: Surroundings,
  ) {
    const { configs, options, optional } = work;
    const { runOne, signal, onSkipped, note, digests } = surroundings;
    this.runner = new Runner({
      jobs: options.jobs,
      optional,
      signal,
      onSkipped,
      runOne: async (planned) => {
        const run = await runOne(planned);
        this.firstTarget ??= run.target;
        return run;
      },
      onEnded: (planned, run, left) => this.ended(planned, run, left),
    });
    if (options.minimize) {
      const repeats = options.repeat ?? MINIMIZE_REPEATS;
      this.search = new Search({ runner: this.runner, repeats, expect: configs[0]?.expect, note });
      return;
    }
    const { cells, runs } = planRuns(configs, options);
    this.planned = options.shard ? shareOf(runs, options.shard) : runs;
    this.record = {
      seed: runs[0]?.plan.seed ?? 0,
      repeat: runs.at(-1)?.repeat ?? 0,
      untilFailure: options.untilFailure,
      plannedRuns: runs.length,
      cells,
      fingerprint: fingerprintOf(runs, options.untilFailure, digests),
    };
  }

  /** Whatever stops the hunt is in its result, beside the runs that took place. */
  async run(): Promise<Result> {
    const { configs, options } = this.work;
    try {
      // So that `merge` can say which shard it was that died in its first run.
      if (options.shard && this.planned.length > 0) await this.surroundings.save(this.result());
      // To a search a pass is an answer, whether or not it was exposed.
      if (this.search) await this.search.run(subjectsOf(configs.map((one) => ({ ...one, requireExposure: false }))));
      else await this.runner.run(this.planned, ({ verdict }) => options.untilFailure && verdict === "fail");
      return this.result({ finished: true });
    } catch (error) {
      return this.result({ error });
    }
  }

  private async ended(planned: PlannedRun, run: RunResult, left: number): Promise<void> {
    this.surroundings.onEnded(planned, run, left);
    if (left > 0 || this.search) await this.reports.after(run);
  }

  private result({ finished, error }: { finished?: true; error?: unknown } = {}): Result {
    const { configs, options } = this.work;
    const { runs, skipped, notRun } = this.runner;
    const owed = this.planned.filter((planned) => !this.runner.isSkipped(planned)).length;
    const result = conclude({
      startedAt: this.surroundings.startedAt,
      target: commonTarget(runs) ?? this.firstTarget,
      runs,
      skipped: skipped.length > 0 ? skipped : undefined,
      planned: this.search ? runs.length + (finished ? 0 : 1) : owed,
      expect: configs[0]?.expect,
      seeksOneFailure: options.untilFailure || options.minimize,
      isShard: options.shard !== undefined,
      error,
    });
    if (!this.record) return { ...result, minimized: this.search?.result };
    return {
      ...result,
      notRun: notRun.length > 0 ? notRun : undefined,
      hunt: { ...this.record, shard: options.shard && { ...options.shard, runs: owed } },
      statistics: statisticsOf(this.record.cells, result),
    };
  }
}
