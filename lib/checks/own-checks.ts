import { declaredCauses } from "../config/scenario.js";
import type { KubeObject } from "../objects/types.js";
import type { Snapshot, Stored } from "../snapshot/snapshot.js";
import { NoVerdictError } from "../support/errors.js";
import { runCheck, verdictOf, type Check } from "./check.js";
import { distributionOf } from "./distribution.js";
import { findingsFrom, type FindingPart } from "./findings.js";
import { recorded } from "./judgement.js";
import { pinnedIn, pinnedParts, pinnedRunning, workloadsOf } from "./pinned.js";
import type { CheckResult, Judgement } from "./types.js";

/** The objects that `evidence.include` had gathered, by their full name. Undefined if they were not collected. */
export function objectsOf<T extends KubeObject>(snapshot: Snapshot, resource: string): Stored<T>[] | undefined {
  return snapshot.resources?.[resource] as Stored<T>[] | undefined;
}

/** To start from, where no built-in judgement fits. It is no pass until a check is added. */
export const emptyJudgement = (): Judgement => ({
  verdict: "pass",
  checks: [],
  findings: [],
  staleWatches: [],
  warnings: [],
});

/**
 * Adds a suite's own checks to a judgement. Each is required, so one that lacks its evidence means no verdict.
 * If one fails, a pinned workload's watch that missed an object is named as the likely cause.
 */
export function withChecks(judgement: Judgement, snapshot: Snapshot, checks: Check<Snapshot>[]): Judgement {
  // After a restore, the built-in judgement has that check.
  const ofPins =
    pinnedIn(snapshot).length > 0 &&
    !snapshot.drill?.restore &&
    !judgement.checks.some(({ id }) => id === pinnedRunning.id)
      ? [pinnedRunning]
      : [];
  const results = [...checks, ...ofPins].map((check) => runCheck(check, snapshot));
  const parts = checks.flatMap(({ cause }, index) => partOf(cause, results[index]));
  const own = verdictOf(results, results);
  const blind = pinnedParts(snapshot, ({ missed, kept }) => missed.length > 0 || kept !== undefined);
  const isNamed = judgement.findings.some(({ cause }) => cause === "revision-rewound");
  return {
    ...judgement,
    ...(ofPins.length > 0 && workloadsOf(snapshot, false)),
    verdict: judgement.verdict === "fail" || own === "pass" ? judgement.verdict : own,
    checks: [...judgement.checks, ...results],
    findings: [
      ...judgement.findings,
      ...findingsFrom(parts, distributionOf(snapshot)),
      ...(own === "fail" && !isNamed ? findingsFrom(blind) : []),
    ],
  };
}

function partOf(cause: string | undefined, result: CheckResult | undefined): FindingPart[] {
  if (cause === undefined) return [];
  // Even in a pass, or the slip would come to light only with the first failure.
  if (!declaredCauses().has(cause))
    throw new NoVerdictError(
      `the check ${result?.id} names the cause "${cause}", which is not declared`,
      "Add it to the causes of the suite's needs.",
    );
  return result?.status === "fail" ? [{ cause, subjects: [], evidence: result.saw.map(recorded) }] : [];
}
