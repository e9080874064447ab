// The outcome of one plan as a run of the result, and as a folder that can be replayed.
import { writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import type { CheckResult, Finding } from "../checks/types.js";
import { PERTURBATIONS } from "../config/perturbations.js";
import { PLAN_FILE } from "../engine/assignment.js";
import { claimRunFolder } from "../engine/run-folder.js";
import { EXPLORE } from "../report/exploration.js";
import { printableJson } from "../report/printable.js";
import type { RunResult, Step } from "../report/result.js";
import { commandLine } from "../support/shell.js";
import { rootOf, type Attempt, type Outcome } from "./attempt.js";
import { quotesValues, type Difference } from "./compare/difference.js";
import { intervalsOf, saveEvidence, storyOf } from "./evidence.js";
import type { ExploreOptions } from "./options.js";
import { perturbations } from "./perturbations/index.js";
import type { Planned } from "./plans.js";
import { redactorOf, type Redact } from "./secrets.js";

const CHECKS: { id: string; promise: string; types: Difference["type"][] }[] = [
  {
    id: "same-state",
    promise: "after each step the objects are those of the undisturbed runs",
    types: ["missing", "extra", "field"],
  },
  {
    id: "same-history",
    promise: "nothing is deleted or made more often than in the undisturbed runs",
    types: ["deleted", "made-twice"],
  },
  { id: "controller-settles", promise: "the controller stays up, and comes to rest", types: ["exit", "restless"] },
];
const MOST_SEEN = 10;

export function runResultOf(
  { number, title, plan }: Planned,
  outcome: Exclude<Outcome, { verdict: "absent" }>,
  { options, topFolder, startedAt }: { options: ExploreOptions; topFolder: string; startedAt: Date },
): RunResult {
  const { attempt, verdict } = outcome;
  const alarm = outcome.verdict === "pass" ? outcome.unrepeated : attempt;
  const path = claimRunFolder(topFolder);
  const folder = `runs/${basename(path)}`;
  const { seed, pins, flags, binaries } = options;
  const fullPlan = { ...plan, seed, pin: pins };
  writeFileSync(
    join(path, PLAN_FILE),
    printableJson({ formatVersion: 1, suite: EXPLORE, flags, plan: fullPlan, binaries }),
  );

  const rerun = replayCommand(path);
  const redact = alarm
    ? redactorOf([...alarm.trial.setting.reference.runs, alarm.trial.recording], alarm.trial.rolledBack)
    : String;
  const story = alarm && storyOf(alarm, redact);
  const evidence = alarm && saveEvidence(alarm, path, folder, redact);
  const { cause, fix } = perturbations[plan.perturbation];
  const findings: Finding[] =
    verdict === "fail" && evidence && story
      ? [
          {
            cause,
            workload: pins.join(" and "),
            ...evidence,
            inference: story,
            fix,
            remedy: rerun,
            root: rootOf(plan, attempt),
          },
        ]
      : [];
  return {
    suite: EXPLORE,
    title,
    plan: fullPlan,
    number,
    cell: PERTURBATIONS.indexOf(plan.perturbation) + 1,
    folder,
    verdict,
    summary: verdict === "pass" ? `${attempt.trial.proof} it did as in the undisturbed runs` : story,
    checks: checksOf(attempt, outcome, options, redact),
    findings,
    staleWatches: [],
    warnings: verdict === "pass" && story ? [`an alarm did not repeat in two more runs: ${story}; see ${folder}`] : [],
    measured: { runs: outcome.runs },
    startedAt: startedAt.toISOString(),
    durationMs: Date.now() - startedAt.getTime(),
    steps: verdict === "pass" ? [] : stepsOf(attempt),
    timeline: { intervals: verdict === "pass" ? [] : intervalsOf(attempt), revisions: [] },
    snapshots: {},
    rerun,
    ...(outcome.verdict === "unknown" && {
      error: {
        kind: "no-verdict",
        message: `${title}: ${outcome.reason}: ${story}`,
        remedy: "If that varies by itself, leave it out with --ignore.",
      },
    }),
  };
}

export const replayCommand = (runFolder: string): string =>
  commandLine(["quorum-drill", "explore", "--replay", runFolder]);

function checksOf(
  { differences }: Attempt,
  { verdict }: Outcome,
  { checks }: ExploreOptions,
  redact: Redact,
): CheckResult[] {
  const result = (id: string, promise: string, own: Difference[]): CheckResult => ({
    id,
    promise,
    status: verdict === "unknown" ? "unknown" : own.length > 0 ? "fail" : "pass",
    saw: own.slice(0, MOST_SEEN).map(({ type, clause }) => (quotesValues(type) ? redact(clause) : clause)),
  });
  return [
    ...CHECKS.map(({ id, promise, types }) =>
      result(
        id,
        promise,
        differences.filter(({ type }) => types.includes(type)),
      ),
    ),
    ...checks.map(({ id, promise }) =>
      result(
        id,
        promise,
        differences.filter(({ type, subject }) => type === "check" && subject === id),
      ),
    ),
  ];
}

function stepsOf({ trial: { recording, setting, step: last } }: Attempt): Step[] {
  return recording.steps.map(({ startedAtMs, durationMs }, step) => ({
    name: setting.workload[step - 1]?.name ?? "start the controller",
    startedAt: new Date(startedAtMs).toISOString(),
    durationMs,
    status: step === last ? "failed" : "done",
  }));
}
