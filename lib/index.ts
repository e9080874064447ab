// The public API. A suite imports nothing else.
import "./deprecated.js";

// The built-in scenarios: what each needs of a cluster, its steps and its judgement.
export * from "./scenarios/index.js";
export * from "./api.js";
export { exploreChecks, type ExploreCheck, type ExploreChecks, type ExploredState } from "./explore/checks.js";
export { diagnose } from "./diagnosis/diagnose.js";
