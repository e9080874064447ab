// A schedule as data, as text, and as the seed draws it.
import { createHash } from "node:crypto";
import type { Simpler } from "../../config/option.js";
import type { Settings } from "../../config/settings.js";
import { faultNamed, FAULTS, type ScheduledFault } from "../../faults/fault.js";
import { exactDuration, minutes, parseDuration, seconds } from "../../support/duration.js";
import { didYouMean } from "../../support/suggest.js";

const MASTERS = [1, 2, 3, "leader"] as const;
/** What a fault is taken to need beside the time that it is held: its proof, and the cluster's return to health. */
const SETTLE_MS = seconds(2);
const LONGEST_HOLD_MS = seconds(60);
const ENTRY = /^([a-z][a-z0-9-]*)(?::([\w.-]+))?(?:@([123]|leader))?(?:\+(.+))?$/i;

export function drawSchedule(seed: number, names: string[], durationMs: number): ScheduledFault[] {
  let draws = 0;
  const below = (limit: number): number =>
    createHash("sha256").update(`schedule ${seed} ${draws++}`).digest().readUInt32BE() % limit;
  const pick = <T>(choices: readonly T[]): T => choices[below(choices.length)] as T;
  const longestSeconds = Math.max(2, Math.min(durationMs / 8, LONGEST_HOLD_MS) / 1000) | 0;

  const schedule: ScheduledFault[] = [];
  for (let totalMs = 0; totalMs < durationMs;) {
    const fault = pick(names);
    const drawn = faultNamed(fault).draw({ pick, on: pick(MASTERS), holdMs: seconds(1 + below(longestSeconds)) });
    schedule.push({ fault, ...drawn });
    totalMs += SETTLE_MS + (drawn.holdMs ?? 0);
  }
  return schedule;
}

export const writeFault = ({ fault, what, on, holdMs }: ScheduledFault): string =>
  [fault, what && `:${what}`, on && `@${on}`, holdMs && `+${exactDuration(holdMs)}`].filter(Boolean).join("");

export const writeSchedule = (schedule: ScheduledFault[]): string => schedule.map(writeFault).join() || "none";

export function readSchedule(settings: Settings): ScheduledFault[] | undefined {
  if (!settings.has("schedule")) return undefined;
  const words = settings.all("schedule").flatMap((value) => value.match(/[^\s,]+/g) ?? []);
  if (String(words).toLowerCase() === "none") return [];
  return (words.length > 0 ? words : [""]).map((word) => {
    const [, name = "", what, master, hold] = ENTRY.exec(word) ?? [];
    const [fault, holdMs] = [name.toLowerCase(), hold === undefined ? hold : parseDuration(hold)];
    if (!fault || (hold !== undefined && !(Number(holdMs) > 0 && Number(holdMs) <= minutes(60)))) {
      settings.refuse(
        "schedule",
        `has "${word}", which is no fault`,
        "Write each as <fault>[:<what>][@<1, 2, 3 or leader>][+<up to 1h>].",
      );
    }
    const known = [...FAULTS.keys()];
    if (!known.includes(fault))
      settings.refuse(
        "schedule",
        `has the unknown fault ${fault}`,
        `${didYouMean(fault, known)}Use ${known.join(", ")}.`,
      );
    return { fault, what, on: MASTERS.find((one) => String(one) === master?.toLowerCase()), holdMs };
  });
}

/** Each half first, so that a long schedule shrinks in few runs, and then each fault. */
export function shorterSchedules(schedule: ScheduledFault[]): Simpler<ScheduledFault[]>[] {
  const middle = Math.ceil(schedule.length / 2);
  const halves = schedule.length >= 4 ? [schedule.slice(0, middle), schedule.slice(middle)] : [];
  const seen = new Map<string, number>();
  return [...halves, ...schedule.map((one) => [one])].map((part) => {
    const text = writeSchedule(part);
    const count = seen.set(text, (seen.get(text) ?? 0) + 1).get(text);
    return { part: count === 1 ? text : `${text} (${count})`, rest: schedule.filter((one) => !part.includes(one)) };
  });
}
