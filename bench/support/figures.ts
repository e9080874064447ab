import { availableParallelism, cpus } from "node:os";

export interface Timing {
  name: string;
  durationMs: number;
}

/** NaN for no values. */
export function median(values: number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  return ((sorted[(sorted.length - 1) >> 1] ?? NaN) + (sorted[sorted.length >> 1] ?? NaN)) / 2;
}

export const inSeconds = (ms: number): string => `${(ms / 1000).toFixed(2)} s`;
export const inGigabytes = (bytes: number): string => `${(bytes / 1e9).toFixed(2)} GB`;

export const describeMachine = (): string => `Node ${process.version}, ${availableParallelism()} × ${cpus()[0]?.model}`;

/** One line for each name. A name that a round has twice counts with its sum. */
export function printMedians(title: string, rounds: Timing[][]): void {
  console.log(`\n${title}, median of ${rounds.length}`);
  for (const name of new Set(rounds.flat().map((timing) => timing.name))) {
    const sums = rounds.map((timings) =>
      timings.filter((timing) => timing.name === name).reduce((sum, { durationMs }) => sum + durationMs, 0),
    );
    console.log(`${inSeconds(median(sums)).padStart(10)}  ${name}`);
  }
}

export function printTarget(
  what: string,
  measured: number,
  limit: number,
  format: (value: number) => string,
  detail = "",
): void {
  const [value, target] = [Number.isNaN(measured) ? "none" : format(measured), `at most ${format(limit)}`];
  const status = measured <= limit ? "met" : "missed";
  console.log(`  ${what.padEnd(31)}${value.padStart(8)}  ${target.padEnd(17)}${status.padEnd(8)}${detail}`.trimEnd());
}

export function printRatio(what: string, oursMs: number, floorMs: number, limit: number): void {
  const detail = `${inSeconds(oursMs)} / ${inSeconds(floorMs)}`;
  printTarget(what, oursMs / floorMs, limit, (ratio) => `${ratio.toFixed(2)} ×`, detail);
}
