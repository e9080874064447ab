import { formatDuration, parseDuration } from "../support/duration.js";
import { commandLine } from "../support/shell.js";
import type { Config } from "./config.js";
import { usualDeadlines } from "./deadlines.js";
import type { FlagName } from "./flags.js";
import { usualFlavor, usualPlatform } from "./lab-options.js";
import type { Plan } from "./plan.js";

export interface RunFlag {
  flag: FlagName;
  /** A switch has none. */
  value?: string;
  isDefault: boolean;
}

/** The parts of a configuration that decide what a run does and how it is judged. */
export type RunConfig = Pick<
  Config,
  | "suite"
  | "suiteFile"
  | "target"
  | "lab"
  | "killIsNamed"
  | "approverImage"
  | "approverVerbosity"
  | "deadlines"
  | "strictWatches"
  | "requireExposure"
>;

/** Reads back as the very same time. */
export function exactDuration(ms: number): string {
  const text = formatDuration(ms);
  return parseDuration(text) === ms ? text : `${ms}ms`;
}

/** Every flag that makes up one run. Consent is not among them: that is for a person to give again. */
export function flagsOfRun(config: RunConfig, plan: Plan): RunFlag[] {
  const flags: RunFlag[] = [];
  const add = (flag: FlagName, value: string | number | undefined, usual?: string): void => {
    if (value !== undefined) flags.push({ flag, value: String(value), isDefault: value === usual });
  };
  const duration = (ms: number | undefined): string | undefined => (ms === undefined ? ms : exactDuration(ms));
  add("target", config.target);
  add("seed", plan.seed);
  add("approver", plan.approver);
  add("pin", plan.pin?.join(","));
  add("survivor", plan.survivor);
  add("kill", plan.kill, config.killIsNamed ? undefined : "poweroff");
  add("kill-command", plan.killCommand);
  add("replace-command", plan.replaceCommand);
  add("restore", plan.restore, "snapshot");
  add("after-restore", plan.afterRestore, "restart");
  add("rewind", plan.rewind, "auto");
  add("touch", plan.touch && (plan.touch.join(",") || "none"), "machines,nodes");
  add("replace-names", plan.replaceNames, "new");
  add("backup-age", duration(plan.backupAgeMs), "0s");
  add("outage", duration(plan.outageMs), "0s");
  add("victim", plan.victim);
  add("etcd-cluster", plan.etcdCluster);
  add("csr-approver", plan.csrApprover);
  add("csr-rival", plan.csrRival);
  add("balancer", plan.balancer);
  add("worker-set", plan.workerSet);
  add("approver-image", config.approverImage);
  add("approver-verbosity", config.approverVerbosity);
  add("deadlines", config.deadlines, usualDeadlines(config));
  if (config.strictWatches) flags.push({ flag: "strict-watches", isDefault: false });
  if (config.requireExposure) flags.push({ flag: "require-exposure", isDefault: false });
  if (config.target === "cluster") return flags;

  const { flavor, platform, nodes, workers, scripts, bugs, manifests = [], binaries, args, programs } = config.lab;
  add("lab-flavor", flavor, usualFlavor([config.suite]));
  add("lab-platform", platform, usualPlatform(flavor));
  add("lab-nodes", nodes, flavor === "kubeadm" || scripts ? "real" : "simulated");
  add("lab-workers", workers);
  add("lab-scripts", scripts);
  for (const bug of bugs) add("lab-bug", bug);
  for (const path of manifests) add("lab-apply", path);
  for (const [container, path] of Object.entries(binaries)) add("lab-bin", `${container}=${path}`);
  for (const [container, values] of Object.entries(args)) {
    for (const arg of values) add("lab-arg", `${container}=${arg}`);
  }
  add("programs", programs);
  return flags;
}

/** The command that repeats one run, without the defaults. It names a survivor only if the user did. */
export function rerunCommand(config: Config, plan: Plan): string {
  const words = flagsOfRun(config, { ...plan, survivor: config.plans[0]?.survivor })
    .filter(({ isDefault }) => !isDefault)
    .flatMap(({ flag, value }) => (value === undefined ? [`--${flag}`] : [`--${flag}`, value]));
  return commandLine(["quorum-drill", "run", config.suiteFile ?? config.suite, ...words]);
}
