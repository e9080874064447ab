import { randomBytes } from "node:crypto";
import { readConfigs, type Config } from "../config/config.js";
import type { Plan } from "../config/plan.js";
import { scenarioNamed } from "../config/scenario.js";
import type { PlannedCommand } from "../engine/cluster.js";
import type { Body } from "../engine/drill.js";
import { planAfter } from "../engine/preflight.js";
import { rehearse } from "../engine/rehearsal.js";
import type { StartedLab } from "../lab/start.js";
import { fit, hang, prose } from "../report/layout.js";
import { printable } from "../report/printable.js";
import type { Target } from "../report/result.js";
import { titleOf } from "../report/wording.js";
import { loadDrill, resolveSuites } from "../suite/load.js";
import { everySuiteSkipped, UnmetNeedError } from "../support/errors.js";
import type { Command, Invocation } from "./command.js";
import { bootLab, describeLab, enterLab, labNameOf } from "./fresh-lab.js";
import { lookAt } from "./look.js";

interface ListedRun {
  suite: string;
  plan: Plan;
  commands: PlannedCommand[];
}

export const dryRun: Command = async (invocation) => {
  const { args, settings, output } = invocation;
  const { suites, optional } = await resolveSuites(settings, args);
  const configs = readConfigs(settings, suites);
  let target: Target | undefined;
  const announce = (known: Target): void => {
    if (!target) output.progress.handle({ type: "target", target: (target = known) });
  };

  const runs: ListedRun[] = [];
  const skipped: { suite: string; reason: string }[] = [];
  for (const config of configs) {
    try {
      runs.push(...(await dryRunsOf(invocation, config, announce)));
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

async function dryRunsOf(
  { output, signal }: Invocation,
  config: Config,
  onTarget: (target: Target) => void,
): Promise<ListedRun[]> {
  const { suite } = config;
  let lab: StartedLab | undefined;
  try {
    if (config.target === "lab") {
      const name = labNameOf(randomBytes(3).toString("hex"));
      onTarget(describeLab(name, config.lab));
      lab = await bootLab(name, config.lab, output.recorder(), signal);
    }
    const env = lab ? enterLab(lab.record, config) : process.env;
    const runs: ListedRun[] = [];
    for (const base of config.plans) {
      const { preflight, survey } = await lookAt({ config, plan: base, env, signal, onTarget });
      const plan = planAfter(survey, base);
      const { needs, body } = await loadDrill(config);
      // Such a file was not written to be rehearsed, and its body might act by other means than ours.
      const isUnlisted = config.suiteFile !== undefined && !scenarioNamed(suite).own;
      const listOnly: Body<unknown> = async ({ cluster, found }) => {
        cluster.dryRun?.commands.push(...((await needs.commands?.(found, preflight)) ?? []));
      };
      const ofBase = async (): Promise<Body<unknown>> =>
        needs.commands ? listOnly : (await loadDrill({ suite })).body;
      const commands = await rehearse(isUnlisted ? await ofBase() : body, preflight, survey);
      runs.push({ suite, plan, commands });
      const row = (label: string, text: string): string[] =>
        hang(`  ${label.padEnd(10)}`, printable(text), output.style);
      const lines = [
        ...fit(printable(`${titleOf({ suite, plan })}, seed ${plan.seed}`), output.style),
        ...row("harm", `it ${needs.harm} the cluster ${preflight.facts.name}`),
        ...(plan.survivor ? row("survivor", plan.survivor) : row("chosen", survey.note)),
        ...(survey.victims.length > 0 ? row("victims", survey.victims.join(", ")) : []),
        // Scripts are shown exactly as they would run, so they are not wrapped.
        ...commands.flatMap(({ on, command }) =>
          `  [${on}] ${command.replaceAll("\n", "\n      ")}`.split("\n").map(printable),
        ),
        ...(isUnlisted ? row("unlisted", `what ${config.suiteFile} adds to ${suite}`) : []),
      ];
      output.text(`\n${lines.join("\n")}\n`);
    }
    return runs;
  } finally {
    await lab?.stop();
  }
}
