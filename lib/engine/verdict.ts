import type { Judgement, Status } from "../checks/types.js";
import type { Exposure, Failure } from "../report/result.js";
import { NoVerdictError } from "../support/errors.js";

/** What a run has shown: the one judgement that its suite gave, and whatever went wrong beside it. */
export class Verdict {
  judgement: Judgement | undefined;
  exposure: Exposure | undefined;
  readonly failures: Failure[] = [];

  readonly verify = (judgement: Judgement, exposure?: Exposure): Judgement => {
    if (this.judgement) throw new NoVerdictError("the suite called verify twice", "Join its checks with withChecks.");
    const statuses = judgement.checks.map(({ status }) => status);
    if (judgement.verdict === "pass" && (!statuses.includes("pass") || statuses.includes("fail"))) {
      throw new NoVerdictError("the suite gave a pass that its checks do not support", "Build it with withChecks.");
    }
    this.exposure = exposure;
    return (this.judgement = judgement);
  };

  /** A fault of the cluster stands whatever else went wrong. A pass does not. */
  get status(): Status {
    const given = this.judgement?.verdict ?? "unknown";
    return given === "pass" && this.failures.length > 0 ? "unknown" : given;
  }

  /** Whether this is only the suite's assertion that its judgement holds. */
  isRepeatedBy(error: unknown): boolean {
    return (
      this.judgement !== undefined && this.judgement.verdict !== "pass" && (error as Error).name === "AssertionError"
    );
  }

  /** Why a run that has ended cannot count, if no failure says so yet. */
  lack(hasRun: boolean, requireExposure: boolean): NoVerdictError | undefined {
    if (!this.judgement && this.failures.length === 0) {
      const problem = hasRun ? "the suite ended without a verdict" : "no drill ran";
      return new NoVerdictError(problem, "Check the suite, and any Mocha filter.");
    }
    if (!requireExposure || this.judgement?.verdict !== "pass" || this.exposure?.exposed) return undefined;
    const reasons = this.exposure?.reasons.join(", and ") ?? "the suite measured no exposure";
    return new NoVerdictError(`--require-exposure: this pass could not have shown a stale watch, since ${reasons}`);
  }
}
