import { messageOf } from "../support/errors.js";
import type { CheckResult, Status } from "./types.js";

export type Outcome = Pick<CheckResult, "status" | "saw">;

/** A pure function of evidence. What was not collected gives `unknown`, never `pass`. */
export interface Check<Input> {
  id: string;
  promise: string;
  /** With `withChecks`: the cause that its failure is put down to, among those that the suite declares. */
  cause?: string;
  judge(input: Input): Outcome;
}

export const pass = (): Outcome => ({ status: "pass", saw: [] });
export const unknown = (...missing: string[]): Outcome => ({ status: "unknown", saw: missing });

/** A fault that was seen outranks evidence that is missing. */
export function outcomeOf(faults: string[], missing: string[] = []): Outcome {
  if (faults.length > 0) return { status: "fail", saw: faults };
  return missing.length > 0 ? unknown(...missing) : pass();
}

/** A fault that is an object's absence, unless the object may only be missing from the snapshot. */
export const absence = (fault: string, doubts: string[]): Outcome =>
  doubts.length > 0 ? unknown(`${fault}, or is only missing here: ${doubts.join("; ")}`) : outcomeOf([fault]);

/** Several outcomes as one. */
export function worstOf(outcomes: Outcome[]): Outcome {
  const sawIf = (wanted: Status): string[] => outcomes.flatMap(({ status, saw }) => (status === wanted ? saw : []));
  return outcomeOf(sawIf("fail"), sawIf("unknown"));
}

/** A check that throws has judged nothing, and must not pass for a fault of the cluster. */
export function runCheck<Input>(check: Check<Input>, input: Input): CheckResult {
  const { id, promise } = check;
  try {
    // A user's suite is not type-checked, and a promise or a boolean must not count as "did not fail".
    const { status, saw }: Partial<Outcome> = check.judge(input) ?? {};
    if (status && ["pass", "fail", "unknown"].includes(status) && Array.isArray(saw))
      return { id, promise, status, saw };
    return {
      id,
      promise,
      ...unknown("the check gave no outcome: it must return outcomeOf(…) or unknown(…), and not be async"),
    };
  } catch (error) {
    return { id, promise, ...unknown(`the check crashed: ${messageOf(error)}`) };
  }
}

/** Holds back a result that would only echo an earlier failure. */
export function heldBack(result: CheckResult, since: string | false): CheckResult {
  return since && result.status !== "pass" ? { ...result, ...unknown(`not judged, since ${since}`) } : result;
}

/** Any failure fails. Of the unknown checks, only the required ones keep the verdict from passing. */
export function verdictOf(results: CheckResult[], required: CheckResult[]): Status {
  if (results.some(({ status }) => status === "fail")) return "fail";
  return required.some(({ status }) => status === "unknown") ? "unknown" : "pass";
}
