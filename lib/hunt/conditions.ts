import { isOpenShiftLab, usualFlavor, usualPlatform } from "../config/lab-options.js";
import { byWeight, usualOf, valueIn, withValue, type Option, type Simpler } from "../config/option.js";
import type { LabOptions } from "../config/run-record.js";
import { scenarioNamed } from "../config/scenario.js";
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

const LAB_WEIGHT = 50;

const flagText = (flag: string, value: string | number): string => commandLine([`--${flag}`, String(value)]);
const withLab = ({ config, plan }: Subject, changes: Partial<LabOptions>): Subject =>
  subjectOf({ ...config, lab: { ...config.lab, ...changes } }, plan);

/**
 * Those least likely to matter come first. Each one that is dropped makes the earlier results stale, so this order
 * takes the fewest runs. The build under test is not a condition.
 */
export function conditionsOf(subject: Subject): Condition[] {
  const options = choicesOf(subject);
  const ofOptions = (some: Option[]): Condition[] => some.flatMap((one) => conditionsIn(subject, one));
  const lighter = options.filter(({ weight = 0 }) => weight < LAB_WEIGHT);
  return [...ofOptions(lighter), ...labConditionsOf(subject), ...ofOptions(options.slice(lighter.length))];
}

const choicesOf = ({ config }: Subject): Option[] =>
  byWeight(scenarioNamed(config.suite).options).filter(({ ofRun }) => !ofRun);

function conditionsIn({ config, plan }: Subject, one: Option): Condition[] {
  const value = valueIn(plan, one);
  const usual = usualOf(one);
  const toDefault =
    value === undefined || one.write(value) === usual ? [] : [{ part: one.write(value), rest: one.default }];
  return (one.simpler?.(value, plan) ?? toDefault).map(({ part, rest, ...others }: Simpler<unknown>) => {
    const instead = rest === undefined ? usual : one.write(rest);
    return {
      name: flagText(one.flag, part),
      without: subjectOf({ ...config, ...others.config }, { ...withValue(plan, one, rest), ...others.plan }),
      instead: instead === undefined ? `no --${one.flag}` : flagText(one.flag, instead),
    };
  });
}

function labConditionsOf(subject: Subject): Condition[] {
  const { target, suite, lab } = subject.config;
  if (target !== "lab") return [];
  const { flavor, platform, nodes, workers, scripts, images, args } = lab;
  const conditions = Object.keys(args).flatMap((container) => argumentsOf(subject, container));
  const add = (flag: string, value: string | number | undefined, plain: string, changes: Partial<LabOptions>): void => {
    if (value === undefined || String(value) === plain) return;
    conditions.push({
      name: flagText(flag, value),
      without: withLab(subject, changes),
      instead: flagText(flag, plain),
    });
  };
  const usual = usualFlavor([suite]);
  add("lab-workers", workers, "0", { workers: undefined });
  add("lab-platform", platform, usualPlatform(flavor), { platform: usualPlatform(flavor) });
  if (flavor !== "kubeadm" && !scripts && !images) add("lab-nodes", nodes, "simulated", { nodes: undefined });
  // Another distribution has other containers, so the build under test would be gone. Scripts are of one version.
  if (isOpenShiftLab({ flavor }) && isOpenShiftLab({ flavor: usual }) && !scripts)
    add("lab-flavor", flavor, usual, { flavor: usual });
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

/** A word such as `auto` is not among them: no number is simpler. */
export function amountsOf(subject: Subject): Amount[] {
  return choicesOf(subject).flatMap((one) => {
    const value = valueIn(subject.plan, one);
    if (!one.between || typeof value !== "number" || value <= Number(one.default) || value <= 0) return [];
    return {
      value,
      nameOf: (amount) => flagText(one.flag, one.write(amount)),
      withValue: ({ config, plan }, amount) => subjectOf(config, withValue(plan, one, amount)),
      between: one.between,
    } satisfies Amount;
  });
}
