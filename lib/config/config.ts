import { formatDuration, seconds } from "../support/duration.js";
import { RefusedError } from "../support/errors.js";
import { DEADLINE_PROFILES, usualDeadlines } from "./deadlines.js";
import { LAB_FLAGS } from "./flags.js";
import { valueIn } from "./option.js";
import type { Plan } from "./plan.js";
import { readLabBuilds } from "./read-lab.js";
import { readPlans, readRunOptions, readSeed } from "./read-plans.js";
import type { RunConfig } from "./run-record.js";
import { allOptions, declaredCauses, defaultSuite, scenarioNamed, takersOf } from "./scenario.js";
import type { Settings } from "./settings.js";
import { chooseSuitesOrFiles, type ChosenSuite, type SuiteChoice } from "./suites.js";

const LAB_RUN_MS = seconds(90);
const REAL_LAB_RUN_MS = seconds(240);

/** What `run` and `doctor` were asked to do with one suite, validated. Plain data with no secret in it. */
export interface Config extends RunConfig {
  confirm?: string;
  plans: Plan[];

  /** The command may run this suite more than once on the same cluster. */
  repeatsOnCluster?: true;

  settleMs: number;
  timeoutMs?: number;
  onFailure: "heal" | "keep";

  strictWatches: boolean;
  expect?: string;
  dryRun: boolean;
}

const isSet = (value: string | undefined): boolean => Boolean(value?.trim());

export const sshVariableIn = (env: NodeJS.ProcessEnv): string | undefined =>
  Object.keys(env).find((name) => name.startsWith("KUBE_SSH_") && isSet(env[name]));

/** One configuration for each suite, or for each of its builds where `--lab-bin` compares some. They share a seed. */
export function readConfigs(settings: Settings, chosen: ChosenSuite[]): Config[] {
  const entries = chosen.map((one) => (typeof one === "string" ? { suite: one, file: undefined } : one));
  const suites = entries.map(({ suite }) => suite);
  const target = readTarget(settings);
  requireFittingFlags(settings, suites);
  const expect = settings.choice("expect", [...declaredCauses().keys()]);
  const seed = readSeed(settings);
  const labs = readLabBuilds(
    settings,
    suites.map((suite) => [scenarioNamed(suite).own?.base ?? suite]),
  );

  const variants = entries.flatMap((entry, index) => (labs[index] ?? []).map((build) => ({ ...entry, ...build })));
  return variants.map(({ suite, file, lab, builds }) => {
    const context = { target, lab, expect };
    const plans = readPlans(settings, suite, seed, context);
    const repeats =
      plans.length > 1 ||
      Number(settings.text("repeat")) > 1 ||
      settings.switch("until-failure") ||
      settings.switch("minimize");

    const config: Config = {
      suite,
      ...(file !== undefined && { suiteFile: file }),
      target,
      lab,
      confirm: settings.text("confirm"),
      plans: builds ? plans.map((plan) => ({ ...plan, builds })) : plans,

      ...(target === "cluster" && repeats && { repeatsOnCluster: true }),

      deadlines: settings.choice("deadlines", DEADLINE_PROFILES) ?? usualDeadlines({ target, lab }),
      settleMs: settings.duration("settle") ?? 0,
      timeoutMs: settings.duration("timeout"),
      onFailure: settings.choice("on-failure", ["heal", "keep"]) ?? "heal",
      requireExposure: settings.switch("require-exposure"),
      strictWatches: false,
      expect,
      dryRun: settings.switch("dry-run"),
      ...readRunOptions(settings, suite, context),
    };
    requireEnoughTime(settings, config);
    return config;
  });
}

export const readConfig = (settings: Settings, suite = defaultSuite()): Config =>
  readConfigs(settings, [suite])[0] as Config;

/** The suites that a command's arguments name, or else `--suite`. */
export const readSuites = (settings: Settings, args: string[]): SuiteChoice =>
  chooseSuitesOrFiles(args.length > 0 ? args : settings.all("suite"));

/** How long a run of this suite may need, before any waiting that its plan adds. */
export const runTimeOf = ({ suite, deadlines }: Pick<Config, "suite" | "deadlines">): number =>
  ({ cloud: scenarioNamed(suite).cloudRunMs, lab: LAB_RUN_MS, "lab-real": REAL_LAB_RUN_MS })[deadlines];

/** A job must never go green on a lab when it meant its cluster, or break a cluster when it meant a lab. */
function readTarget(settings: Settings): Config["target"] {
  const { env } = settings;
  const hint = sshVariableIn(env) ?? (settings.text("confirm") && settings.cite("confirm"));
  const named = settings.choice("target", ["lab", "cluster"]);
  const ci = ["CI", "OPENSHIFT_CI"].find((name) => isSet(env[name]));
  if (!named && !hint && ci && isSet(env.KUBECONFIG)) {
    throw new RefusedError(
      `KUBECONFIG and ${ci} are set, and nothing says whether this job means that cluster or a lab`,
      "Add --target cluster or --target lab.",
    );
  }
  const target = named ?? (hint ? "cluster" : "lab");
  const labFlag = LAB_FLAGS.find((flag) => settings.has(flag));
  if (target === "cluster" && labFlag) {
    const why = named ? settings.cite("target") : hint;
    settings.refuse(labFlag, `is for a fresh lab, but ${why} means a cluster`, "Leave it out, or add --target lab.");
  }
  return target;
}

/** A flag that no chosen suite reads would be ignored, and its user would trust a run that did something else. */
function requireFittingFlags(settings: Settings, suites: string[]): void {
  for (const { flag } of allOptions()) {
    const takers = takersOf(flag);
    if (!settings.has(flag) || takers.some((suite) => suites.includes(suite))) continue;
    settings.refuse(flag, `is for ${takers.join(" or ")}, not for ${suites.join(" or ")}`, "Leave it out.");
  }
}

function requireEnoughTime(settings: Settings, config: Config): void {
  const { timeoutMs, deadlines, settleMs } = config;
  const [plan] = config.plans;
  const neededMs = scenarioNamed(config.suite).options.reduce(
    (sum, one) => {
      const value = valueIn(plan, one);
      return sum + ((value === undefined ? 0 : one.takesMs?.(value)) ?? 0);
    },
    runTimeOf(config) + settleMs,
  );
  if (timeoutMs === undefined || timeoutMs >= neededMs) return;
  settings.refuse(
    "timeout",
    `could end the run between the fault and the recovery: with ${deadlines} deadlines this plan needs ${formatDuration(neededMs)}`,
    `Give --timeout ${formatDuration(neededMs)} or more.`,
  );
}
