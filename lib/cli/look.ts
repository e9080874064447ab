import "../scenarios/index.js";
import type { Config } from "../config/config.js";
import { DEADLINES } from "../config/deadlines.js";
import type { Plan } from "../config/plan.js";
import { runPreflight, type Needs, type Observe, type Preflight, type Survey } from "../engine/preflight.js";
import type { Target } from "../report/result.js";
import { NEEDS } from "./needs.js";

interface Look {
  config: Config;
  plan: Plan;
  env: NodeJS.ProcessEnv;
  signal: AbortSignal;
  onTarget: (target: Target) => void;
  observe?: Observe;
}

/** Preflight for the commands that change nothing. */
export function lookAt({ onTarget, ...look }: Look): Promise<{ preflight: Preflight; survey: Survey<unknown> }> {
  const { config } = look;
  return runPreflight(NEEDS[config.suite] as Needs<unknown>, {
    ...look,
    deadlines: DEADLINES[config.deadlines],
    needsConsent: false,
    report: () => undefined,
    onConnected: ({ name, version, approverImage }) =>
      onTarget({ kind: "cluster", name, version, approver: config.approverImage ?? approverImage }),
  });
}
