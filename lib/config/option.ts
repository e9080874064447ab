// An option is declared once. Its flag, variable, help, reference, test name, replay and minimising follow from that.
import { exactDuration, formatDuration, seconds } from "../support/duration.js";
import type { Flag } from "./flag.js";
import type { Plan } from "./plan.js";
import type { Settings } from "./settings.js";

export interface ReadContext {
  target: "lab" | "cluster";
  lab: { flavor: string; platform: string };
  expect?: string;
  /** With the options of less weight. */
  plan: Plan;
}

/** A step towards a smaller plan: `part` of the value is left out, so that it becomes `rest`. */
export interface Simpler<Value> {
  part: string;
  rest: Value | undefined;
  /** Other fields that go with it. */
  plan?: Partial<Plan>;
  config?: object;
}

export interface Option<Value = unknown> extends Flag {
  flag: string;
  /** Its field in the plan. */
  field: string;
  /** Its field is in the configuration, since it is no choice that a hunt varies. */
  ofRun?: true;
  default?: Value;
  /** The text that a command or a test name leaves out. Default: that of `default`. */
  usual?: string | ((config: object, plan?: Plan) => string | undefined);
  read(settings: Settings, context: ReadContext): Value | undefined;
  /** For a list of which each value gets a run of its own. */
  readEach?(this: void, settings: Settings, context: ReadContext): Value[] | undefined;
  /** Gives the text that `read` reads back. */
  write(value: Value): string;
  /** In a test name, if not as `write` has it. Undefined leaves it out. */
  title?(value: Value): string | undefined;
  /** It means nothing on another cluster, so test names and a replay on another target leave it out. */
  namesPartOfCluster?: true;
  /** Preflight treats runs alike that differ only in this. */
  unseenByPreflight?: true;
  /** `--minimize` tries the options of least weight first. The lab's have 50. */
  weight?: number;
  /** What `--minimize` tries in place of a value. Default: `default`. */
  simpler?(value: Value | undefined, plan: Plan): Simpler<Value>[];
  /** What it adds to the shortest `--timeout`. */
  takesMs?(value: Value): number;
  /** For an amount: the value to try between one that is too small and one that fails. */
  between?(this: void, low: number, high: number): number;
}

type Spec<Value> = Pick<Flag, "help"> & Partial<Omit<Option<Value>, "flag">>;
/** `of` gives its value in a plan. */
type Declared<Value, Given> = Option<Value> & {
  of(plan: Plan): Given extends { default: unknown } ? Value : Value | undefined;
};

function declare<Value, Given>(flag: string, spec: Spec<Value> & Pick<Option<Value>, "read">): Declared<Value, Given> {
  const field =
    flag.replace(/-(.)/g, (_, letter: string) => letter.toUpperCase()) + (spec.value === "duration" ? "Ms" : "");
  const declared: Option<Value> = { flag, field, write: String, ...spec };
  return { ...declared, of: (plan) => (valueIn(plan, declared) ?? spec.default) as never };
}

export const option = {
  custom: <Value>(flag: string, spec: Spec<Value> & Pick<Option<Value>, "read">) => declare<Value, object>(flag, spec),
  text: <Given extends Spec<string>>(flag: string, spec: Given) =>
    declare<string, Given>(flag, { value: "text", read: (settings) => settings.text(flag), ...spec }),
  switch: (flag: string, spec: Spec<boolean>) =>
    declare<boolean, { default: false }>(flag, { default: false, read: (settings) => settings.switch(flag), ...spec }),
  count: <Given extends Spec<number> & { max: number }>(flag: string, spec: Given) =>
    declare<number, Given>(flag, { value: "count", read: (settings) => settings.count(flag, spec.max), ...spec }),
  /** In milliseconds. It adds to the shortest `--timeout`. */
  duration: <Given extends Spec<number>>(flag: string, spec: Given) =>
    declare<number, Given>(flag, {
      value: "duration",
      read: (settings) => settings.duration(flag),
      write: exactDuration,
      title: formatDuration,
      takesMs: (ms) => ms,
      between: (low, high) => seconds(Math.round((low + high) / seconds(2))),
      ...spec,
    }),
  choice: <const Value extends string, Given extends Spec<NoInfer<Value>>>(
    flag: string,
    values: readonly Value[],
    spec: Given,
  ) =>
    declare<Value, Given>(flag, { value: "name", values, read: (settings) => settings.choice(flag, values), ...spec }),
  /** A list, of which each value gets a run of its own. */
  each: <const Value extends string, Given extends Spec<NoInfer<Value>>>(
    flag: string,
    values: readonly Value[],
    spec: Given,
  ) =>
    declare<Value, Given>(flag, {
      value: "list",
      values,
      read: () => undefined,
      readEach: (settings) => settings.choices(flag, values),
      ...spec,
    }),
};

export const valueIn = (holder: object | undefined, { field }: Pick<Option, "field">): unknown =>
  (holder as Record<string, unknown> | undefined)?.[field];

export const withValue = (plan: Plan, { field }: Option, value: unknown): Plan => ({ ...plan, [field]: value });

export function usualOf(one: Option, config: object = {}, plan?: Plan): string | undefined {
  if (typeof one.usual === "function") return one.usual(config, plan);
  return one.usual ?? (one.default === undefined ? undefined : one.write(one.default));
}

export const byWeight = (options: Option[]): Option[] => options.toSorted((a, b) => (a.weight ?? 0) - (b.weight ?? 0));
