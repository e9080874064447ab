import { existsSync } from "node:fs";
import { basename } from "node:path";
import { readConfigs, readSuites, sshVariableIn, type Config } from "../config/config.js";
import { LAB_FLAGS } from "../config/flags.js";
import { flagsOfRun } from "../config/rerun.js";
import { scenarioNamed } from "../config/scenario.js";
import type { GivenFlags, Settings } from "../config/settings.js";
import { loadDrill } from "../suite/load.js";
import { absolutePath } from "../support/absolute-path.js";
import { RefusedError } from "../support/errors.js";
import type { Digests } from "./fingerprint.js";
import { readSavedRuns, type SavedRun } from "./saved-runs.js";

/** Both choose the code under test, so giving either replaces both. */
const OF_THE_BUILD: string[] = ["lab-bug", "lab-bin"];

export interface Replay {
  configs: Config[];
  /** By path, the digests that the binaries had in the saved runs. */
  digests: Digests;
}

/** Saved runs are turned back into flags, so that they are checked as flags are, and a given flag overrides them. */
export function readReplay(settings: Settings, args: string[]): Replay {
  const runs = chooseRuns(settings, args);
  const suites = [...new Set(runs.map(({ config }) => config.suite))];
  const keepsBuild = !OF_THE_BUILD.some((flag) => settings.has(flag));

  const configs = runs.flatMap((run) => {
    const changesTarget = isMovedToOtherTarget(settings, run);
    const { options } = scenarioNamed(run.config.suite);
    const ofOneTarget = [
      ...LAB_FLAGS,
      "deadlines",
      ...options.flatMap((one) => (one.namesPartOfCluster ? one.flag : [])),
    ];
    const dropped = [...(changesTarget ? ofOneTarget : []), ...(keepsBuild ? [] : OF_THE_BUILD)];
    const flags: GivenFlags = {};
    for (const { flag, value = "true", isDefault } of flagsOfRun(run.config, run.plan)) {
      if (!isDefault && !dropped.includes(flag)) (flags[flag] ??= []).push(value);
    }
    const builds = keepsBuild && !changesTarget && run.plan.builds;
    // Read with all suites, since a given flag need fit only one of them.
    const { suiteFile } = run.config;
    return readConfigs(settings.over({ file: run.file, flags }), suites)
      .filter(({ suite }) => suite === run.config.suite)
      .map((config) => (suiteFile === undefined ? config : { ...config, suiteFile }))
      .map((config) => (builds ? { ...config, plans: config.plans.map((plan) => ({ ...plan, builds })) } : config));
  });
  if (new Set(configs.map(({ target }) => target)).size > 1) {
    settings.refuse("replay", "holds runs of both a lab and a cluster", "Add --target, or name one runs/<n>.");
  }
  const digests = runs.flatMap(({ config, binaries = {} }) =>
    Object.entries(binaries).map(([container, digest]) => [config.lab.binaries[container] ?? "", digest] as const),
  );
  return { configs, digests: new Map(digests) };
}

/** Loads what declares the options of the saved runs. */
export async function prepareReplay(settings: Settings, args: string[]): Promise<void> {
  for (const { config, file } of chooseRuns(settings, args)) {
    const suite = config.suiteFile === undefined ? config.suite : (await loadDrill(config)).needs.suite;
    if (suite !== config.suite)
      throw new RefusedError(
        `${file} is a plan of ${config.suite}, and ${config.suiteFile} now declares ${suite}`,
        "Name the file as it was then.",
      );
    await scenarioNamed(suite).prepare?.();
  }
}

function chooseRuns(settings: Settings, args: string[]): SavedRun[] {
  const saved = readSavedRuns(absolutePath(settings.text("replay") ?? ""));
  const choice = args.length > 0 || settings.has("suite") ? readSuites(settings, args) : undefined;
  const named = choice && [...choice.suites, ...(choice.files ?? []).map((file) => basename(file))];
  const runs = saved
    .filter(({ config }) => named?.includes(basename(config.suiteFile ?? config.suite)) ?? true)
    .map((run) => {
      const suiteFile = choice?.files?.find((file) => basename(file) === basename(run.config.suiteFile ?? ""));
      return suiteFile === undefined ? run : { ...run, config: { ...run.config, suiteFile } };
    });
  const lost = runs.find(({ config: { suiteFile } }) => suiteFile !== undefined && !existsSync(suiteFile));
  if (lost)
    settings.refuse(
      "replay",
      `needs the suite ${lost.config.suiteFile}, which is not there`,
      "Name its path now as an argument.",
    );
  if (runs.length === 0) settings.refuse("replay", `holds no run of ${named?.join(" or ")}`, "Name no suite.");
  const failures = runs.filter(({ failed }) => failed);
  return settings.switch("minimize") && failures.length > 0 ? failures : runs;
}

/** Only `--target` moves a plan. A lab's plan is not run at all where the environment says "cluster". */
function isMovedToOtherTarget(settings: Settings, { file, config }: SavedRun): boolean {
  const named = settings.choice("target", ["lab", "cluster"]);
  const hint = sshVariableIn(settings.env) ?? (settings.has("confirm") && settings.cite("confirm"));
  if (!named && hint && config.target === "lab") {
    throw new RefusedError(
      `${file} is the plan of a run on a fresh lab, but ${hint} means a cluster`,
      "Add --target lab or --target cluster.",
    );
  }
  return named !== undefined && named !== config.target;
}
