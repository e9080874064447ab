import { formatDuration } from "../support/duration.js";
import { commandLine } from "../support/shell.js";
import type { Config } from "./config.js";
import type { FlagName } from "./flags.js";
import type { Plan } from "./plan.js";

/** The command that repeats one run. It leaves out defaults, and consent, which is for a person to give again. */
export function rerunCommand(suite: string, config: Config, plan: Plan): string {
  const words = ["quorum-drill", "run", suite, "--target", config.target];
  const add = (flag: FlagName, value: string | number | undefined, unlessIt?: string): void => {
    if (value !== undefined && value !== unlessIt) words.push(`--${flag}`, String(value));
  };
  add("seed", plan.seed);
  add("approver", plan.approver);
  add("survivor", config.plans[0]?.survivor);
  add("kill", plan.kill, "poweroff");
  add("restore", plan.restore, "snapshot");
  add("rewind", plan.rewind, "auto");
  add("touch", plan.touch.join(",") || "none", "machines,nodes");
  add("replace-names", plan.replaceNames, "new");
  add("backup-age", formatDuration(plan.backupAgeMs), "0s");
  add("outage", formatDuration(plan.outageMs), "0s");
  add("approver-image", config.approverImage);
  add("approver-verbosity", config.approverVerbosity);
  add("deadlines", config.deadlines, config.target === "lab" ? "lab" : "cloud");
  if (config.strictWatches) words.push("--strict-watches");
  if (config.requireExposure) words.push("--require-exposure");

  const { flavor, platform, bugs, binaries, args, programs } = config.lab;
  add("lab-flavor", flavor, "openshift-4.8");
  add("lab-platform", platform, "aws");
  for (const bug of bugs) add("lab-bug", bug);
  for (const [container, path] of Object.entries(binaries)) add("lab-bin", `${container}=${path}`);
  for (const [container, values] of Object.entries(args)) {
    for (const arg of values) add("lab-arg", `${container}=${arg}`);
  }
  if (config.target === "lab") add("programs", programs);
  return commandLine(words);
}
