import { scenarioNamed } from "../config/scenario.js";
import type { RunResult } from "../report/result.js";
import type { Subject } from "./plan.js";

/** A fresh lab may fail to boot by bad luck, but not this often in a row. */
const MOST_FALSE_STARTS = 3;

/** A run has victims once preflight has let it begin. */
export const began = ({ plan }: RunResult): boolean => plan.victims !== undefined;

/** Preflight never looks at the choices that are left out here, so it treats runs alike that differ only in those. */
function admissionOf({ config: { suite, suiteFile, lab }, plan }: Subject): string {
  const unseen = ["seed", ...scenarioNamed(suite).options.flatMap((one) => (one.unseenByPreflight ? one.field : []))];
  return JSON.stringify([suite, suiteFile, lab, Object.entries(plan).filter(([choice]) => !unseen.includes(choice))]);
}

/** Learns from the runs that have ended which of the others must not start. */
export class Obstacles {
  /** Why no run at all may start. */
  halt: string | undefined;
  private readonly barred = new Map<string, string>();
  private readonly admitted = new Set<string>();
  private readonly falseStarts = new Map<string, number>();
  /** By message, the suite that met each refusal. */
  private readonly refusals = new Map<string, string>();

  /** Why this run's combination may not start. */
  barTo(subject: Subject): string | undefined {
    return this.barred.get(admissionOf(subject));
  }

  learn(subject: Subject, run: RunResult): void {
    const admission = admissionOf(subject);
    const onCluster = subject.config.target === "cluster";
    const problem = run.error?.message.split("\n")[0] ?? "it gave no reason";

    if (run.error?.kind === "interrupted") this.halt ??= "a run was interrupted";
    else if (onCluster && run.recover !== undefined) this.halt ??= "the cluster was not put back";
    else if (run.reach !== undefined) this.halt ??= "--on-failure keep has kept a lab";
    else if (began(run)) {
      this.admitted.add(admission);
      this.falseStarts.delete(admission);
    } else if (run.error?.kind === "refused" && !this.admitted.has(admission)) {
      // What refuses two suites in the same words, such as missing consent, refuses them all.
      if ((this.refusals.get(problem) ?? run.suite) !== run.suite) this.halt ??= `refused: ${problem}`;
      this.refusals.set(problem, run.suite);
      this.barred.set(admission, `refused: ${problem}`);
    } else if (onCluster) this.halt ??= `the cluster did not pass the check before a run: ${problem}`;
    else {
      const inARow = (this.falseStarts.get(admission) ?? 0) + 1;
      this.falseStarts.set(admission, inARow);
      if (inARow >= MOST_FALSE_STARTS) this.barred.set(admission, `${inARow} labs in a row did not start: ${problem}`);
    }
  }
}
