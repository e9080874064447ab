// Measures explorations of the example: the whole command, each passing plan, and how both grow with the plans.
//   npx tsx bench/explore.ts [rounds]

import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Result, RunResult } from "../lib/report/result.js";
import { minutes } from "../lib/support/duration.js";
import { groupBy } from "../lib/support/group-by.js";
import { packagePath } from "../lib/support/package-root.js";
import { descendantsOf } from "../test/support/processes.js";
import { runCommand, timeCommand } from "./support/command.js";
import { describeMachine, inGigabytes, inSeconds, median, printTarget } from "./support/figures.js";
import { watchMemory } from "./support/process-watch.js";
import { runScript } from "./support/script.js";

const TARGETS = { wallMs: minutes(3), peakBytes: 1e9, planRatio: 1.5, growth: 1.15 };
/** Each adds about a dozen plans. */
const WIDE_DATABASES = 6;

const example = (path: string): string => packagePath("examples", "database", path);
const asRatio = (value: number): string => value.toFixed(2);

interface Measured {
  result: Result;
  wallMs: number;
  peakBytes: number;
}

async function explore(workload: string, flags: string[], interrupt: AbortSignal): Promise<Measured> {
  const folder = mkdtempSync(join(tmpdir(), "quorum-drill-bench-"));
  let root: number | undefined;
  const memory = watchMemory(() => (root ? [root, ...descendantsOf(root)] : []));
  try {
    const subject = [
      "--lab-apply",
      example("deploy"),
      "--lab-bin",
      `manager=${example("operator.mjs")}`,
      "--pin",
      "shop/operator",
    ];
    const args = ["explore", "--target", "lab", ...subject, "--workload", workload, "--artifacts", folder, ...flags];
    const { exit, output, wallMs } = await runCommand(args, { interrupt, onSpawn: (pid) => (root = pid) });
    if (exit !== 0) throw new Error(`the exploration ended with ${exit}:\n${output}`);
    return {
      result: JSON.parse(readFileSync(join(folder, "result.json"), "utf8")) as Result,
      wallMs,
      peakBytes: memory.stop(),
    };
  } finally {
    memory.stop();
    rmSync(folder, { recursive: true, force: true });
  }
}

/** Each plan's time, less the controller's restart where it has one, over that of an undisturbed run. */
function printPlans(rounds: Measured[]): void {
  const undisturbed = rounds.flatMap(({ result }) => result.exploration?.undisturbed ?? []);
  const [runMs, startMs] = [
    median(undisturbed.map(({ durationMs }) => durationMs)),
    median(undisturbed.map((one) => one.startMs)),
  ];
  console.log(`\nPassing plans, beside an undisturbed run of ${inSeconds(runMs)} and a start of ${inSeconds(startMs)}`);
  const perturbationOf = ({ plan }: RunResult): string => (plan as { perturbation?: string }).perturbation ?? "";
  for (const [name, runs] of groupBy(
    rounds.flatMap(({ result }) => result.runs),
    perturbationOf,
  )) {
    const ratios = runs.map(
      ({ durationMs }) => (durationMs - (["crash", "stale-view"].includes(name) ? startMs : 0)) / runMs,
    );
    printTarget(
      `slowest ${name} plan`,
      Math.max(...ratios),
      TARGETS.planRatio,
      asRatio,
      `median ${asRatio(median(ratios))} of ${runs.length}`,
    );
  }
}

/** A quarter of the plans and all of them, of one workload. */
async function printGrowth(interrupt: AbortSignal): Promise<void> {
  const workload = mkdtempSync(join(tmpdir(), "quorum-drill-bench-"));
  const first = readFileSync(example("workload/1-create.yaml"), "utf8");
  const databases = Array.from({ length: WIDE_DATABASES }, (_, index) => first.replace("name: db", `name: db${index}`));
  writeFileSync(join(workload, "1-create.yaml"), databases.join("---\n"));
  try {
    const flags = ["--settle", "1s", "--perturb", "crash,lost-reply"];
    const [few, all] = [
      await explore(workload, [...flags, "--shard", "1/4"], interrupt),
      await explore(workload, flags, interrupt),
    ];
    const perPlanMs = ({ result: { runs } }: Measured): number =>
      runs.reduce((sum, run) => sum + run.durationMs, 0) / runs.length;
    console.log("\nGrowth");
    for (const one of [few, all])
      console.log(
        `  ${one.result.runs.length} plans: ${inSeconds(one.wallMs)}, ${inSeconds(perPlanMs(one))} for each, ${inGigabytes(one.peakBytes)}`,
      );
    printTarget("time for each plan", perPlanMs(all) / perPlanMs(few), TARGETS.growth, asRatio);
    printTarget("peak memory", all.peakBytes / few.peakBytes, TARGETS.growth, asRatio);
  } finally {
    rmSync(workload, { recursive: true, force: true });
  }
}

await runScript({ counts: "rounds", byDefault: 1 }, async (count, interrupt) => {
  console.log(describeMachine());
  await timeCommand(["--help"], interrupt);
  const rounds: Measured[] = [];
  while (rounds.length < count) rounds.push(await explore(example("workload"), [], interrupt));

  console.log(`\nThe example's ${rounds[0]?.result.runs.length} plans, with boot and teardown`);
  printTarget("slowest exploration", Math.max(...rounds.map(({ wallMs }) => wallMs)), TARGETS.wallMs, inSeconds);
  printTarget("peak memory", Math.max(...rounds.map(({ peakBytes }) => peakBytes)), TARGETS.peakBytes, inGigabytes);
  printPlans(rounds);
  await printGrowth(interrupt);
  return true;
});
