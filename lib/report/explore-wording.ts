// What every report says of an exploration.
import type { Finding, Status } from "../checks/types.js";
import type { Exploration } from "./exploration.js";
import type { Result, RunResult } from "./result.js";
import { count, firstFew, tally } from "./wording.js";

export interface Coverage {
  perturbation: string;
  /** Undefined where nothing of it applies. */
  status: Status | undefined;
  text: string;
  runs: RunResult[];
}

/** A finding, the run that it is told by, and the other runs with the same root. */
export interface Root {
  finding: Finding;
  run: RunResult;
  others: RunResult[];
}

const perturbationOf = ({ plan }: RunResult): unknown => (plan as { perturbation?: unknown }).perturbation;

/** One for each perturbation that was asked for. */
export function coverageOf(
  { runs: all, notRun = [], hunt }: Result,
  { perturbations, notApplicable }: Exploration,
): Coverage[] {
  return perturbations.map((perturbation) => {
    const runs = all.filter((run) => perturbationOf(run) === perturbation);
    const verdicts = runs.map(({ verdict }) => verdict);
    const left = notRun.reduce((sum, { title, runs }) => sum + (title === perturbation ? runs : 0), 0);
    const reasons = notApplicable.flatMap((one) => (one.perturbation === perturbation ? one.reason : []));
    const parts = [
      runs.length > 0 && `${count(runs.length, "plan")}: ${tally(verdicts, "without a verdict")}`,
      left > 0 && `${count(left, "plan")} not run`,
      ...firstFew(reasons, 3).map(
        (reason) =>
          `${runs.length + left > 0 || notApplicable.some((one) => one.reason === reason && one.wasPlanned) ? "left out" : "does not apply"}: ${reason}`,
      ),
    ];
    const isUnproved =
      runs.length === 0 && notApplicable.some((one) => one.perturbation === perturbation && one.wasPlanned);
    const isOpen = left > 0 || (isUnproved && !hunt?.shard) || verdicts.includes("unknown");
    const status = verdicts.includes("fail") ? "fail" : isOpen ? "unknown" : runs.length > 0 ? "pass" : undefined;
    return { perturbation, status, text: parts.filter(Boolean).join("; ") || "no plan", runs };
  });
}

export function rootsOf({ runs, exploration }: Result): Root[] {
  return (exploration?.findings ?? []).flatMap(({ plans }) => {
    const [run, ...others] = runs.filter(({ number = 0 }) => plans.includes(number));
    return run?.findings[0] ? { finding: run.findings[0], run, others } : [];
  });
}

/** As labels and texts, what was learned and what was not looked at. */
export function learnedFacts({
  workload,
  watches,
  writes,
  varying,
  ignored,
}: Exploration): [string, string | undefined][] {
  const pruned = writes.pruned.map(({ reason, count }) => `${count} ${reason}`).join("; ");
  return [
    ["workload", workload.join(", ")],
    ["watches", watches.join(", ") || "nothing"],
    ["writes", `${writes.planned} with plans${pruned && `; without: ${pruned}`}`],
    [
      "varying",
      varying.length > 0
        ? `${count(varying.length, "name or field varies by itself", "names and fields vary by themselves")}, so their values are not compared`
        : undefined,
    ],
    ["ignored", ignored.join(", ") || undefined],
  ];
}

export const warningsOf = ({ runs, exploration }: Result): string[] => [
  ...(exploration?.warnings ?? []),
  ...runs.flatMap(({ warnings }) => warnings),
];
