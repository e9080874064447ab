import { z } from "zod";
import { PERTURBATIONS } from "../../config/perturbations.js";
import type { Reference } from "../compare/reference.js";
import type { Trial } from "../trial.js";
import type { WorkloadStep } from "../workload.js";
import { ACTIONS } from "../writes.js";

const step = z.int().nonnegative();

/** One perturbation at one place. Steps are counted from 1, and 0 is the controller's start. */
export const explorePlan = z.object({
  perturbation: z.enum(PERTURBATIONS),
  /** The step in which it happens or, for a stale view, after which. */
  step,
  /** The write that it follows. A stale view is of the moment before that write. */
  write: z.object({ step, action: z.enum(ACTIONS), object: z.string(), nth: z.int().positive() }).optional(),
  /** Whose cache or watch it concerns. */
  resource: z.string().optional(),
  /** The last step that a watch is away for. */
  lastStep: step.optional(),
});
export type ExplorePlan = z.infer<typeof explorePlan>;

/** The lower the `rank`, the likelier it is to find a bug. */
export type Candidate = Omit<ExplorePlan, "perturbation"> & { rank: number };

export interface Learned {
  reference: Reference;
  workload: WorkloadStep[];
}

export interface Perturbation {
  cause: string;
  /** The usual fix for a bug of this kind. */
  fix: string;
  /** Its plans, and for what it cannot apply to, why not. */
  plan(learned: Learned): { candidates: Candidate[]; obstacles: string[] };
  titleOf(plan: ExplorePlan, workload: WorkloadStep[]): string;
  /** Plays the trial at least through the perturbation, and sets its `proof` if that happened. */
  play(trial: Trial, plan: ExplorePlan): Promise<void>;
}

/** The controller's start, and each file. */
export const stepsOf = ({ workload }: Learned): number[] => [0, ...workload.map((_, index) => index + 1)];
