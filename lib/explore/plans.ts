// Derives the plans from the undisturbed runs.
import { createHash } from "node:crypto";
import type { Shard } from "../config/hunt-options.js";
import type { Exploration } from "../report/exploration.js";
import { groupBy } from "../support/group-by.js";
import { isRoutine } from "./locks.js";
import type { ExploreOptions } from "./options.js";
import { perturbations } from "./perturbations/index.js";
import { stepsOf, type ExplorePlan, type Learned } from "./perturbations/perturbation.js";
import { isWrite, type Request } from "./proxy/request.js";

import { steadyWrites } from "./writes.js";

export interface Planned {
  /** Counted from 1, in the order of likelihood. */
  number: number;
  title: string;
  plan: ExplorePlan;
}

const digestOf = (...parts: unknown[]): number =>
  createHash("sha256").update(JSON.stringify(parts)).digest().readUInt32BE();

/** The likeliest come first. Among equals the perturbations take turns, so that a short exploration tries each. */
export function derivePlans(
  learned: Learned,
  { perturb, seed }: Pick<ExploreOptions, "perturb" | "seed">,
): { plans: Planned[]; notApplicable: Exploration["notApplicable"] } {
  const derived = perturb.map((perturbation) => ({ perturbation, ...perturbations[perturbation].plan(learned) }));
  const ranked = derived.flatMap(({ perturbation, candidates }) => {
    const shuffled = candidates.toSorted((a, b) => digestOf(seed, a) - digestOf(seed, b));
    return [...groupBy(shuffled, ({ rank }) => rank).values()].flatMap((equals) =>
      equals.map(({ rank, ...place }, turn) => ({ rank, turn, plan: { perturbation, ...place } })),
    );
  });
  return {
    plans: numbered(
      ranked.sort((a, b) => a.rank - b.rank || a.turn - b.turn).map(({ plan }) => plan),
      learned,
    ),
    notApplicable: derived.flatMap(({ perturbation, obstacles }) =>
      obstacles.map((reason) => ({ perturbation, reason })),
    ),
  };
}

export const numbered = (plans: ExplorePlan[], { workload }: Pick<Learned, "workload">): Planned[] =>
  plans.map((plan, index) => ({
    number: index + 1,
    title: `${plan.perturbation}: ${perturbations[plan.perturbation].titleOf(plan, workload)}`,
    plan,
  }));

/** By the plan itself and not by its place: each shard learns alone, and may find one racing write more or less. */
export const shareOf = (plans: Planned[], shard: Shard | undefined): Planned[] =>
  shard ? plans.filter(({ title }) => digestOf(title) % shard.count === shard.index - 1) : plans;

/** What becomes of the writes of one undisturbed run. */
export function tallyWrites(learned: Learned): Exploration["writes"] {
  const { reference } = learned;
  const writes = reference.runs.at(-1)?.requests.filter(isWrite) ?? [];
  const reasonOf = (request: Request): string | undefined => {
    const { change } = request;
    if (isRoutine(request)) return "Leases and Events";
    if (!change) return "changed nothing";
    return reference.scope.matters(change) ? undefined : "changed only what is not compared";
  };
  const planned = stepsOf(learned).flatMap((step) => steadyWrites(step, reference)).length;
  const byReason = groupBy(writes, reasonOf);
  const unsteady = (byReason.get(undefined)?.length ?? 0) - planned;
  const pruned = [...byReason].flatMap(([reason, { length }]) => (reason ? { reason, count: length } : []));
  return {
    planned,
    pruned: unsteady > 0 ? [...pruned, { reason: "repeated, or not in every run", count: unsteady }] : pruned,
  };
}
