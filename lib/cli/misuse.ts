import { allFlags } from "../config/flags.js";
import { suiteNames } from "../config/scenario.js";
import { RefusedError } from "../support/errors.js";
import { quote } from "../support/shell.js";
import { nearest, offer } from "../support/suggest.js";
import { COMMANDS, type CommandSpec } from "./commands.js";
import type { Misuse } from "./program.js";

const seeHelp = (command: string): string => `See: ${["quorum-drill", command, "--help"].filter(Boolean).join(" ")}`;
const isFlagName = (name: string): boolean => Object.hasOwn(allFlags(), name);
const asking = (problem: string, meant: string[]): string =>
  meant.length > 0 ? `${problem}. ${offer(meant).trim()}` : problem;

/** Puts commander's complaint into our words, with what may have been meant. */
export function explainMisuse({ command, code, message }: Misuse): RefusedError {
  const spec = COMMANDS.find(({ name }) => name === command);
  const word = /'(.*)'/s.exec(message)?.[1];
  if (!spec) return noSuchCommand(command, word);
  // The value is left out, since one that was meant for another program may be a secret.
  const [, flag = "", separator] = /^([^=\s]*)([=\s])?/.exec(word ?? "") ?? [];
  if (code === "commander.optionMissingArgument")
    return new RefusedError(`${flag} needs a value`, `Give it one, or leave it out. ${seeHelp(command)}`);
  if (code === "commander.unknownOption") {
    if (separator !== " " || !isFlagName(flag.slice(2))) return noSuchFlag(spec, flag);
    return new RefusedError(`${flag} is quoted together with what follows it`, "Give each as a word of its own.");
  }
  const usage = ["quorum-drill", command, ...Object.keys(spec.args ?? {})].join(" ");
  const byName = spec.flags.includes("name") ? " [--name <name>]" : "";
  return new RefusedError(message.replace(/^error: |\.$/g, ""), `Use: ${usage}${byName}`);
}

function noSuchCommand(parent: string, word: string | undefined): RefusedError {
  const names = COMMANDS.map(({ name }) => name);
  const known = [
    ...new Set(
      names.flatMap((name) => (name.startsWith(parent) ? (name.slice(parent.length).trim().split(" ")[0] ?? []) : [])),
    ),
  ];
  const remedy = `Use one of: ${known.join(", ")}. ${seeHelp(parent)}`;

  if (word === undefined) return new RefusedError(`no ${parent && `${parent} `}command was given`, remedy);
  if (word.startsWith("-")) {
    const flag = word.replace(/=.*/s, "");
    if (isFlagName(flag.slice(2))) return new RefusedError(`${flag} must come after a command`, remedy);
    const meant = nearest(flag.replace(/^-+/, ""), ["help", "version"]).map((name) => `--${name}`);
    return new RefusedError(asking(`unknown option ${quote(flag)}`, meant), remedy);
  }

  const guesses = [
    nearest(word, [...known, "help"]).map((name) => `${parent} ${name}`.trim()),
    nearest(word, names),
    nearest(word, ["version"]).map((name) => `--${name}`),
    nearest(word, suiteNames()).map((suite) => `run ${suite}`),
  ];
  const meant = guesses.find(({ length }) => length > 0) ?? [];
  return new RefusedError(asking(`unknown command ${quote(`${parent} ${word}`.trim())}`, meant), remedy);
}

function noSuchFlag({ name: command, flags }: CommandSpec, flag: string): RefusedError {
  const name = flag.replace(/^-+/, "").toLowerCase().replaceAll("_", "-");
  if (isFlagName(name) && flags.includes(name) && flag === `--${name}`) {
    return new RefusedError(`${flag} takes no value`, `Give ${flag} alone, or leave it out.`);
  }
  const meant = nearest(name, [...flags, "help"]);
  const [elsewhere] = isFlagName(name) || meant.length === 0 ? nearest(name, Object.keys(allFlags())) : [];
  const takers = COMMANDS.filter((other) => other.flags.some((each) => each === elsewhere)).map((other) => other.name);
  if (takers.length === 0 || takers.includes(command)) {
    const problem = asking(
      `unknown option ${quote(flag)}`,
      meant.map((each) => `--${each}`),
    );
    const ofOwn =
      flags.includes("suite") && meant.length === 0 ? ". A flag of your own suite comes after its file" : "";
    return new RefusedError(problem, seeHelp(command) + ofOwn);
  }
  const owner = `--${elsewhere} is for ${new Intl.ListFormat("en-GB").format(takers)}, not for ${command}`;
  const problem = elsewhere === name ? owner : `unknown option ${quote(flag)}, and ${owner}`;
  return new RefusedError(problem, `Leave it out. ${seeHelp(command)}`);
}
