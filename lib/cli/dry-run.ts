import { randomBytes } from "node:crypto";
import { readConfig } from "../config/config.js";
import { plannedCommands } from "../drill/dry-run.js";
import type { StartedLab } from "../lab/start.js";
import { printable } from "../report/printable.js";
import type { Target } from "../report/result.js";
import type { Command } from "./command.js";
import { bootLab, describeLab, enterLab, labNameOf } from "./fresh-lab.js";
import { lookAt } from "./look.js";
import { chooseSuites } from "./suites.js";

export const dryRun: Command = async (invocation) => {
  const { args, settings, output, signal } = invocation;
  const config = readConfig(settings);
  const [suite] = chooseSuites(args);
  let target: Target | undefined;
  const announce = (known: Target): void => {
    if (!target) output.progress.handle({ type: "target", target: (target = known) });
  };

  let lab: StartedLab | undefined;
  try {
    if (config.target === "lab") {
      const name = labNameOf(randomBytes(3).toString("hex"));
      announce(describeLab(name, config.lab));
      lab = await bootLab(name, config.lab, output.recorder(), signal);
    }
    const { access, survey } = await lookAt(
      invocation,
      config,
      lab ? enterLab(lab.record, config) : process.env,
      announce,
    );
    const runs = [];
    for (const base of config.plans) {
      const plan = { ...base, survivor: survey.survivor.name, victims: survey.victims.map(({ name }) => name) };
      const commands = await plannedCommands(access, survey, config, plan);
      runs.push({ suite, plan, commands });
      const lines = [
        `${suite}, approver ${plan.approver}, seed ${plan.seed}`,
        `  survivor  ${plan.survivor}`,
        `  victims   ${plan.victims.join(", ")}`,
        ...commands.map(({ on, command }) => `  [${on}] ${command}`),
      ];
      output.text(`\n${lines.map(printable).join("\n")}\n`);
    }
    output.text(
      `\nDry run: preflight passed, and nothing was changed. Give --seed ${config.plans[0]?.seed} for the same survivor.\n`,
    );
    output.document({ formatVersion: 1, dryRun: true, target, runs });
    return 0;
  } finally {
    await lab?.stop();
  }
};
