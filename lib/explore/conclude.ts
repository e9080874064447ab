// The result of an exploration, and of its merged shards.
import { join } from "node:path";
import { PERTURBATIONS } from "../config/perturbations.js";
import { conclude, EXIT, failureOf } from "../engine/outcome.js";
import { mergeShards, type Shards } from "../hunt/merge.js";
import { EXPLORE, findingsOf, type Exploration } from "../report/exploration.js";
import type { Result, RunResult } from "../report/result.js";
import { count } from "../report/wording.js";
import { messageOf, NoVerdictError } from "../support/errors.js";
import { groupBy } from "../support/group-by.js";
import type { Explorer } from "./explorer.js";
import type { ExploreOptions } from "./options.js";
import { replayCommand } from "./run-result.js";

const CELLS = PERTURBATIONS.map((title) => ({ suite: EXPLORE, title, values: {} }));

export function concludeExploration(
  explorer: Explorer,
  options: ExploreOptions,
  startedAt: string,
  stoppedBy?: unknown,
): Result {
  const { exploration, target, share, plans } = explorer;
  const { seed, shard, fingerprint } = options;
  const runs = explorer.runs.toSorted((a, b) => (a.number ?? 0) - (b.number ?? 0));
  const hasNothing = exploration && share.length === 0 && !(shard && plans.length > 0);
  const error =
    stoppedBy ??
    (hasNothing ? nothingApplies(exploration) : exploration && !shard ? unproved(exploration, runs) : undefined);
  const result = conclude({ startedAt, target, runs, planned: share.length, isShard: shard !== undefined, error });
  if (!exploration) return result;

  const left = share.filter(({ number }) => !runs.some((run) => run.number === number));
  const notRun = [...groupBy(left, ({ plan }) => plan.perturbation)].map(([title, { length }]) => ({
    title,
    runs: length,
    reason: error === undefined ? "the exploration had not ended" : (messageOf(error).split("\n")[0] ?? ""),
  }));
  const hunt = { seed, repeat: 1, untilFailure: false, plannedRuns: plans.length, cells: CELLS, fingerprint };
  return {
    ...result,
    notRun: notRun.length > 0 ? notRun : undefined,
    hunt: shard && plans.length > 0 ? { ...hunt, shard: { ...shard, runs: share.length } } : undefined,
    exploration: { ...exploration, findings: findingsOf(runs) },
  };
}

/** A perturbation that had plans, of which none happened, was not tested. */
function unproved({ notApplicable }: Exploration, runs: RunResult[]): NoVerdictError | undefined {
  const hasRun = (name: string): boolean => runs.some(({ cell = 0 }) => CELLS[cell - 1]?.title === name);
  const lost = notApplicable.find(({ perturbation, wasPlanned }) => wasPlanned && !hasRun(perturbation));
  return (
    lost &&
    new NoVerdictError(
      `no plan of ${lost.perturbation} could be made to happen, such as: ${lost.reason}`,
      "The controller does something else in each run. Raise --settle, or leave that one out of --perturb.",
    )
  );
}

function nothingApplies({ notApplicable }: Exploration): NoVerdictError {
  const reasons = notApplicable.map(({ perturbation, reason }) => `${perturbation}: ${reason}`);
  return new NoVerdictError(
    `no plan applies to this controller, so nothing was tested. ${count(reasons.length, "reason")}:\n${reasons.join("\n")}`,
    "Choose other perturbations with --perturb, or give it more to do in the workload.",
  );
}

/** Each shard numbers the plans that it derived itself, so the merge gives them numbers of its own. */
export function renumber(shards: Shards): void {
  const runs = shards.flatMap(({ result }) => result.runs).sort((a, b) => (a.number ?? 0) - (b.number ?? 0));
  runs.forEach((run, index) => (run.number = index + 1));
  const plannedRuns = shards.reduce((sum, { hunt }) => sum + hunt.shard.runs, 0);
  for (const { hunt } of shards) hunt.plannedRuns = Math.max(plannedRuns, 1);
}

/** For shards whose runs have been copied to `topFolder`. */
export function mergeExplorations(shards: Shards, topFolder: string): Result {
  for (const run of shards.flatMap(({ result }) => result.runs)) {
    if (!run.folder) continue;
    run.rerun = replayCommand(join(topFolder, run.folder));
    for (const finding of run.findings) {
      finding.remedy = run.rerun;
      for (const citation of finding.evidence) citation.file = citation.file.replace(/^runs\/\d+/, run.folder);
    }
  }
  const result = { ...mergeShards(shards), statistics: undefined };
  const [first, ...others] = shards.flatMap((shard) => shard.result.exploration ?? []);
  if (!first) return result;
  const all = [first, ...others];
  const reasons = new Map(all.flatMap(({ notApplicable }) => notApplicable).map((one) => [JSON.stringify(one), one]));
  const exploration = {
    ...first,
    notApplicable: [...reasons.values()],
    warnings: [...new Set(all.flatMap(({ warnings }) => warnings))],
    findings: findingsOf(result.runs),
  };
  const gap = result.exitCode === EXIT.pass ? unproved(exploration, result.runs) : undefined;
  const open = gap && ({ verdict: "unknown", exitCode: EXIT.unknown, error: failureOf(gap) } as const);
  return { ...result, target: shards[0].result.target, exploration, ...open };
}
