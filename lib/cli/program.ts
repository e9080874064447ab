import type { CommanderError, Command as Program } from "commander";
import { createRequire } from "node:module";
import { helpOf, REPEATING_FLAGS, variableOf, type Flag } from "../config/flag.js";
import { allFlags, takesList } from "../config/flags.js";
import { SCENARIOS, takersOf } from "../config/scenario.js";
import type { GivenFlags } from "../config/settings.js";
import { foldCommand } from "../report/terminal-command.js";
import { packageVersion } from "../support/package-root.js";
import { COMMANDS, type CommandSpec } from "./commands.js";
import { respell } from "./spelling.js";

// An import would first have Node scan commander's CommonJS source for its exports, and --help would wait for that.
const require = createRequire(import.meta.url);
const commander = require("commander") as typeof import("commander");

/** Above this many flags, a command's help sorts them under headings. */
const FEW_FLAGS = 12;
const HELP_WIDTH = 80;

const headings = (): [heading: string, holds: (flag: string) => boolean][] => [
  ["What to drill:", (flag) => ["target", "confirm", "suite", "seed", "dry-run"].includes(flag)],
  ...SCENARIOS.map(({ name }): [string, (flag: string) => boolean] => [
    `The ${name} suite:`,
    (flag) => takersOf(flag).join() === name,
  ]),
  ["Several suites:", (flag) => takersOf(flag).length > 0],
  ["A fresh lab:", (flag) => flag.startsWith("lab-") || flag === "programs"],
  ["Hunting flakes:", (flag) => ["repeat", "until-failure", "jobs", "shard", "replay", "minimize"].includes(flag)],
  ["Time:", (flag) => ["deadlines", "settle", "timeout"].includes(flag)],
  ["Verdict and output:", () => true],
];

const TOP_EXAMPLES = [
  "quorum-drill doctor --target lab",
  "quorum-drill run",
  "quorum-drill run --lab-bug stale-cache --approver on-survivor",
  "quorum-drill diagnose must-gather.tar.gz",
  "quorum-drill help lab up",
];
const EXIT_CODES = "Exit codes: 0 pass, 1 a fault was found, 2 refused, 3 no verdict.";
const LAB_EXAMPLES = [
  "quorum-drill lab up",
  'eval "$(quorum-drill lab env)"',
  "quorum-drill run",
  "quorum-drill lab down",
];

export interface Choice {
  spec: CommandSpec;
  args: string[];
  flags: GivenFlags;
}

/** What commander could not parse, and the command that it had reached. */
export interface Misuse {
  command: string;
  code: string;
  message: string;
}

/** Commander would exit here. Help and the version are no misuse. */
const stopIn =
  (command: string) =>
  (error: CommanderError): never => {
    throw Object.assign(error, { command });
  };

/** Undefined once help or the version is printed. It prints no errors. */
export function parseCommandLine(argv: readonly string[]): Choice | Misuse | undefined {
  const words = respell(argv);
  let chosen: Choice | undefined;
  try {
    createProgram((choice) => (chosen = choice), words).parse(words, { from: "user" });
    return chosen;
  } catch (error) {
    if (!(error instanceof commander.CommanderError)) throw error;
    return error.exitCode === 0 ? undefined : (error as CommanderError & Misuse);
  }
}

/** The suites that a command names before its first unknown flag, which one of them may declare. */
export function suitesNamedIn(argv: readonly string[]): string[] {
  const words = respell(argv);
  const [name = "", ...rest] = words;
  if (!["run", "doctor"].includes(name)) return [];
  const command = createProgram(() => undefined, words).commands.find((one) => one.name() === name);
  try {
    return command?.parseOptions(rest).operands ?? [];
  } catch (error) {
    // parseCommandLine reports it.
    if (error instanceof commander.CommanderError) return [];
    throw error;
  }
}

/** With `words`, only a command that they name gets its flags, which take most of the time. */
export function createProgram(onChosen: (choice: Choice) => void, words?: string[]): Program {
  const program = new commander.Command("quorum-drill")
    .description(
      "Tests whether a Kubernetes control plane and its controllers recover from failures, and names the cause if not.",
    )
    .version(packageVersion(), "-V, --version", "print the version")
    .helpOption("-h, --help", "print this help")
    .helpCommand("help [command]", "print a command's flags and examples")
    .showSuggestionAfterError(false)
    .exitOverride(stopIn(""))
    .enablePositionalOptions()
    // Or `rnu --help` would get the general help, and exit 0.
    .passThroughOptions()
    .configureHelp({ minWidthToWrap: 20, subcommandTerm })
    .configureOutput({ outputError: () => undefined })
    .addHelpText("after", `\n${EXIT_CODES}\n${examplesText(TOP_EXAMPLES)}`);

  const isNamed = ({ name }: CommandSpec): boolean => name.split(" ").every((word) => words?.includes(word) ?? true);
  const specs = COMMANDS.map((spec) => (isNamed(spec) ? spec : { ...spec, flags: [] }));
  const isOfLab = ({ name }: CommandSpec): boolean => name.startsWith("lab ");
  for (const spec of specs.filter((each) => !isOfLab(each))) register(program, spec, onChosen, words);
  const lab = program
    .command("lab")
    .exitOverride(stopIn("lab"))
    .passThroughOptions()
    .description("manage local clusters that stay up: up, env, list, down")
    .addHelpText("after", examplesText(LAB_EXAMPLES));
  for (const spec of specs.filter(isOfLab)) register(lab, spec, onChosen, words);
  return program;
}

/** Without the `[options]` that every command has. */
function subcommandTerm(command: Program): string {
  return `${command.name()} ${command.usage().replace("[options]", "").trim()}`.trim();
}

function register(parent: Program, spec: CommandSpec, onChosen: (choice: Choice) => void, words: string[] = []): void {
  const command = parent
    .command(spec.name.replace(/.* /, ""))
    .description(spec.summary)
    .exitOverride(stopIn(spec.name));
  for (const [form, meaning] of Object.entries(spec.args ?? {})) command.argument(form, meaning);

  const groups = headings();
  const isGrouped = spec.flags.length > FEW_FLAGS && !spec.help;
  const placeOf = (flag: string): number => (isGrouped ? groups.findIndex(([, holds]) => holds(flag)) : 0);
  const flags: GivenFlags = {};
  const known = allFlags();
  for (const name of spec.flags.toSorted((a, b) => placeOf(a) - placeOf(b))) {
    const flag = known[name] as Flag;
    if (isGrouped) command.optionsGroup(groups[placeOf(name)]?.[0] ?? "");
    command.option(flag.value ? `--${name} <${flag.value}>` : `--${name}`, spec.help?.[name] ?? helpOf(flag));
    command.on(`option:${name}`, (text: string = "true") => {
      // In `--artifacts $UNSET --dry-run`, taking the next word would start a real drill.
      if (text.startsWith("--") && words.includes(text))
        command.error(`'--${name}'`, { code: "commander.optionMissingArgument" });
      flags[name] = REPEATING_FLAGS.includes(name) || takesList(name, flag) ? [...(flags[name] ?? []), text] : [text];
    });
  }
  // Declared again, so that it joins the last heading.
  if (isGrouped) command.helpOption("-h, --help", "print this help");

  const [sample = "json"] = spec.flags;
  command.addHelpText(
    "after",
    () => `\nEach flag has a variable: ${variableOf(sample)} for --${sample}.\n${examplesText(spec.examples)}`,
  );
  command.action(() => onChosen({ spec, args: command.args, flags }));
}

function examplesText(examples: string[]): string {
  const lines = examples.flatMap((example) => foldCommand(example, HELP_WIDTH - 2));
  return `\nExamples:\n${lines.map((line) => `  ${line}`).join("\n")}`;
}
