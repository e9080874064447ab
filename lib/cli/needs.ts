import * as scenarios from "../scenarios/index.js";
import type { Needs } from "../engine/preflight.js";

export const NEEDS = Object.fromEntries((Object.values(scenarios) as Needs<unknown>[]).map((one) => [one.suite, one]));
