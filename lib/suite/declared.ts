import type { Body } from "../engine/drill.js";
import type { SuiteNeeds } from "../engine/preflight.js";

export const DRILL = Symbol.for("quorum-drill.drill");

export interface DeclaredDrill {
  needs: SuiteNeeds<unknown>;
  body: Body<unknown>;
}

/** Undefined for a test that is no drill. */
export const drillOfTest = ({ fn }: Mocha.Test): DeclaredDrill | undefined =>
  (fn as { [DRILL]?: DeclaredDrill } | undefined)?.[DRILL];
