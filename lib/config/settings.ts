import { parseDuration } from "../support/duration.js";
import { RefusedError } from "../support/errors.js";
import { quote } from "../support/shell.js";
import { didYouMean } from "../support/suggest.js";
import { REPEATING_FLAGS, variableOf } from "./flag.js";

export type GivenFlags = Partial<Record<string, string[]>>;

const SWITCH_VALUES: Record<string, boolean> = {
  true: true,
  1: true,
  yes: true,
  on: true,
  false: false,
  0: false,
  no: false,
  off: false,
};

const lettersOf = (text: string): string => text.toLowerCase().replace(/[\s_-]/g, "");

/** The flags of a run that is replayed, and the file that they came from. */
export interface SavedFlags {
  file: string;
  flags: GivenFlags;
}

/** Flags over variables over a saved run, read as typed values. Every refusal names the source and its value. */
export class Settings {
  constructor(
    private readonly flags: GivenFlags,
    readonly env: NodeJS.ProcessEnv,
    private readonly saved?: SavedFlags,
  ) {}

  over(saved: SavedFlags): Settings {
    return new Settings(this.flags, this.env, saved);
  }

  with(flags: GivenFlags): Settings {
    return new Settings({ ...this.flags, ...flags }, this.env, this.saved);
  }

  has(name: string): boolean {
    return this.all(name).length > 0;
  }

  private savedValues(name: string): string[] | undefined {
    return this.flags[name] || this.env[variableOf(name)]?.trim() ? undefined : this.saved?.flags[name];
  }

  /** Every value of a flag. An empty variable is unset, but an empty flag is a mistake, as from `--survivor "$UNSET"`. */
  all(name: string): string[] {
    const given = this.flags[name]?.map((value) => value.trim());
    if (given?.includes("")) throw new RefusedError(`--${name} is empty`, `Give it a value, or leave it out.`);
    const variable = this.env[variableOf(name)] ?? "";
    const lines = REPEATING_FLAGS.includes(name) ? variable.split("\n") : [variable];
    return given ?? this.savedValues(name) ?? lines.map((line) => line.trim()).filter(Boolean);
  }

  text(name: string): string | undefined {
    return this.all(name).at(-1);
  }

  /** The flag or the variable as the user gave it. */
  cite(name: string): string {
    const value = quote(this.all(name).join(","));
    if (this.savedValues(name)) return `--${name} ${value}, saved in ${this.saved?.file},`;
    return this.flags[name] ? `--${name} ${value}` : `${variableOf(name)}=${value}`;
  }

  refuse(name: string, problem: string, remedy: string): never {
    throw new RefusedError(`${this.cite(name)} ${problem}`, remedy);
  }

  switch(name: string): boolean {
    const value = SWITCH_VALUES[this.text(name)?.toLowerCase() ?? "false"];
    if (typeof value === "boolean") return value;
    const meant = didYouMean(this.text(name) ?? "", ["true", "false"]);
    return this.refuse(name, "is neither true nor false", `${meant}Use true or false.`);
  }

  /** The items of a list, in lower case. */
  words(name: string): string[] {
    return this.all(name)
      .flatMap((value) => value.toLowerCase().split(/[\s,]+/))
      .filter(Boolean);
  }

  choices<T extends string>(name: string, allowed: readonly T[]): T[] | undefined {
    if (!this.has(name)) return undefined;
    const remedy = `Use one of: ${allowed.join(", ")}.`;
    const find = (text: string): T | undefined => allowed.find((value) => lettersOf(value) === lettersOf(text));
    const items = this.all(name).flatMap((value) => value.split(",").filter((item) => item.trim()));
    if (items.length === 0) this.refuse(name, "is not a known value", remedy);
    // A space may stand for a dash, as in "on survivor", or for a comma.
    const values = items.flatMap((item) => {
      const words = find(item) ? [item] : item.trim().split(/\s+/);
      const refuse = (word: string): never =>
        this.refuse(name, "is not a known value", (didYouMean(item, allowed) || didYouMean(word, allowed)) + remedy);
      return words.map((word) => find(word) ?? refuse(word));
    });
    return [...new Set(values)];
  }

  choice<T extends string>(name: string, allowed: readonly T[]): T | undefined {
    const [first, second] = this.choices(name, allowed) ?? [];
    return second === undefined ? first : this.refuse(name, "has several values", `Use one of: ${allowed.join(", ")}.`);
  }

  count(name: string, max: number, min = 0): number | undefined {
    const text = this.text(name);
    if (text === undefined) return undefined;
    if (/^\d+$/.test(text) && Number(text) >= min && Number(text) <= max) return Number(text);
    return this.refuse(name, "is not a whole number in range", `Use a number from ${min} to ${max}.`);
  }

  duration(name: string): number | undefined {
    const text = this.text(name);
    if (text === undefined) return undefined;
    const ms = parseDuration(text);
    // Longer ones would overflow a timer, which then fires at once.
    if (ms !== undefined && ms < 2 ** 31) return ms;
    return this.refuse(name, "is not a duration of up to 596h", "Write it with a unit, as Go does: 75s, 90m or 1h30m.");
  }

  /** The values of a `container=value` flag. Kubernetes has no capitals in such names; the value is kept as it is. */
  pairs(name: string, form: string): [string, string][] {
    return this.all(name).map((pair) => {
      const [, key, value] = /^([^=]+?)\s*=\s*(.+)$/s.exec(pair) ?? [];
      if (key !== undefined && value !== undefined) return [key.toLowerCase().replace(/\s*\/\s*/, "/"), value];
      return this.refuse(name, "has no container name or no value", `Write --${name} <container=${form}>.`);
    });
  }
}
