import { randomBytes } from "node:crypto";
import { readConfigs, type Config } from "../config/config.js";
import type { Plan } from "../config/plan.js";
import { lock } from "../engine/lock.js";
import { DRY_RUN_ID, planned, type PlannedCommand } from "../engine/operation.js";
import { planAfter, type Needs } from "../engine/preflight.js";
import type { StartedLab } from "../lab/start.js";
import { fit, hang, prose } from "../report/layout.js";
import { printable } from "../report/printable.js";
import type { Target } from "../report/result.js";
import { titleOf } from "../report/wording.js";
import { resolveSuites } from "../suite/inspect.js";
import { everySuiteSkipped, UnmetNeedError } from "../support/errors.js";
import type { Command, Invocation } from "./command.js";
import { bootLab, describeLab, enterLab, labNameOf } from "./fresh-lab.js";
import { lookAt } from "./look.js";
import { NEEDS } from "./needs.js";

interface DryRun {
  suite: string;
  plan: Plan;
  commands: PlannedCommand[];
}

export const dryRun: Command = async (invocation) => {
  const { args, settings, output, signal } = invocation;
  const { suites, optional } = await resolveSuites(settings, args, signal);
  const configs = readConfigs(settings, suites);
  let target: Target | undefined;
  const announce = (known: Target): void => {
    if (!target) output.progress.handle({ type: "target", target: (target = known) });
  };

  const runs: DryRun[] = [];
  const skipped: { suite: string; reason: string }[] = [];
  for (const config of configs) {
    try {
      runs.push(...(await rehearse(invocation, config, announce)));
    } catch (error) {
      if (!(error instanceof UnmetNeedError) || !optional.includes(config.suite)) throw error;
      skipped.push({ suite: config.suite, reason: error.message });
      output.text(`\n${prose(`SKIPPED ${config.suite}: ${error.message}`, output.style)}`);
    }
  }
  if (runs.length === 0) throw everySuiteSkipped();
  const closing = `Dry run: preflight passed, and nothing was changed. Give --seed ${runs[0]?.plan.seed} for the same choices.`;
  output.text(`\n${prose(closing, output.style)}`);
  output.document({ formatVersion: 1, dryRun: true, target, runs, ...(skipped.length > 0 && { skipped }) });
  return 0;
};

async function rehearse(
  { output, signal }: Invocation,
  config: Config,
  onTarget: (target: Target) => void,
): Promise<DryRun[]> {
  const { suite } = config;
  let lab: StartedLab | undefined;
  try {
    if (config.target === "lab") {
      const name = labNameOf(randomBytes(3).toString("hex"));
      onTarget(describeLab(name, config.lab));
      lab = await bootLab(name, config.lab, output.recorder(), signal);
    }
    const env = lab ? enterLab(lab.record, config) : process.env;
    const runs: DryRun[] = [];
    for (const base of config.plans) {
      const { preflight, survey } = await lookAt({ config, plan: base, env, signal, onTarget });
      const plan = planAfter(survey, base);
      const commands = [
        planned(lock, { runId: DRY_RUN_ID }),
        ...(await (NEEDS[suite] as Needs<unknown>).commands(survey.found, preflight)),
      ];
      runs.push({ suite, plan, commands });
      const row = (label: string, text: string): string[] =>
        hang(`  ${label.padEnd(10)}`, printable(text), output.style);
      const lines = [
        ...fit(printable(`${titleOf({ suite, plan })}, seed ${plan.seed}`), output.style),
        ...(plan.survivor ? row("survivor", plan.survivor) : row("chosen", survey.note)),
        ...(survey.victims.length > 0 ? row("victims", survey.victims.join(", ")) : []),
        // Scripts are shown exactly as they would run, so they are not wrapped.
        ...commands.flatMap(({ on, command }) =>
          `  [${on}] ${command.replaceAll("\n", "\n      ")}`.split("\n").map(printable),
        ),
        ...(config.suiteFile ? row("unlisted", `what ${config.suiteFile} adds to ${suite}`) : []),
      ];
      output.text(`\n${lines.join("\n")}\n`);
    }
    return runs;
  } finally {
    await lab?.stop();
  }
}
