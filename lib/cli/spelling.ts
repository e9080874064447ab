import type { Flag } from "../config/flag.js";
import { allFlags, takesList } from "../config/flags.js";
import { parseDuration } from "../support/duration.js";
import { commandsUnder } from "./commands.js";

/** A command line in the one spelling that the parser knows. */
export interface Spelled {
  /** The known commands that it starts with, such as `lab up`. */
  command: string;
  /** What follows them. Each flag is one word with its value, as in `--seed=7`. */
  rest: string[];
  /** The first flag that needs a value and has none. */
  valueless?: string;
}

export const isFlagName = (name: string): boolean => Object.hasOwn(allFlags(), name);

/** Forgives case and spaces in commands and in the names of flags. Values, paths and all after `--` keep their case. */
export function respell(argv: readonly string[]): Spelled {
  const words = [...argv];
  let command = "";
  let wantsHelp = false;
  for (;;) {
    const word = words[0]?.trim().toLowerCase() ?? "";
    const known = commandsUnder(command);
    if (known.includes(word)) command = `${command} ${word}`.trim();
    else if (word === "help" && known.length > 0) wantsHelp = true;
    else break;
    words.shift();
  }

  const rest: string[] = [];
  let valueless: string | undefined;
  while (words[0] !== undefined && words[0] !== "--") {
    const word = words.shift() ?? "";
    const flag = flagIn(word);
    if (!flag) rest.push(word);
    else if (isFlagName(flag.name) && (allFlags()[flag.name] as Flag).value) {
      const value = takeValue(flag.name, flag.value, words);
      if (value === undefined) valueless ??= flag.name;
      rest.push(`--${flag.name}=${value ?? ""}`);
    } else rest.push(flag.value === undefined ? `--${flag.name}` : `--${flag.name}=${flag.value}`);
  }
  return { command, rest: [...rest, ...(wantsHelp ? ["--help"] : []), ...words], valueless };
}

/** One dash will do, as in Go's programs, and so will the long one that a chat or an editor makes of two. */
function flagIn(word: string): { name: string; value?: string } | undefined {
  const [, typed = "", value] = /^\s*(?:--|[-–—])([\w-]+)\s*(?:=(.*))?$/s.exec(word) ?? [];
  const name = typed.toLowerCase().replaceAll("_", "-");
  return isFlagName(name) || name === "help" || name === "version" ? { name, value } : undefined;
}

/** A flag's whole value. What of it is still in `words` is removed from them. */
function takeValue(name: string, attached: string | undefined, words: string[]): string | undefined {
  const [next = "--"] = words;
  // In `--artifacts $UNSET --dry-run`, taking the next word would start a real drill.
  if (attached === undefined && (next.startsWith("--") || flagIn(next))) return undefined;
  let value = attached ?? words.shift() ?? "";
  while (words[0] !== undefined && continues(name, value, words[0])) value += ` ${words.shift()}`;
  return value;
}

/** Whether the shell has split one value, as it does `a, b` and `1h 30m`. */
function continues(name: string, value: string, next: string): boolean {
  if (next.trim().startsWith("-") || !next.trim()) return false;
  if (takesList(name, allFlags()[name] as Flag)) return value.trim().endsWith(",") || next.trim().startsWith(",");
  const isDuration = (allFlags()[name] as Flag).value === "duration";
  return isDuration && (/^[\d.]+$/.test(next) || parseDuration(`${value} ${next}`) !== undefined);
}
