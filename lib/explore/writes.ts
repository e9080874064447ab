// Names a write of the controller so that it can be found again in another run.
import { groupBy } from "../support/group-by.js";
import { isCreation, isDeletion } from "./compare/history.js";
import type { Reference } from "./compare/reference.js";
import { changesIn, type Recording } from "./recording.js";
import { subjectOf, type Change } from "./store.js";
import type { WorkloadStep } from "./workload.js";

export const ACTIONS = ["created", "deleted", "updated", "updated the status of"] as const;

/** The `nth` time, counted from 1, that the controller did this in a step. */
export interface Write {
  step: number;
  action: (typeof ACTIONS)[number];
  object: string;
  nth: number;
}

/** Of the updates of one object in one step. */
const MOST_ALIKE = 20;

export function writeOf(change: Change, { naming, scope }: Reference): Pick<Write, "action" | "object"> {
  const object = naming.aliasOf(subjectOf(change));
  if (isCreation(change) || isDeletion(change)) return { action: isCreation(change) ? "created" : "deleted", object };
  const isStatus = change.after && scope.changedPaths(change).every((path) => path.startsWith("status"));
  return { action: isStatus ? "updated the status of" : "updated", object };
}

/** In this order. */
export function writesAmong(changes: Change[], step: number, reference: Reference): { write: Write; change: Change }[] {
  const counts = new Map<string, number>();
  return reference.ofController(changes).map((change) => {
    const { action, object } = writeOf(change, reference);
    const nth = (counts.get(action + object) ?? 0) + 1;
    counts.set(action + object, nth);
    return { write: { step, action, object, nth }, change };
  });
}

export const writesIn = (run: Recording, step: number, reference: Reference): ReturnType<typeof writesAmong> =>
  writesAmong(changesIn(run, step), step, reference);

export const isSameWrite = (a: Write, b: Write): boolean =>
  a.step === b.step && a.action === b.action && a.object === b.object && a.nth === b.nth;

/** The writes of a step that every undisturbed run makes. Where their number varies, only the first half is sure to come. */
export function steadyWrites(step: number, reference: Reference): Write[] {
  const runs = reference.runs.map((run) => writesIn(run, step, reference).map(({ write }) => write));
  const alike = runs.map((writes) => groupBy(writes, ({ action, object }) => action + object));
  return (runs[0] ?? []).filter(({ action, object, nth }) => {
    const counts = alike.map((groups) => groups.get(action + object)?.length ?? 0);
    const fewest = Math.min(...counts);
    return nth <= Math.min(MOST_ALIKE, new Set(counts).size === 1 ? fewest : Math.ceil(fewest / 2));
  });
}

export const placeOf = (step: number, workload: WorkloadStep[]): string =>
  step === 0 ? "at its start" : `in ${workload[step - 1]?.name}`;

export const describeWrite = ({ action, object, nth }: Write): string =>
  `${action} ${object}${nth > 1 ? ` for the ${["2nd", "3rd"][nth - 2] ?? `${nth}th`} time` : ""}`;
