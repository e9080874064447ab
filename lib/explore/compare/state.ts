// What the undisturbed runs agree on after a step, and how another run differs from that.
import { count } from "../../report/wording.js";
import type { Difference } from "./difference.js";
import { shown } from "./fields.js";
import type { Group, View } from "./view.js";

export interface Expected {
  /** One for each run. */
  counts: number[];
  /** The fields that every run has. A value is undefined where it varies. */
  fields: Map<string, string | undefined>;
  /** The fields that only some runs have. */
  optional: Set<string>;
}

/** What the undisturbed runs and this one did to an object, which decides the words. */
export interface Background {
  controllerMakes(alias: string): boolean;
  controllerMade(alias: string): boolean;
  isRemovedThere(alias: string): boolean;
  wasRemovedHere(alias: string): boolean;
}

const TRUE = JSON.stringify("True");
const GOOD_NEWS = /\[(\w*Ready|Available|Succeeded|Completed?|Synced|Reconciled)\]/i;
const BAD_NEWS = /\[(Degraded|Failed|Stalled)\]/i;

/** The outermost first. */
const ancestorsOf = (path: string): string[] => [...path.matchAll(/[.[]/g)].map(({ index }) => path.slice(0, index));

export function expectedOf(views: View[]): Map<string, Expected> {
  const aliases = new Set(views.flatMap((view) => [...view.keys()]));
  return new Map([...aliases].map((alias) => [alias, agreementOf(views.map((view) => view.get(alias)))]));
}

function agreementOf(groups: (Group | undefined)[]): Expected {
  const expected: Expected = {
    counts: groups.map((group) => group?.count ?? 0),
    fields: new Map(),
    optional: new Set(),
  };
  for (const path of new Set(groups.flatMap((group) => [...(group?.fields.keys() ?? [])]))) {
    const [value, ...others] = new Set(groups.map((group) => group?.fields.get(path)));
    if ([value, ...others].includes(undefined)) expected.optional.add(path);
    else expected.fields.set(path, others.length === 0 ? value : undefined);
  }
  return expected;
}

export function stateDifferences(expected: Map<string, Expected>, actual: View, background: Background): Difference[] {
  return [...new Set([...expected.keys(), ...actual.keys()])].flatMap((alias) => {
    const [wanted, group] = [expected.get(alias), actual.get(alias)];
    const [there, here] = [wanted?.counts[0] ?? 0, group?.count ?? 0];
    if (here !== there) return countDifference(alias, there, here, background);
    return wanted && group ? fieldDifferences(alias, wanted, group) : [];
  });
}

function countDifference(alias: string, there: number, here: number, background: Background): Difference {
  const type = here < there ? "missing" : "extra";
  const isIndirect = !background.controllerMakes(alias) && !background.controllerMade(alias);
  const difference = { type, subject: alias, isIndirect } as const;
  if (here > 0 && there > 0) {
    const clause = `there ${here === 1 ? "is" : "are"} ${count(here, "object")} named ${alias}, where every undisturbed run has ${there}`;
    return { ...difference, clause, diff: [`- ${there} × ${alias}`, `+ ${here} × ${alias}`] };
  }
  if (type === "missing") {
    const what = background.wasRemovedHere(alias)
      ? `it lost ${alias}`
      : isIndirect
        ? `there is no ${alias}`
        : `it never created ${alias}`;
    return { ...difference, clause: `${what}, which every undisturbed run has`, diff: [`- ${alias}`] };
  }
  const clause = background.isRemovedThere(alias)
    ? `it left ${alias} behind, which every undisturbed run removes`
    : `${isIndirect ? "there is" : "it created"} ${alias}, which no undisturbed run has`;
  return { ...difference, clause, diff: [`+ ${alias}`] };
}

function fieldDifferences(alias: string, { fields, optional }: Expected, { fields: actual }: Group): Difference[] {
  // Where the runs have different keys, as in a map by random names, one more key is no surprise.
  const common = new Set([...fields.keys()].flatMap(ancestorsOf));
  const branchOf = (path: string): string => {
    const ancestors = ancestorsOf(path);
    return ancestors.findLast((one) => common.has(one)) ?? ancestors[0] ?? path;
  };
  const loose = new Set([...optional].map(branchOf));
  const isCondition = (path: string): boolean => /conditions\[/i.test(path);
  const hasConditions = [...actual.keys()].some(isCondition);
  const differs = (path: string): boolean => {
    // Which conditions there are depends on what went wrong on the way, apart from those that give the outcome.
    if (!fields.has(path))
      return isCondition(path)
        ? BAD_NEWS.test(path) && actual.get(path) === TRUE && !optional.has(path)
        : !loose.has(branchOf(path));
    if (!actual.has(path))
      return !(isCondition(path) && hasConditions) || (GOOD_NEWS.test(path) && fields.get(path) === TRUE);
    return (fields.get(path) ?? actual.get(path)) !== actual.get(path);
  };
  return [...new Set([...fields.keys(), ...actual.keys()])].filter(differs).map((path) => {
    const here = shown(actual.get(path) ?? "(not set)");
    const there = fields.has(path) ? shown(fields.get(path) ?? "(a value that varies)") : "(not set)";
    const values = here === there ? "differs from that of" : `is ${here}, and ${there} in`;
    return {
      type: "field",
      subject: alias,
      path,
      clause: `${path} of ${alias} ${values} every undisturbed run`,
      diff: [`  ${alias}`, `-   ${path}: ${there}`, `+   ${path}: ${here}`],
    };
  });
}
