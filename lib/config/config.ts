import { randomInt } from "node:crypto";
import { homedir } from "node:os";
import { resolve } from "node:path";
import { CAUSES, type Cause } from "../checks/types.js";
import { formatDuration } from "../support/duration.js";
import { RefusedError } from "../support/errors.js";
import { DEADLINES, type DeadlineProfile } from "./deadlines.js";
import { LAB_FLAGS } from "./flags.js";
import { LAB_BUGS, LAB_FLAVORS, LAB_PLATFORMS, type LabOptions } from "./lab-options.js";
import { KILLS, PLACEMENTS, RESTORES, TOUCH_KINDS, type Plan, type TouchKind } from "./plan.js";
import type { Settings } from "./settings.js";

/** The most revisions that a drill writes, since each stays in etcd until the next compaction. */
export const MAX_REWIND = 100_000;

/** What `run` and `doctor` were asked for, validated. Plain data with no secret in it. */
export interface Config {
  target: "lab" | "cluster";
  lab: LabOptions;
  confirm?: string;
  plans: Plan[];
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

/** A shell does not expand the `~` in `name=~/path`, and CI sets variables with no shell at all. */
export const absolutePath = (path: string): string => resolve(path.replace(/^~(?=\/|$)/, () => homedir()));

export function readConfig(settings: Settings): Config {
  const target = readTarget(settings);
  const expect = settings.choice("expect", CAUSES);
  const config: Config = {
    target,
    lab: readLabOptions(settings),
    confirm: settings.text("confirm"),
    // The other placement cannot fail, so a reproducer leaves it out.
    plans: readPlans(settings, target === "lab" && expect === undefined),
    approverImage: settings.text("approver-image"),
    approverVerbosity: settings.count("approver-verbosity", 10),
    deadlines: settings.choice("deadlines", ["cloud", "lab"]) ?? (target === "lab" ? "lab" : "cloud"),
    settleMs: settings.duration("settle") ?? 0,
    timeoutMs: settings.duration("timeout"),
    onFailure: settings.choice("on-failure", ["heal", "keep"]) ?? "heal",
    requireExposure: settings.switch("require-exposure"),
    strictWatches: settings.switch("strict-watches"),
    expect,
    dryRun: settings.switch("dry-run"),
  };
  if (target === "lab" && config.approverImage !== undefined) {
    settings.refuse("approver-image", "needs a cluster, since the lab runs no images", "Use --lab-bin with a binary.");
  }
  requireEnoughTime(settings, config);
  return config;
}

/** A job must never go green on a lab when it meant its cluster, or break a cluster when it meant a lab. */
function readTarget(settings: Settings): Config["target"] {
  const { env } = settings;
  const sshVariable = Object.keys(env).find((name) => name.startsWith("KUBE_SSH_") && isSet(env[name]));
  const hint = sshVariable ?? (settings.text("confirm") && settings.cite("confirm"));
  const named = settings.choice("target", ["lab", "cluster"]);
  const ci = ["CI", "OPENSHIFT_CI"].find((name) => isSet(env[name]));
  if (!named && !hint && ci && isSet(env.KUBECONFIG)) {
    throw new RefusedError(
      `KUBECONFIG and ${ci} are set, and nothing says whether this job means that cluster or a lab`,
      "Add --target cluster or --target lab.",
    );
  }
  const target = named ?? (hint ? "cluster" : "lab");
  const labFlag = LAB_FLAGS.find((flag) => settings.all(flag).length > 0);
  if (target === "cluster" && labFlag) {
    const why = named ? settings.cite("target") : hint;
    settings.refuse(labFlag, `is for a fresh lab, but ${why} means a cluster`, "Leave it out, or add --target lab.");
  }
  return target;
}

export function readLabOptions(settings: Settings): LabOptions {
  const binaries = settings.pairs("lab-bin").map(([container, path]) => [container, absolutePath(path)] as const);
  if (new Set(binaries.map(([container]) => container)).size < binaries.length) {
    settings.refuse("lab-bin", "names one container twice", "Give one binary for each container.");
  }
  const args = new Map<string, string[]>();
  for (const [container, arg] of settings.pairs("lab-arg")) args.set(container, [...(args.get(container) ?? []), arg]);
  const programs = settings.text("programs");
  return {
    flavor: settings.choice("lab-flavor", LAB_FLAVORS) ?? "openshift-4.8",
    platform: settings.choice("lab-platform", LAB_PLATFORMS) ?? "aws",
    bugs: settings.choices("lab-bug", LAB_BUGS) ?? [],
    binaries: Object.fromEntries(binaries),
    args: Object.fromEntries(args),
    programs: programs && absolutePath(programs),
  };
}

function readPlans(settings: Settings, bothPlacements: boolean): Plan[] {
  const common: Omit<Plan, "approver"> = {
    seed: settings.count("seed", 2 ** 32 - 1) ?? randomInt(1_000_000),
    kill: settings.choice("kill", KILLS) ?? "poweroff",
    restore: settings.choice("restore", RESTORES) ?? "snapshot",
    rewind:
      settings.text("rewind")?.toLowerCase() === "auto" ? "auto" : (settings.count("rewind", MAX_REWIND) ?? "auto"),
    touch: readTouch(settings),
    replaceNames: settings.choice("replace-names", ["new", "same"]) ?? "new",
    backupAgeMs: settings.duration("backup-age") ?? 0,
    outageMs: settings.duration("outage") ?? 0,
    survivor: settings.text("survivor"),
  };
  const placements = settings.choices("approver", PLACEMENTS) ?? PLACEMENTS.slice(0, bothPlacements ? 2 : 1);
  return placements.map((approver) => ({ approver, ...common }));
}

function readTouch(settings: Settings): TouchKind[] {
  const words = settings.choices("touch", [...TOUCH_KINDS, "none"]) ?? ["machines", "nodes"];
  if (words.includes("none") && words.length > 1) settings.refuse("touch", "mixes none with kinds", "Give either.");
  return TOUCH_KINDS.filter((kind) => words.includes(kind));
}

function requireEnoughTime(settings: Settings, { timeoutMs, deadlines, settleMs, plans: [plan] }: Config): void {
  const neededMs = DEADLINES[deadlines].run + settleMs + (plan?.backupAgeMs ?? 0) + (plan?.outageMs ?? 0);
  if (timeoutMs === undefined || timeoutMs >= neededMs) return;
  settings.refuse(
    "timeout",
    `could end the run between the kill and the recovery: with ${deadlines} deadlines this plan needs ${formatDuration(neededMs)}`,
    `Give --timeout ${formatDuration(neededMs)} or more.`,
  );
}
