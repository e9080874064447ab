// Runs one plan, as often as it takes to trust the outcome.
import { RefusedError } from "../support/errors.js";
import { causesFirst, identityOf, type Difference } from "./compare/difference.js";
import { runUndisturbed } from "./learn.js";
import { perturbations } from "./perturbations/index.js";
import type { ExplorePlan } from "./perturbations/perturbation.js";
import { Diverged, Trial, type Setting } from "./trial.js";

export interface Attempt {
  trial: Trial;
  /** The likeliest cause first. */
  differences: Difference[];
  /** Only where there are differences. */
  log: string[];
}

export type Outcome =
  /** `unrepeated` is an alarm that came once, and not in two more runs. */
  | { verdict: "pass"; attempt: Attempt; unrepeated?: Attempt; runs: number }
  | { verdict: "fail"; attempt: Attempt; runs: number }
  | { verdict: "unknown"; attempt: Attempt; reason: string; runs: number }
  /** What the plan waits for did not come, though the run was like the undisturbed ones in every other way. */
  | { verdict: "absent"; runs: number };

const TRIES = 3;

/** Alarms with one root need one fix. After a rewind that is so whatever the controller then missed. */
export function rootOf({ perturbation }: ExplorePlan, { differences: [first] }: Attempt): string {
  const { cause } = perturbations[perturbation];
  return perturbation === "restore" || !first ? cause : `${cause}: ${identityOf(first)}`;
}

export async function runPlan(setting: Setting, plan: ExplorePlan, knownRoots: ReadonlySet<string>): Promise<Outcome> {
  const alarms: Attempt[] = [];
  const passes: Attempt[] = [];
  let [runs, misses, isExtraPatient] = [0, 0, false];
  while (alarms.length + passes.length < TRIES && misses < TRIES) {
    const attempt = await attemptPlan({ ...setting, isExtraPatient }, plan);
    const [isAlarm, isProved] = [attempt.differences.length > 0, attempt.trial.proof !== undefined];
    runs++;
    if (!isProved) {
      // It went wrong by itself, so the undisturbed runs have more to teach.
      if (isAlarm) await runUndisturbed(setting, undefined, { onlyIfNew: true });
      if (++misses === TRIES && isAlarm)
        return { verdict: "unknown", attempt, runs, reason: "it differed before the perturbation" };
    } else if (!isAlarm) {
      if (passes.push(attempt) > alarms.length) return { verdict: "pass", attempt, unrepeated: alarms[0], runs };
    } else {
      const earlier = new Set(alarms.flatMap(({ differences }) => differences.map(identityOf)));
      const repeated = attempt.differences.filter((one) => earlier.has(identityOf(one)));
      if (repeated.length > 0) return { verdict: "fail", attempt: { ...attempt, differences: repeated }, runs };
      if (alarms.push(attempt) === 1 && !knownRoots.has(rootOf(plan, attempt))) {
        // Before a new finding: does it happen with no perturbation, or pass with more time?
        await runUndisturbed(setting, undefined, { onlyIfNew: true });
        isExtraPatient = true;
      }
    }
  }
  const attempt = alarms.at(-1);
  if (!attempt) return { verdict: "absent", runs };
  return { verdict: "unknown", attempt, runs, reason: "it differed, but never twice in the same way" };
}

async function attemptPlan(setting: Setting, plan: ExplorePlan): Promise<Attempt> {
  const trial = await Trial.on(setting);
  try {
    await perturbations[plan.perturbation].play(trial, plan);
    if (trial.proof !== undefined) await trial.playThrough(setting.workload.length);
    return { trial, differences: [], log: [] };
  } catch (error) {
    if (!(error instanceof Diverged || error instanceof RefusedError)) throw error;
    if (error instanceof RefusedError) await trial.end();
    const differences = error instanceof Diverged ? causesFirst(error.differences) : [rejection(error)];
    return { trial, differences, log: await setting.lab.order("log") };
  }
}

/** The undisturbed runs show that the file itself is right. */
function rejection({ message }: RefusedError): Difference {
  const clause = `a step that every undisturbed run takes was rejected (${message})`;
  return { type: "missing", subject: "the workload", clause, diff: [`+ ${message}`] };
}
