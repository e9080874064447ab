import { constants } from "node:os";
import type { Cause, Status } from "../checks/types.js";
import { rerunCommand } from "../config/rerun.js";
import { findScenario } from "../config/scenario.js";
import type { Failure, Result, RunResult, Target } from "../report/result.js";
import { titleOf } from "../report/wording.js";
import {
  codeOf,
  everySuiteSkipped,
  ExplainedError,
  messageOf,
  RefusedError,
  remedyOf,
  UnmetNeedError,
} from "../support/errors.js";
import type { Assignment } from "./assignment.js";

export const EXIT = { pass: 0, fail: 1, refused: 2, unknown: 3 } as const;

const SIGNALS = ["SIGHUP", "SIGINT", "SIGTERM"] as const;

export class Interrupted extends ExplainedError {
  constructor(readonly signal: (typeof SIGNALS)[number]) {
    super(`interrupted by ${signal}`);
  }

  get exitCode(): number {
    return 128 + constants.signals[this.signal];
  }
}

/** Replaces the default of dying at once. A signal that is repeated, as when both a shell and its child get it, is one. */
export function onInterrupt(handle: (reason: Interrupted) => void): void {
  // A reader that has gone, such as `head` or a closed terminal, must not end a drill half-way. Nor must a full log.
  for (const stream of [process.stdout, process.stderr]) stream.on("error", () => undefined);
  let handled = false;
  for (const signal of SIGNALS) {
    process.on(signal, () => {
      if (!handled) handle(new Interrupted(signal));
      handled = true;
    });
  }
}

export function failureOf(error: unknown, step?: string): Failure {
  if (["ENOSPC", "EDQUOT"].includes(codeOf(error) ?? "")) {
    const remedy = "Make room, or name a folder on another disk with --artifacts.";
    return { kind: "no-verdict", message: `a disk is full: ${messageOf(error)}`, remedy, step };
  }
  const kind = error instanceof Interrupted ? "interrupted" : error instanceof RefusedError ? "refused" : "no-verdict";
  const isBug = error instanceof Error && !(error instanceof ExplainedError) && error.name !== "AssertionError";
  return {
    kind,
    message: (isBug && error.stack) || messageOf(error),
    remedy: remedyOf(error),
    step,
    ...(error instanceof UnmetNeedError && { unmet: true }),
  };
}

/** A run that has shown nothing yet. */
export function emptyRun({ suite, config, plan }: Assignment, startedAt: Date): RunResult {
  return {
    suite,
    verdict: "unknown",
    plan,
    ...(findScenario(suite)?.own && { title: titleOf({ suite, plan }) }),
    startedAt: startedAt.toISOString(),
    durationMs: Date.now() - startedAt.getTime(),
    steps: [],
    checks: [],
    findings: [],
    staleWatches: [],
    warnings: [],
    snapshots: {},
    timeline: { intervals: [], revisions: [] },
    rerun: rerunCommand(config, plan),
  };
}

export interface Conclusion {
  startedAt: string;
  target?: Target;
  runs: RunResult[];
  skipped?: Result["skipped"];
  /** How many runs there should be. Fewer is never a pass. */
  planned: number;
  expect?: Cause;
  /** The command looks for one failure, so the runs that pass or break on the way do not count against it. */
  seeksOneFailure?: boolean;
  /** A shard may have no share of the runs. Whether the whole set tested anything is for `merge` to say. */
  isShard?: boolean;
  /** What stopped the command itself. */
  error?: unknown;
}

/** Verdicts come from recorded checks alone: 1 outranks 3, and 3 outranks 0. */
export function conclude(conclusion: Conclusion): Result {
  const { startedAt, target, runs, skipped, planned, expect, seeksOneFailure, isShard } = conclusion;
  if (isShard && planned === 0 && !skipped?.length && conclusion.error === undefined) {
    return { formatVersion: 1, verdict: "unknown", exitCode: EXIT.pass, startedAt, target, runs, skipped };
  }
  const error = conclusion.error ?? (planned === 0 && skipped?.length ? everySuiteSkipped() : undefined);
  const isSought = (run: RunResult): boolean =>
    run.verdict === "fail" && (!expect || run.findings.some(({ cause }) => cause === expect));
  const found = seeksOneFailure === true && runs.some(isSought);
  const counted = found ? runs.filter((run) => isSought(run) || run.recover !== undefined) : runs;

  const failure = error === undefined ? counted.find((run) => run.error)?.error : failureOf(error);
  const complete = runs.length > 0 && runs.length === planned && failure === undefined;
  const allPassed = complete && runs.every(({ verdict }) => verdict === "pass");
  const verdict: Status = runs.some((run) => run.verdict === "fail") ? "fail" : allPassed ? "pass" : "unknown";

  const met = found ? failure === undefined : complete && runs.every(isSought);
  const contradicted = seeksOneFailure
    ? !found && verdict !== "unknown"
    : runs.some((run) => run.verdict !== "unknown" && !isSought(run));
  const standing: Status = !expect ? verdict : contradicted ? "fail" : met ? "pass" : "unknown";

  const changedNothing = failure?.kind === "refused" && runs.every((run) => run.error?.kind === "refused");
  let exitCode: number = changedNothing ? EXIT.refused : EXIT[standing];
  if (error instanceof Interrupted) exitCode = error.exitCode;

  return {
    formatVersion: 1,
    verdict: standing === "unknown" ? standing : verdict,
    exitCode,
    startedAt,
    target,
    runs,
    skipped,
    expected: expect === undefined ? undefined : { cause: expect, met, ...(seeksOneFailure && { once: true }) },
    error: failure ?? (standing === "unknown" ? whatIsLacking(runs) : undefined),
  };
}

function whatIsLacking(runs: RunResult[]): Failure {
  const undecided = runs.find((run) => run.verdict === "unknown");
  const missing = undecided?.checks.filter(({ status }) => status === "unknown").flatMap(({ saw }) => saw) ?? [];
  return {
    kind: "no-verdict",
    message: missing.length > 0 ? `evidence is missing: ${missing.join("; ")}` : "not every planned run took place",
  };
}
