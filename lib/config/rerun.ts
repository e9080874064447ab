import { commandLine } from "../support/shell.js";
import type { Config } from "./config.js";
import { usualDeadlines } from "./deadlines.js";
import { usualFlavor, usualPlatform } from "./lab-options.js";
import { usualOf, valueIn } from "./option.js";
import type { Plan } from "./plan.js";
import type { RunConfig } from "./run-record.js";
import { scenarioNamed } from "./scenario.js";

export interface RunFlag {
  flag: string;
  /** A switch has none. */
  value?: string;
  isDefault: boolean;
}

/** Every flag that makes up one run. Consent is not among them: that is for a person to give again. */
export function flagsOfRun(config: RunConfig, plan: Plan): RunFlag[] {
  const flags: RunFlag[] = [];
  const add = (flag: string, value: string | number | undefined, usual?: string): void => {
    if (value !== undefined) flags.push({ flag, value: String(value), isDefault: value === usual });
  };

  add("target", config.target);
  add("seed", plan.seed);
  for (const one of scenarioNamed(config.suite).options) {
    const value = valueIn(one.ofRun ? config : plan, one);
    if (one.value !== undefined)
      add(one.flag, value === undefined ? value : one.write(value), usualOf(one, config, plan));
    else if (value) flags.push({ flag: one.flag, isDefault: false });
  }
  add("deadlines", config.deadlines, usualDeadlines(config));

  if (config.requireExposure) flags.push({ flag: "require-exposure", isDefault: false });
  if (config.target === "cluster") return flags;

  const { flavor, platform, nodes, workers, scripts, kubernetes, images, bugs } = config.lab;
  const { manifests = [], binaries, args, programs } = config.lab;
  add("lab-flavor", flavor, usualFlavor([config.suite]));
  add("lab-platform", platform, usualPlatform(flavor));
  add("lab-nodes", nodes, flavor === "kubeadm" || scripts || images ? "real" : "simulated");
  add("lab-workers", workers);
  add("lab-kubernetes", kubernetes);
  add("lab-scripts", scripts);
  for (const path of images ?? []) add("lab-image", path);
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
