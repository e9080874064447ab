import { CAUSES, type Cause } from "../support/cause-names.js";
import { formatDuration, seconds } from "../support/duration.js";
import { RefusedError } from "../support/errors.js";
import { DEADLINE_PROFILES, usualDeadlines, type DeadlineProfile } from "./deadlines.js";
import { FLAG_NAMES, LAB_FLAGS } from "./flags.js";
import { replacesHosts, type LabOptions } from "./lab-options.js";
import type { Plan } from "./plan.js";
import { readLabBuilds } from "./read-lab.js";
import { readPlans, readSeed } from "./read-plans.js";
import type { Settings } from "./settings.js";
import { chooseSuitesOrFiles, DEFAULT_SUITE, SUITE_NAMES, SUITES, takesFlag } from "./suites.js";
import type { ChosenSuite, SuiteChoice, SuiteName } from "./suites.js";

const LAB_RUN_MS = seconds(90);
const REAL_LAB_RUN_MS = seconds(240);

/** What `run` and `doctor` were asked to do with one suite, validated. Plain data with no secret in it. */
export interface Config {
  suite: SuiteName;
  /** A suite of the user's own, which takes the flags, the plan and the lab of `suite`. */
  suiteFile?: string;
  target: "lab" | "cluster";
  lab: LabOptions;
  confirm?: string;
  plans: Plan[];
  /** Without `--kill`, preflight chooses one that suits the cluster. */
  killIsNamed?: true;
  /** The command may run this suite more than once on the same cluster. */
  repeatsOnCluster?: true;
  approverImage?: string;
  approverVerbosity?: number;
  deadlines: DeadlineProfile;
  settleMs: number;
  timeoutMs?: number;
  onFailure: "heal" | "keep";
  requireExposure: boolean;
  strictWatches: boolean;
  expect?: Cause;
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
  const expect = settings.choice("expect", CAUSES);
  const seed = readSeed(settings);
  const labs = readLabBuilds(
    settings,
    suites.map((suite) => [suite]),
  );
  if (target === "lab" && settings.text("approver-image") !== undefined) {
    settings.refuse("approver-image", "needs a cluster, since the lab runs no images", "Use --lab-bin with a binary.");
  }
  const variants = entries.flatMap((entry, index) => (labs[index] ?? []).map((build) => ({ ...entry, ...build })));
  return variants.map(({ suite, file, lab, builds }) => {
    // The other placement cannot fail, so a reproducer leaves it out.
    const placementMatters = replacesHosts(lab) || settings.has("pin");
    const plans = readPlans(settings, suite, seed, target === "lab" && expect === undefined && placementMatters);
    const repeats =
      plans.length > 1 ||
      Number(settings.text("repeat")) > 1 ||
      settings.switch("until-failure") ||
      settings.switch("minimize");
    const usualKillMayDiffer = target !== "lab" || !replacesHosts(lab);
    const config: Config = {
      suite,
      ...(file !== undefined && { suiteFile: file }),
      target,
      lab,
      confirm: settings.text("confirm"),
      plans: builds ? plans.map((plan) => ({ ...plan, builds })) : plans,
      ...(takesFlag(suite, "kill") && settings.has("kill") && usualKillMayDiffer && { killIsNamed: true }),
      ...(target === "cluster" && repeats && { repeatsOnCluster: true }),
      approverImage: takesFlag(suite, "approver-image") ? settings.text("approver-image") : undefined,
      approverVerbosity: takesFlag(suite, "approver-verbosity") ? settings.count("approver-verbosity", 10) : undefined,
      deadlines: settings.choice("deadlines", DEADLINE_PROFILES) ?? usualDeadlines({ target, lab }),
      settleMs: settings.duration("settle") ?? 0,
      timeoutMs: settings.duration("timeout"),
      onFailure: settings.choice("on-failure", ["heal", "keep"]) ?? "heal",
      requireExposure: settings.switch("require-exposure"),
      strictWatches: takesFlag(suite, "strict-watches") && settings.switch("strict-watches"),
      expect,
      dryRun: settings.switch("dry-run"),
    };
    requireEnoughTime(settings, config);
    return config;
  });
}

export const readConfig = (settings: Settings, suite = DEFAULT_SUITE): Config =>
  readConfigs(settings, [suite])[0] as Config;

/** The suites that a command's arguments name, or else `--suite`. */
export const readSuites = (settings: Settings, args: string[]): SuiteChoice =>
  chooseSuitesOrFiles(args.length > 0 ? args : settings.all("suite"));

/** How long a run of this suite may need, before any waiting that its plan adds. */
export const runTimeOf = ({ suite, deadlines }: Pick<Config, "suite" | "deadlines">): number =>
  ({ cloud: SUITES[suite].cloudRunMs, lab: LAB_RUN_MS, "lab-real": REAL_LAB_RUN_MS })[deadlines];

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
function requireFittingFlags(settings: Settings, suites: SuiteName[]): void {
  for (const flag of FLAG_NAMES.filter((name) => settings.has(name))) {
    const takers = SUITE_NAMES.filter((suite) => takesFlag(suite, flag));
    if (takers.length === 0 || takers.some((suite) => suites.includes(suite))) continue;
    settings.refuse(flag, `is for ${takers.join(" or ")}, not for ${suites.join(" or ")}`, "Leave it out.");
  }
}

function requireEnoughTime(settings: Settings, config: Config): void {
  const {
    timeoutMs,
    deadlines,
    settleMs,
    plans: [plan],
  } = config;
  const neededMs = runTimeOf(config) + settleMs + (plan?.backupAgeMs ?? 0) + (plan?.outageMs ?? 0);
  if (timeoutMs === undefined || timeoutMs >= neededMs) return;
  settings.refuse(
    "timeout",
    `could end the run between the fault and the recovery: with ${deadlines} deadlines this plan needs ${formatDuration(neededMs)}`,
    `Give --timeout ${formatDuration(neededMs)} or more.`,
  );
}
