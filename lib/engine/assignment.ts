import { readFileSync } from "node:fs";
import type { Config } from "../config/config.js";
import type { Plan } from "../config/plan.js";
import type { RunResult, Target } from "../report/result.js";

/** One plan for one Mocha process. Plain data, so that it can cross from the command line's process into that one. */
export interface Assignment {
  suite: string;
  config: Config;
  plan: Plan;
  runId: string;
  /** The `<run-dir>`, and this run's own `runs/<n>` in it. */
  topFolder: string;
  folder: string;
  /** Its place among the runs of the command, counted from 1. */
  index: number;
  total: number;
  /** By container, the digest of each `--lab-bin`, so that a replay can tell when one was rebuilt. */
  binaries?: Record<string, string>;
}

/** Names the file that holds the assignment of a child Mocha process. Internal. */
export const ASSIGNMENT_VARIABLE = "QUORUM_DRILL_ASSIGNMENT";
export const PLAN_FILE = "plan.json";
export const RUN_FILE = "run.json";

/** What a child sends to its parent in place of a `RUN_FILE` that it could not write. */
export interface UnsavedRun {
  type: "unsaved";
  run: RunResult;
  target?: Target;
}

/** This process's, if the command line started it. */
export function readAssignment(): Assignment | undefined {
  const file = process.env[ASSIGNMENT_VARIABLE];
  return file ? (JSON.parse(readFileSync(file, "utf8")) as Assignment) : undefined;
}
