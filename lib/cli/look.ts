import type { Access } from "../cluster/cluster.js";
import type { Survey } from "../cluster/journal.js";
import type { Config } from "../config/config.js";
import { DEADLINES } from "../config/deadlines.js";
import type { Plan } from "../config/plan.js";
import { preflight, type PreflightInput } from "../drill/preflight.js";
import type { Target } from "../report/result.js";
import type { Invocation } from "./command.js";

/** Preflight for the commands that change nothing. */
export function lookAt(
  { signal }: Invocation,
  config: Config,
  env: NodeJS.ProcessEnv,
  onTarget: (target: Target) => void,
  observe?: PreflightInput["observe"],
): Promise<{ access: Access; survey: Survey }> {
  return preflight({
    ...{ env, config, signal, observe, deadlines: DEADLINES[config.deadlines], plan: config.plans[0] as Plan },
    needsConsent: false,
    report: () => undefined,
    onConnected: ({ name, version, approverImage }) =>
      onTarget({ kind: "cluster", name, version, approver: config.approverImage ?? approverImage }),
  });
}
