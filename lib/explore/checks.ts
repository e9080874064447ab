// The part of the public API with which a user adds checks to `explore`.
import type { KubeObject } from "../objects/types.js";

/** What a check sees, at the end of each step of every run. */
export interface ExploredState {
  /** The workload's file that was applied last. Undefined after the controller's start. */
  step: string | undefined;
  /** Every object of a kind, such as `Secret`, as it is now. */
  objects<T extends KubeObject = KubeObject>(kind: string): T[];
  /** Every change so far, in order. A creation has no `before`, and a removal no `after`. */
  history: { before?: KubeObject; after?: KubeObject; by?: "controller" | "workload" }[];
}

export interface ExploreCheck {
  /** Such as `password-never-changes`. */
  id: string;
  /** What must hold, as a sentence. */
  promise: string;
  /** Returns a line for each thing that breaks the promise. It does no I/O. */
  judge(state: ExploredState): string[];
}

export interface ExploreChecks {
  /** As the values of `--ignore`. */
  ignore?: string[];
  checks?: ExploreCheck[];
}

/** Gives types to the default export of the file that `explore --checks` names. */
export const exploreChecks = (definition: ExploreChecks): ExploreChecks => definition;
