import type { ZodObject } from "zod";
import type { Advice } from "../support/advice.js";
import type { Option, ReadContext } from "./option.js";
import type { Settings } from "./settings.js";

/** What the command line must know of a suite before it runs. Help waits for it, so its steps are declared elsewhere. */
export interface Scenario {
  name: string;
  /** In the order of commands and test names. */
  options: Option[];
  /** What it adds to the configuration beside its options. */
  configure?: (settings: Settings, context: Omit<ReadContext, "plan">) => object;
  /** What a failure can be put down to, in the order of findings. */
  causes: Record<string, Advice>;
  /** What it needs on a real cluster. A shorter `--timeout` is refused. */
  cloudRunMs: number;
  /** It is not part of `all`. */
  onlyByName?: true;
  /** Declared by a user's file, and so run by its path. `base` is the built-in suite whose lab it takes. */
  own?: { base?: string };
  /** Loads what its options need in order to be read. */
  prepare?: () => Promise<unknown>;
  /** The `--lab-bug` that it shows, and its usual `--lab-flavor`. */
  lab?: { bug?: string; flavor?: string };
  /** The schema of its fields in `drill.json`. */
  record?: () => Promise<{ record: ZodObject }>;
  /** Loads its part of `diagnose`. */
  diagnosis?: () => Promise<unknown>;
}

export const SCENARIOS: Scenario[] = [];

export function declareScenario(scenario: Scenario): Scenario {
  SCENARIOS.push(scenario);
  return scenario;
}

export const findScenario = (name: string): Scenario | undefined => SCENARIOS.find((one) => one.name === name);

export function scenarioNamed(name: string): Scenario {
  const scenario = findScenario(name);
  if (!scenario) throw new Error(`no scenario is named ${name}`);
  return scenario;
}

export const suiteNames = (): string[] => SCENARIOS.flatMap(({ name, own }) => (own ? [] : name));
export const defaultSuite = (): string => suiteNames()[0] ?? "";
export const isSuite = (name: string): boolean => suiteNames().includes(name);
export const takesFlag = (suite: string, flag: string): boolean =>
  scenarioNamed(suite).options.some((one) => one.flag === flag);

/** One that several scenarios share comes once. */
export const allOptions = (): Option[] => [...new Set(SCENARIOS.flatMap(({ options }) => options))];

export const declaredCauses = (): Map<string, Advice> =>
  new Map(SCENARIOS.flatMap(({ causes }) => Object.entries(causes)));

export const takersOf = (flag: string): string[] =>
  SCENARIOS.map(({ name }) => name).filter((suite) => takesFlag(suite, flag));
