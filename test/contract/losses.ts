/** Words for people, times and IDs. These fields stay, with their types, but their values are no promise. */
const FREE_VALUES = new Set(
  `message remedy reason notes promise saw inference evidence summary warnings steps labs
   startedAt durationMs runId fingerprint`.split(/\s+/),
);
/** Lists that may gain items, in any place. */
const OPEN_LISTS = new Set(["checks", "flags", "files", "cases"]);

const kindOf = (value: unknown): string => (value === null ? "null" : Array.isArray(value) ? "array" : typeof value);

/** What a reader of the released JSON would miss in today's. A new field is no loss. */
export function lossesOf(released: unknown, today: unknown, { shapeOnly = false } = {}): string[] {
  function compare(old, now, path: string, key: string, isFree: boolean): string[] {
    if (now === undefined) return [`${path} is gone`];
    const changed = [`${path} was ${JSON.stringify(old)}, and is ${JSON.stringify(now)}`];
    if (kindOf(old) !== kindOf(now)) return changed;
    if (kindOf(old) === "object") {
      return Object.keys(old).flatMap((field) =>
        compare(old[field], now[field], `${path}.${field}`, field, isFree || FREE_VALUES.has(field)),
      );
    }
    if (!Array.isArray(old)) return isFree || old === now ? [] : changed;
    if (isFree || OPEN_LISTS.has(key)) {
      return old.flatMap((item, index) => {
        const tries = now.map((candidate) => compare(item, candidate, `${path}[${index}]`, "", isFree));
        if (tries.length === 0) return isFree && typeof item === "string" ? [] : [`${path}[${index}] is gone`];
        return tries.reduce((nearest, next) => (next.length < nearest.length ? next : nearest));
      });
    }
    if (old.length !== now.length) return [`${path} had ${old.length} items, and has ${now.length}`];
    return old.flatMap((item, index) => compare(item, now[index], `${path}[${index}]`, "", isFree));
  }
  return compare(released, JSON.parse(JSON.stringify(today)), "", "", shapeOnly);
}
