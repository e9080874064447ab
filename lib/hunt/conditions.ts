import { isOpenShiftLab, usualFlavor, usualPlatform, type LabOptions } from "../config/lab-options.js";
import type { Plan } from "../config/plan.js";
import { exactDuration } from "../config/rerun.js";
import { seconds } from "../support/duration.js";
import { commandLine } from "../support/shell.js";
import { subjectOf, type Subject } from "./plan.js";

/** Something about a plan that its failure may not need. */
export interface Condition {
  /** As a flag, such as `--touch machines`. */
  name: string;
  /** The plan without it, and what stands in its place there. */
  without: Subject;
  instead: string;
}

/** A condition that can also be made smaller. */
export interface Amount {
  value: number;
  nameOf: (value: number) => string;
  withValue: (subject: Subject, value: number) => Subject;
  /** The value to try between one that is too small and one that fails. */
  between: (low: number, high: number) => number;
}

const flagText = (flag: string, value: string | number): string => commandLine([`--${flag}`, String(value)]);
const withPlan = ({ config, plan }: Subject, changes: Partial<Plan>): Subject =>
  subjectOf(config, { ...plan, ...changes });
const withLab = ({ config, plan }: Subject, changes: Partial<LabOptions>): Subject =>
  subjectOf({ ...config, lab: { ...config.lab, ...changes } }, plan);

/**
 * Those least likely to matter come first. Each one that is dropped makes the earlier results stale, so this order
 * takes the fewest runs. The build under test is not a condition.
 */
export function conditionsOf(subject: Subject): Condition[] {
  const { config, plan } = subject;
  const conditions: Condition[] = [];
  const add = (flag: string, value: string | number | undefined, plain: string | undefined, without: Subject): void => {
    if (value === undefined || String(value) === plain) return;
    const instead = plain === undefined ? `no --${flag}` : flagText(flag, plain);
    conditions.push({ name: flagText(flag, value), without, instead });
  };

  add("survivor", plan.survivor, undefined, withPlan(subject, { survivor: undefined }));
  add("victim", plan.victim, undefined, withPlan(subject, { victim: undefined }));
  add("etcd-cluster", plan.etcdCluster, undefined, withPlan(subject, { etcdCluster: undefined }));
  add("csr-rival", plan.csrRival, undefined, withPlan(subject, { csrRival: undefined }));
  add("balancer", plan.balancer, undefined, withPlan(subject, { balancer: undefined }));
  add("worker-set", plan.workerSet, undefined, withPlan(subject, { workerSet: undefined }));
  add("outage", exactDuration(plan.outageMs ?? 0), "0s", withPlan(subject, { outageMs: 0 }));
  add("backup-age", exactDuration(plan.backupAgeMs ?? 0), "0s", withPlan(subject, { backupAgeMs: 0 }));
  const usualKill = { ...plan, kill: "poweroff", killCommand: undefined, replaceCommand: undefined } as const;
  add("kill", plan.kill, "poweroff", subjectOf({ ...config, killIsNamed: undefined }, usualKill));
  add("after-restore", plan.afterRestore, "restart", withPlan(subject, { afterRestore: undefined }));
  add("restore", plan.restore, "snapshot", withPlan(subject, { restore: "snapshot" }));
  add("replace-names", plan.replaceNames, "new", withPlan(subject, { replaceNames: "new" }));
  if (config.target === "lab") {
    const { flavor, platform, nodes, workers, scripts, args } = config.lab;
    const usual = usualFlavor([config.suite]);
    conditions.push(...Object.keys(args).flatMap((container) => argumentsOf(subject, container)));
    add("lab-workers", workers, "0", withLab(subject, { workers: undefined }));
    add("lab-platform", platform, usualPlatform(flavor), withLab(subject, { platform: usualPlatform(flavor) }));
    if (flavor !== "kubeadm" && !scripts) add("lab-nodes", nodes, "simulated", withLab(subject, { nodes: undefined }));
    // Another distribution has other containers, so the build under test would be gone. Scripts are of one version.
    if (isOpenShiftLab({ flavor }) && isOpenShiftLab({ flavor: usual }) && !scripts)
      add("lab-flavor", flavor, usual, withLab(subject, { flavor: usual }));
  }
  for (const kind of plan.touch?.toReversed() ?? []) {
    const touch = plan.touch?.filter((other) => other !== kind) ?? [];
    add("touch", kind, touch.join(",") || "none", withPlan(subject, { touch }));
  }
  add("rewind", plan.rewind, "0", withPlan(subject, { rewind: 0 }));
  add("approver", plan.approver, "off-survivor", withPlan(subject, { approver: "off-survivor" }));
  return conditions;
}

function argumentsOf(subject: Subject, container: string): Condition[] {
  const { [container]: values = [], ...others } = subject.config.lab.args;
  return [...new Set(values)].map((arg) => {
    const rest = values.filter((other) => other !== arg);
    return {
      name: flagText("lab-arg", `${container}=${arg}`),
      without: withLab(subject, { args: rest.length > 0 ? { ...others, [container]: rest } : others }),
      instead: "it left out",
    };
  });
}

/** `--rewind auto` is not among them: it is the size that the cluster needs, and no number is simpler. */
export function amountsOf({ plan }: Subject): Amount[] {
  const time = (flag: string, key: "outageMs" | "backupAgeMs"): Amount => ({
    value: plan[key] ?? 0,
    nameOf: (ms) => flagText(flag, exactDuration(ms)),
    withValue: (subject, ms) => withPlan(subject, { [key]: ms }),
    between: (low, high) => seconds(Math.round((low + high) / seconds(2))),
  });
  const rewind: Amount = {
    value: typeof plan.rewind === "number" ? plan.rewind : 0,
    nameOf: (revisions) => flagText("rewind", revisions),
    withValue: (subject, revisions) => withPlan(subject, { rewind: revisions }),
    // Rewinds span five orders of magnitude, so it is those that are halved.
    between: (low, high) => Math.round(Math.sqrt(Math.max(low, 1) * high)),
  };
  return [time("outage", "outageMs"), time("backup-age", "backupAgeMs"), rewind].filter(({ value }) => value > 0);
}
