import type { Cell, ConditionResult, Merged, Minimized, NotRun, Rate } from "./hunt-result.js";
import type { CellStatistics, Separation, Statistics, TrialCounts, VariableTest } from "./hunt-result.js";
import type { Result } from "./result.js";
import { count, firstFew, NOT_EXPOSED } from "./wording.js";

/** A label, and what stands under it. */
export type Remark = [label: string, ...sentences: string[]];

const VARIABLE_WORDS: Record<string, string> = { approver: "approver placement", kill: "kill method" };
const nameOf = (variable: string): string => `the ${VARIABLE_WORDS[variable] ?? variable}`;

/** One run of each suite and placement is no hunt, and its verdict lines say all there is. */
export function showsStatistics(result: Result): result is Result & { statistics: Statistics } {
  const { hunt, statistics } = result;
  if (!hunt || !statistics) return false;
  return hunt.repeat > 1 || hunt.cells.some(({ values }) => Object.keys(values).some((name) => name !== "approver"));
}

export function percent(fraction: number): string {
  const decimals = Math.min(fraction, 1 - fraction) < 0.001 ? 3 : 1;
  return `${Number((fraction * 100).toFixed(decimals))}%`;
}

export const fractionOf = ({ failures, runs }: Rate): string => `${failures}/${runs}`;

export const intervalOf = ({ interval }: CellStatistics): string =>
  interval ? `${percent(interval.low)} to ${percent(interval.high)}` : "-";

export function labelOf({ suite, title, values }: Cell, cells: Cell[]): string {
  const parts = Object.entries(values).map(([variable, value]) => `${variable} ${value}`);
  if (parts.length === 0) return title;
  return [...(cells.some((other) => other.suite !== suite) ? [suite] : []), ...parts].join(", ");
}

export function remarksOn({ statistics, hunt }: Result & { statistics: Statistics }): Remark[] {
  const { cells, separation } = statistics;
  const stoppedEarly = hunt?.untilFailure && cells.some(({ failures }) => failures > 0);
  const remarks: Remark[] = [
    ["ruled out", ...whatIsRuledOut(cells)],
    ...separation.flatMap((one) => remarksOnSeparation(one, separation.length > 1 ? `${one.suite}: ` : "")),
    ["caution", ...(stoppedEarly ? ["stopping at the first failure overstates the rate; --repeat measures it"] : [])],
  ];
  return remarks.filter((remark) => remark.length > 1);
}

function whatIsRuledOut(cells: CellStatistics[]): string[] {
  const clean = cells.filter(({ rulesOutAbove }) => rulesOutAbove !== undefined);
  const bounds = clean.map(
    (cell) => `${fractionOf(cell)} rules out a failure rate above ${percent(cell.rulesOutAbove ?? 1)}`,
  );
  const weak = clean
    .filter(({ unexposed }) => unexposed > 0)
    .map((cell) => `${cell.unexposed < cell.runs ? `${cell.unexposed} of the passes of ` : ""}${labelOf(cell, cells)}`);
  return [...new Set(bounds), ...(weak.length > 0 ? [`but ${firstFew(weak, 3).join("; ")} ${NOT_EXPOSED}`] : [])];
}

function remarksOnSeparation({ conclusion, deciding, confounded, variables }: Separation, prefix: string): Remark[] {
  if (conclusion === "no-verdicts") return [["decided by", `${prefix}nothing: no run has a verdict`]];
  if (conclusion === "no-failures") return [["decided by", `${prefix}nothing: no run failed`]];
  if (conclusion === "no-passes") return [["decided by", `${prefix}nothing: no run passed`]];

  const account = (test: VariableTest): string[] => {
    const rates = test.values.map((rate) => `${rate.value} ${fractionOf(rate)}`);
    return [`${nameOf(test.variable)}: ${firstFew(rates, 5).join(", ")}`, describeTest(test, variables.length)];
  };
  const tangles = confounded.map(
    ([one, other]) => `${nameOf(one)} and ${nameOf(other)} changed together, so these runs cannot tell them apart`,
  );
  const decisive = variables.filter(({ variable }) => deciding.includes(variable));
  const [first = "", ...rest] = decisive.flatMap(account);
  if (decisive.length > 0)
    return [
      ["decided by", prefix + first, ...rest],
      ["confounded", ...tangles],
    ];

  const [closest] = variables;
  if (!closest) return [["decided by", `${prefix}nothing that was varied: the same plan both failed and passed`]];
  const fits = closest.values.every(({ failures, runs }) => failures === 0 || failures === runs);
  return [
    ["decided by", `${prefix}no variable separates the failing runs from the passing ones`],
    ["closest", ...account(closest), ...(fits ? ["it fits every run, but they are too few: raise --repeat"] : [])],
    ["confounded", ...tangles],
  ];
}

const probability = (p: number): string => (p < 0.0001 ? p.toExponential(1) : `${Number(p.toPrecision(2))}`);

function describeTest({ p, adjustedP, estimated }: VariableTest, tried: number): string {
  const corrected = tried > 1 ? ` (${probability(adjustedP)} with ${tried} variables tried)` : "";
  return `Fisher's exact test, p ${estimated ? "is about" : "="} ${probability(p)}${corrected}`;
}

export const describeNotRun = ({ title, runs, reason }: NotRun): string =>
  `${count(runs, "run")}${title ? ` of ${title}` : ""}: ${reason}`;

export function describeShard({ hunt }: Result): string | undefined {
  if (!hunt?.shard) return undefined;
  const { index, count: shards, runs } = hunt.shard;
  return `${index}/${shards}, with ${runs} of ${count(hunt.plannedRuns, "planned run")}; merge gives the overall verdict`;
}

export const listShards = (indexes: number[], of: number): string =>
  firstFew(
    indexes.map((index) => `${index}/${of}`),
    20,
  ).join(", ");

export function describeMerged({ count: total, shards, missing }: Merged): string {
  return `${shards.length} of ${count(total, "shard")}${missing.length > 0 ? `; missing ${listShards(missing, total)}` : ""}`;
}

export const nameOfFailure = ({ failure }: Minimized): string =>
  "cause" in failure ? failure.cause : `the check ${failure.check}`;

export function describeTrial({ sameCause, otherCause, passed, unknown }: TrialCounts): string {
  const decided = sameCause + otherCause + passed;
  const parts = [
    decided > 0 && `${sameCause}/${decided} failed${otherCause > 0 ? " that way" : ""}`,
    otherCause > 0 && `${otherCause} failed otherwise`,
    unknown > 0 && `${unknown} without a verdict`,
  ];
  return parts.filter(Boolean).join(", ") || "could not be run";
}

export const STATUS_WORDS: Record<ConditionResult["status"], string> = {
  necessary: "necessary",
  likelier: "likelier with",
  "not-shown": "not shown",
  shrunk: "shrunk",
  dropped: "not needed",
};

export function cautionsOn({ complete, from }: Minimized): string[] {
  const flaky = from.counts.passed + from.counts.otherCause > 0;
  return [
    ...(complete ? [] : ["the search was cut short, so a smaller plan may fail too"]),
    ...(flaky ? ["the plan does not always fail, so a condition can look necessary by chance: raise --repeat"] : []),
  ];
}
