const DAY_MS = 86_400_000;
/** klog writes no year. Its times are put in this leap year until the snapshot's own is known. */
const NO_YEAR = 1972;
const NO_YEAR_ENDS_MS = Date.UTC(NO_YEAR + 1, 0);

export function parseTime(text: string | undefined): number | undefined {
  const ms = Date.parse(text ?? "");
  return Number.isNaN(ms) ? undefined : ms;
}

export function latest(times: Iterable<number | undefined>): number | undefined {
  let found: number | undefined;
  for (const time of times) if (time !== undefined && (found === undefined || time > found)) found = time;
  return found;
}

/** From the kubelet's or the runtime's prefix, else from the klog header, which is taken as UTC, or zap's. */
export function timeOfLine(text: string): number | undefined {
  const prefix = /^\d{4}-\d\d-\d\dT\S+/.exec(text);
  if (prefix) return parseTime(prefix[0]);
  const klog = /^[IWEF](\d\d)(\d\d) (\d\d:\d\d:\d\d\.\d{3})/.exec(text);
  if (klog) return parseTime(`${NO_YEAR}-${klog[1]}-${klog[2]}T${klog[3]}Z`);
  const epoch = /^(?:\{.{0,40}"ts":)?(\d\.\d+e\+09|\d{10}(?:\.\d+)?)[\t,]/.exec(text);
  return epoch ? Math.round(Number(epoch[1]) * 1000) : parseTime(/^\{.{0,40}"ts":"([^"]+)/.exec(text)?.[1]);
}

/** Gives a klog time the last year that does not put it well after `nearMs`, which allows for New Year. */
export function withYear(ms: number, nearMs: number): number {
  if (ms >= NO_YEAR_ENDS_MS) return ms;
  const limitMs = nearMs + 30 * DAY_MS;
  const year = new Date(limitMs).getUTCFullYear();
  const inThatYear = new Date(ms).setUTCFullYear(year);
  return inThatYear <= limitMs ? inThatYear : new Date(ms).setUTCFullYear(year - 1);
}

/** The times in a `timestamp` file, whose lines are in Go's default format. */
export function parseTimestampFile(text: string): number[] {
  const times = text.matchAll(/^(\d{4}-\d\d-\d\d)[ T]([\d:.]+) ?(Z|[+-]\d\d:?\d\d)/gm);
  return [...times].flatMap(([, day, time, zone]) => parseTime(`${day}T${time}${zone}`) ?? []);
}
