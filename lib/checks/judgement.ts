// What the verdicts of the suites that judge one "after" snapshot share.

import type { Snapshot } from "../snapshot/snapshot.js";
import { unknown, verdictOf } from "./check.js";
import { distributionOf } from "./distribution.js";
import { findingsFrom, type FindingPart } from "./findings.js";
import type { CheckResult, Citation, Judgement } from "./types.js";

interface Assessment {
  /** All are required. */
  checks: CheckResult[];
  parts?: FindingPart[];
  /** The summary of a pass. Any other verdict is summed up by the first thing that stood in its way. */
  shown: string;
  measured?: Record<string, number | undefined>;
  warnings?: string[];
}

export function judgementOf(after: Snapshot, assessment: Assessment): Judgement {
  const { checks, parts = [], shown, measured = {}, warnings = [] } = assessment;
  const verdict = verdictOf(checks, checks);
  const figures = Object.entries(measured).filter((entry): entry is [string, number] => entry[1] !== undefined);
  return {
    verdict,
    checks,
    findings: verdict === "fail" ? findingsFrom(parts, distributionOf(after)) : [],
    staleWatches: [],
    warnings: [...after.warnings, ...warnings],
    summary: verdict === "pass" ? shown : checks.find(({ status }) => status === verdict)?.saw[0],
    measured: Object.fromEntries(figures),
  };
}

export function withoutRecord(after: Snapshot, checks: Pick<CheckResult, "id" | "promise">[]): Judgement {
  const missing = unknown("the snapshot's drill.json has no record of this drill");
  return judgementOf(after, { checks: checks.map(({ id, promise }) => ({ id, promise, ...missing })), shown: "" });
}

/** Something that only the drill saw. */
export const recorded = (text: string): Citation => ({ file: "drill.json", line: 1, text });
