import { randomInt } from "node:crypto";
import { byWeight, withValue, type ReadContext } from "./option.js";
import type { Plan } from "./plan.js";
import { scenarioNamed } from "./scenario.js";
import type { Settings } from "./settings.js";

/** Shards run apart, and must still agree on the plan. */
const SHARD_SEED = 1;

export const readSeed = (settings: Settings): number =>
  settings.count("seed", 2 ** 32 - 1) ?? (settings.has("shard") ? SHARD_SEED : randomInt(1_000_000));

/** One plan for every combination of the lists. The option that is likeliest to matter varies fastest. */
export function readPlans(settings: Settings, suite: string, seed: number, context: Omit<ReadContext, "plan">): Plan[] {
  let plans: Plan[] = [{ seed }];
  for (const one of byWeight(scenarioNamed(suite).options).filter(({ ofRun }) => !ofRun)) {
    plans = plans.flatMap((plan) => {
      const values = one.readEach?.(settings, { ...context, plan }) ?? [one.read(settings, { ...context, plan })];
      return values.map((value) => withValue(plan, one, value ?? one.default));
    });
  }
  return plans;
}

/** What a scenario's options add to the configuration. */
export function readRunOptions(settings: Settings, suite: string, context: Omit<ReadContext, "plan">): object {
  const { options, configure } = scenarioNamed(suite);
  const values = options
    .filter(({ ofRun }) => ofRun)
    .map((one) => [one.field, one.read(settings, { ...context, plan: { seed: 0 } })] as const);
  return { ...Object.fromEntries(values), ...configure?.(settings, context) };
}
