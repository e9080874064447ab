// The other spellings that a command line may have. Only words are changed here: commander says what they mean.
import { allFlags, takesList } from "../config/flags.js";
import { parseDuration } from "../support/duration.js";

const COMMAND_WORDS = /^(help )?(lab )?(help )?\S+/;

/** Values, paths and all after `--` keep their case. */
export function respell(argv: readonly string[]): string[] {
  const end = argv.includes("--") ? argv.indexOf("--") : argv.length;
  const folded = argv.slice(0, end).map((word) => word.trim().toLowerCase());
  const command = folded
    .slice(0, COMMAND_WORDS.exec(folded.join(" "))?.[0].split(" ").length ?? 0)
    .filter((word) => /^\w/.test(word));
  const rest = argv.slice(command.length, end).map(respellFlag).reduce(joinSplitValue, []);
  const help = command.includes("help") ? ["--help"] : [];
  return [...command.filter((word) => word !== "help"), ...rest, ...help, ...argv.slice(end)];
}

/** One dash will do, as in Go's programs, and so will the long one that a chat or an editor makes of two. */
function respellFlag(word: string): string {
  const [, typed = "", value = ""] = /^\s*(?:--|[-–—])([\w-]+)\s*(=.*)?$/s.exec(word) ?? [];
  const name = typed.toLowerCase().replaceAll("_", "-");
  return Object.hasOwn(allFlags(), name) || ["help", "version"].includes(name) ? `--${name}${value}` : word;
}

/** A shell splits `a, b` and `1h 30m`. */
function joinSplitValue(words: string[], next: string): string[] {
  const [, name = "", value = ""] = /(?:^|\0)--([\w-]+)[=\0](?!--)([^\0]*)$/.exec(words.slice(-2).join("\0")) ?? [];
  const flag = allFlags()[name];
  if (!flag || !/^\s*[^\s-]/.test(next)) return [...words, next];
  const continuesList = takesList(name, flag) && (value.trim().endsWith(",") || next.trim().startsWith(","));
  const continuesTime =
    flag.value === "duration" && (/^[\d.]+$/.test(next) || parseDuration(`${value} ${next}`) !== undefined);
  return continuesList || continuesTime ? words.with(-1, `${words.at(-1)} ${next}`) : [...words, next];
}
