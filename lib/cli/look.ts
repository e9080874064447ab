import type { Config } from "../config/config.js";
import { DEADLINES } from "../config/deadlines.js";
import type { Plan } from "../config/plan.js";
import { runPreflight, type Observe, type Preflight, type Survey } from "../engine/preflight.js";
import type { Target } from "../report/result.js";
import { loadDrill } from "../suite/load.js";

interface Look {
  config: Config;
  plan: Plan;
  env: NodeJS.ProcessEnv;
  signal: AbortSignal;
  onTarget: (target: Target) => void;
  observe?: Observe;
}

/** Preflight for the commands that change nothing. */
export async function lookAt({ onTarget, ...look }: Look): Promise<{ preflight: Preflight; survey: Survey<unknown> }> {
  const { config } = look;
  return runPreflight((await loadDrill(config)).needs, {
    ...look,
    deadlines: DEADLINES[config.deadlines],
    needsConsent: false,
    report: () => undefined,
    onConnected: ({ name, version, approverImage }) =>
      onTarget({ kind: "cluster", name, version, approver: config.approverImage ?? approverImage }),
  });
}
