import type { Config } from "./config.js";
import { valueIn } from "./option.js";
import { scenarioNamed } from "./scenario.js";
import type { Settings } from "./settings.js";

/** The most runs that one command plans, which bounds its memory and its reports. */
export const MAX_RUNS = 10_000;
const MAX_JOBS = 256;

/** Counted from 1. */
export interface Shard {
  index: number;
  count: number;
}

/** What lies above single runs: how often, how many at once, and which share of them. */
export interface HuntOptions {
  /** Absent unless the user gave it, since each kind of hunt has its own default. */
  repeat?: number;
  untilFailure: boolean;
  jobs: number;
  shard?: Shard;
  minimize: boolean;
}

export function readHuntOptions(settings: Settings, config: Pick<Config, "target" | "onFailure">): HuntOptions {
  const options: HuntOptions = {
    repeat: settings.count("repeat", MAX_RUNS, 1),
    untilFailure: settings.switch("until-failure"),
    jobs: settings.count("jobs", MAX_JOBS, 1) ?? 1,
    shard: readShard(settings),
    minimize: settings.switch("minimize"),
  };
  if (options.jobs > 1 && config.target === "cluster") {
    settings.refuse(
      "jobs",
      "is for fresh labs: a cluster can take only one drill at a time",
      "Leave it out. With several clusters, give each a --shard.",
    );
  }
  if (options.minimize) {
    const refuse = (flag: string, why: string): never =>
      settings.refuse(flag, `does not work with --minimize, ${why}`, "Leave one of them out.");
    if (options.shard) refuse("shard", "where each run depends on the one before");
    if (options.untilFailure) refuse("until-failure", "which goes on after a failure");
    if (config.onFailure === "keep") refuse("on-failure", "which goes on after a failure");
  }
  return options;
}

export function readShard(settings: Settings): Shard | undefined {
  const text = settings.text("shard");
  if (text === undefined) return undefined;
  const [, index = NaN, count = NaN] = /^(\d+)\s*\/\s*(\d+)$/.exec(text)?.map(Number) ?? [];
  if (index >= 1 && index <= count && count <= MAX_RUNS) return { index, count };
  return settings.refuse(
    "shard",
    `is not I/N with I from 1 to N, and N up to ${MAX_RUNS}`,
    index === 0
      ? "Shards are counted from 1: add 1 to an index that starts at 0, as JOB_COMPLETION_INDEX does."
      : "Write it as --shard 2/5 for the second of five shares.",
  );
}

/** The flags in use that ask for something other than each plan once, in turn. */
export function huntingFlagsIn(settings: Settings): string[] {
  return [
    ...(["repeat", "jobs"] as const).filter((flag) => settings.has(flag) && settings.text(flag) !== "1"),
    ...(["until-failure", "minimize"] as const).filter((flag) => settings.switch(flag)),
    ...(["shard", "replay"] as const).filter((flag) => settings.has(flag)),
  ];
}

/** Plain `mocha` runs the first plan. Whatever else the user asked for would be dropped without a word. */
export function requireSingleRun(settings: Settings, { suite, plans }: Config): void {
  const remedy = "Use quorum-drill run.";
  for (const flag of huntingFlagsIn(settings)) settings.refuse(flag, "does not work under mocha", remedy);
  for (const one of scenarioNamed(suite).options.filter(({ readEach }) => readEach)) {
    const [{ flag }, values] = [one, new Set(plans.map((plan) => valueIn(plan, one))).size];
    if (values > 1 && settings.has(flag)) settings.refuse(flag, `is ${values} plans, and mocha runs one`, remedy);
  }
  if (plans.some(({ builds }) => builds)) settings.refuse("lab-bin", "compares builds, and mocha runs one", remedy);
}
