import { existsSync } from "node:fs";
import { rm } from "node:fs/promises";
import { readLab } from "../config/read-lab.js";
import { defaultSuite } from "../config/scenario.js";
import type { Settings } from "../config/settings.js";
import { chooseSuites } from "../config/suites.js";
import { destroyLab, findLab, labEnvironment, labFolder, listLabs, stateOf, type LabRecord } from "../lab/registry.js";
import { fitCommand, prose } from "../report/layout.js";
import { RefusedError } from "../support/errors.js";
import { quote } from "../support/shell.js";
import { didYouMean } from "../support/suggest.js";
import type { Command } from "./command.js";
import { bootLab, describeLab, reachCommand } from "./fresh-lab.js";

function nameOf(settings: Settings): string {
  const name = settings.text("name")?.toLowerCase() ?? "default";
  if (/^[a-z0-9]([a-z0-9-]{0,38}[a-z0-9])?$/.test(name)) return name;
  return settings.refuse("name", "cannot name a lab", "Use up to 40 letters, digits and inner dashes.");
}

const labNames = (): string[] => listLabs().map(({ name }) => name);

const summaryOf = (lab: LabRecord): Record<string, string> => ({
  name: lab.name,
  state: stateOf(lab),
  flavor: lab.options.flavor,
  platform: lab.options.platform,
  for: String(lab.options.suites ?? defaultSuite()),
  api: `https://127.0.0.1:${lab.ports.api}`,
  folder: labFolder(lab.name),
});

export const up: Command = async ({ settings, output, signal }) => {
  const isKops = settings.text("lab-flavor")?.toLowerCase() === "kops";
  const { suites } = chooseSuites(settings.all("for"), isKops ? "etcd-member-loss" : defaultSuite());
  const [name, options] = [nameOf(settings), readLab(settings, suites)];
  output.progress.handle({ type: "target", target: describeLab(name, options) });
  const lab = await bootLab(name, options, output.recorder(), signal);
  await lab.outlive();
  const [use, end] = [reachCommand(name), `quorum-drill lab down --name ${name}`].map((line) =>
    fitCommand(line, output.style, "Use it:  ".length).join("\n         "),
  );
  output.text(`\nUse it:  ${use}\nEnd it:  ${end}\n`);
  output.document({ formatVersion: 1, ...summaryOf(lab.record), env: labEnvironment(lab.record) });
  return 0;
};

export const env: Command = ({ settings, output }) => {
  const name = nameOf(settings);
  const lab = findLab(name);
  if (!lab || stateOf(lab) !== "running") {
    const others = listLabs()
      .filter((other) => stateOf(other) === "running")
      .map((other) => other.name);
    const running = others.length > 0 ? `Running now: ${others.join(", ")}. ` : "";
    throw new RefusedError(
      lab ? `the lab ${name} is ${stateOf(lab)}` : `there is no lab named ${name}`,
      `${lab ? "" : didYouMean(name, labNames())}${running}Start it with: quorum-drill lab up --name ${name}`,
    );
  }
  const variables = labEnvironment(lab);
  const lines = Object.entries(variables).map(([variable, value]) => `export ${variable}=${quote(value)}\n`);
  if (output.json) output.document({ formatVersion: 1, env: variables });
  else output.text(lines.join(""));
  return Promise.resolve(0);
};

export const list: Command = ({ output }) => {
  const labs = listLabs().map(summaryOf);
  const columns = ["name", "state", "flavor", "platform", "for", "api"];
  const rows = [
    columns.map((column) => column.toUpperCase()),
    ...labs.map((lab) => columns.map((column) => lab[column] ?? "")),
  ];
  const widths = columns.map((_, index) => Math.max(...rows.map((row) => row[index]?.length ?? 0)));
  const padded = rows.map((row) => row.map((cell, index) => cell.padEnd(widths[index] ?? 0)));
  const table = padded.map((cells) => `${cells.join("  ").trimEnd()}\n`).join("");
  output.text(labs.length > 0 ? table : prose("No labs. Start one with: quorum-drill lab up", output.style));
  output.document({ formatVersion: 1, labs });
  return Promise.resolve(0);
};

export const down: Command = async ({ settings, output }) => {
  const name = nameOf(settings);
  const [lab, existed] = [findLab(name), existsSync(labFolder(name))];
  // With no record, its starter died before the lab had begun.
  await (lab ? destroyLab(lab) : rm(labFolder(name), { recursive: true, force: true }));
  const meant = existed ? "" : didYouMean(name, labNames());
  const outcome = existed ? `The lab ${name} is gone.` : `There is no lab named ${name}; nothing to do. ${meant}`;
  output.text(prose(outcome.trimEnd(), output.style));
  output.document({ formatVersion: 1, name, removed: existed });
  return 0;
};
