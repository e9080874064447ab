import { setMaxListeners } from "node:events";
import { requireNothingUnfinished } from "../engine/journal-files.js";
import { conclude } from "../engine/outcome.js";
import { chooseTopFolder } from "../engine/run-folder.js";
import { concludeExploration } from "../explore/conclude.js";
import { Explorer } from "../explore/explorer.js";
import { readExploreOptions, type ExploreOptions } from "../explore/options.js";
import { readExploreReplay, requireStepsOf } from "../explore/replay.js";
import { ExploreProgress } from "../report/explore-progress.js";
import { InterimReports } from "../report/interim.js";
import type { Result } from "../report/result.js";
import { renderPlans } from "../report/terminal-exploration.js";
import { removeVerdict, writeReports } from "../report/write.js";
import { formatDuration } from "../support/duration.js";
import { DeadlineError } from "../support/errors.js";
import type { Command, Invocation } from "./command.js";
import { finish } from "./finish.js";
import { bootLab } from "./fresh-lab.js";

export const explore: Command = async (invocation) => {
  const { settings, output } = invocation;
  const startedAt = new Date().toISOString();
  const folder = chooseTopFolder(settings);
  if (settings.switch("dry-run")) {
    await exploreAll(invocation, folder, startedAt);
    return 0;
  }
  requireNothingUnfinished(folder);
  const result = await exploreAll(invocation, folder, startedAt).catch((error: unknown) =>
    conclude({ startedAt, runs: [], planned: 0, error }),
  );
  return finish(result, folder, output);
};

/** A dry run prints the plans, and throws whatever stops it. */
async function exploreAll(
  { settings, output, signal }: Invocation,
  topFolder: string,
  startedAt: string,
): Promise<Result> {
  const isDry = settings.switch("dry-run");
  const replay = settings.has("replay") ? readExploreReplay(settings) : undefined;
  const options = await readExploreOptions(replay?.settings ?? settings);
  if (replay) requireStepsOf(replay.plans, options.workload);
  if (!isDry) removeVerdict(topFolder);

  const stop = stopSignal(options, signal);
  const recorder = output.recorder();
  const progress = new ExploreProgress(output.progress, options.jobs);
  const reports = new InterimReports(() => writeReports(concludeExploration(explorer, options, startedAt), topFolder));
  const explorer: Explorer = new Explorer(options, {
    recorder,
    topFolder,
    signal: stop,
    boot: (name) => bootLab(name, options.lab, recorder, stop),
    async onEnded({ title }, run) {
      progress.ended(title, run, explorer.share.length);
      if (run) await reports.after(run);
    },
  });
  try {
    await explorer.plan(replay?.plans);
    if (isDry) {
      const { share, plans, exploration } = explorer;
      if (exploration) output.text(`\n${renderPlans(share, plans.length, exploration, output.style)}`);
      const runs = share.map(({ plan, ...planned }) => ({
        suite: "explore",
        ...planned,
        plan: { ...plan, seed: options.seed },
      }));
      output.document({
        formatVersion: 1,
        dryRun: true,
        plannedRuns: plans.length,
        shard: options.shard,
        runs,
        exploration,
      });
    } else await explorer.runPlans(() => progress.begin(explorer.share.length));
    return concludeExploration(explorer, options, startedAt);
  } catch (error) {
    const cause = explorer.redacted(stop.aborted ? stop.reason : error);
    if (isDry) throw cause;
    return concludeExploration(explorer, options, startedAt, cause);
  } finally {
    await explorer.stop();
  }
}

function stopSignal({ timeoutMs, jobs }: ExploreOptions, interrupt: AbortSignal): AbortSignal {
  const stop = new AbortController();
  setMaxListeners(4 * jobs + 10, stop.signal);
  if (interrupt.aborted) stop.abort(interrupt.reason);
  interrupt.addEventListener("abort", () => stop.abort(interrupt.reason));
  if (timeoutMs === undefined) return stop.signal;
  const remedy = "Raise it, or spread the plans with --jobs or --shard. The likeliest plans run first.";
  const late = new DeadlineError(`--timeout ${formatDuration(timeoutMs)} ended the exploration`, remedy);
  setTimeout(() => stop.abort(late), timeoutMs).unref();
  return stop.signal;
}
