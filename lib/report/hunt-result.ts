import { z } from "zod";
import type { Cause } from "../checks/types.js";
import { MAX_RUNS } from "../config/hunt-options.js";

/** One combination of a suite's choices. Its repeats differ only in their seeds. */
const cell = z.object({
  suite: z.string(),
  /** As in the names of its JUnit cases. */
  title: z.string(),
  /** Its value of each variable that differs among the suite's cells. */
  values: z.record(z.string(), z.string()),
});
export type Cell = z.infer<typeof cell>;

export const ordinal = z.int().min(1).max(MAX_RUNS);

/** What was planned. All shards of a hunt have the same, apart from `shard`. */
export const huntRecord = z.object({
  seed: z.number(),
  /** The most runs that were planned for one cell. */
  repeat: ordinal,
  untilFailure: z.boolean(),
  plannedRuns: ordinal,
  cells: cell.array(),
  /** A digest of every planned run. */
  fingerprint: z.string(),
  /** `runs` is this shard's share, less the runs of skipped suites. */
  shard: z
    .object({ index: ordinal, count: ordinal, runs: z.int().nonnegative() })
    .refine(({ index, count }) => index <= count, "its index is above its count")
    .optional(),
});
export type HuntRecord = z.infer<typeof huntRecord>;

/** `title` is the cell's, and absent where the whole hunt was stopped. */
export const notRun = z.object({ title: z.string().optional(), runs: z.int(), reason: z.string() });
export type NotRun = z.infer<typeof notRun>;

/** `runs` counts those with a verdict. */
export interface Rate {
  failures: number;
  runs: number;
}

export interface CellStatistics extends Cell, Rate {
  unknown: number;
  /** The passes that could not have shown a stale watch. */
  unexposed: number;
  /** Wilson's, at 95%, as fractions. Absent without a run that has a verdict. */
  interval?: { low: number; high: number };
  /** With no failure: the rate above which that result is implausible. */
  rulesOutAbove?: number;
}

export interface VariableTest {
  variable: string;
  values: (Rate & { value: string })[];
  /** Two-sided, by Fisher's exact test. */
  p: number;
  /** After Holm's correction for the number of variables that were tried. */
  adjustedP: number;
  /** Set where there were too many tables to count, so that `p` comes from a sample of them. */
  estimated?: true;
}

/** Which variable tells one suite's failing runs from its passing ones. */
export interface Separation {
  suite: string;
  conclusion: "separated" | "confounded" | "not-separated" | "no-failures" | "no-passes" | "no-verdicts";
  /** The variables that do, the strongest first. */
  deciding: string[];
  /** Pairs of variables that changed together, so that these runs cannot tell their effects apart. */
  confounded: [string, string][];
  variables: VariableTest[];
}

export interface Statistics {
  cells: CellStatistics[];
  separation: Separation[];
}

/** How the runs of one plan ended, while minimising. */
export interface TrialCounts {
  sameCause: number;
  otherCause: number;
  passed: number;
  unknown: number;
}

export interface ConditionResult {
  /** As a flag, such as `--touch machines`. */
  condition: string;
  /** What was tried in its place. */
  instead: string;
  /** `likelier`: it failed without the condition too, but less often. */
  status: "necessary" | "likelier" | "not-shown" | "dropped" | "shrunk";
  counts: TrialCounts;
}

export interface Minimized {
  /** What makes two failures the same: the cause or, where none is known, the check. */
  failure: { cause: Cause } | { check: string };
  from: { command: string; counts: TrialCounts };
  command: string;
  counts: TrialCounts;
  conditions: ConditionResult[];
  /** False if the search was cut short. The command still failed. */
  complete: boolean;
}

export interface Merged {
  count: number;
  shards: { index: number; folder: string }[];
  missing: number[];
}
