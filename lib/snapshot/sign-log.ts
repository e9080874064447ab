import { minutes } from "../support/duration.js";
import { signIn, signOutsideRaceIn, type Sign } from "./signs.js";
import type { LogLine, LogOrigin, SignLog, Tally } from "./snapshot.js";
import { timeOfLine, withYear } from "./times.js";

const MAX_TALLIES = 10_000;
export const MAX_TEXT = 2000;
/** etcd-manager repeats itself every 10 seconds, or a few times slower while a member times out. */
export const RUN_BREAKS_AFTER_MS = minutes(2);

/** Counts the signs in one log, so that memory goes by their subjects and not by the size of the log. */
export class SignLogReader {
  readonly #log: SignLog;
  readonly #tallies = new Map<string, Tally>();
  /** A peer's "unhealthy" in the agent's present cycle. */
  #verdict: LogLine | undefined;
  #lastText = "";

  constructor(file: string, { namespace, pod, container, instance }: LogOrigin) {
    this.#log = { file, namespace, pod, container, instance, tallies: [] };
  }

  add(text: string, number: number): void {
    this.#lastText = text;
    const sign = this.#log.instance === "followed" ? signIn(text) : signOutsideRaceIn(text);
    if (!sign) return;
    const line = { file: this.#log.file, line: number, text: text.slice(0, MAX_TEXT), atMs: timeOfLine(text) };
    this.#count(sign, line);
    this.#followCycle(sign, line);
  }

  /** Nothing for an empty log: a request that failed leaves one too. */
  finish(): SignLog | undefined {
    if (this.#lastText === "") return undefined;
    return { ...this.#log, tallies: [...this.#tallies.values()], endsAtMs: timeOfLine(this.#lastText) };
  }

  #count(sign: Sign, line: LogLine): void {
    const key = `${sign.kind} ${sign.subject ?? ""}`;
    const tally = this.#tallies.get(key);
    if (!tally) {
      if (this.#tallies.size >= MAX_TALLIES) forgetOlderHalf(this.#tallies);
      this.#tallies.set(key, { ...sign, count: 1, first: line, runStart: line, runCount: 1, last: line });
      return;
    }
    if ((line.atMs ?? 0) - (tally.last.atMs ?? 0) > RUN_BREAKS_AFTER_MS)
      Object.assign(tally, { runStart: line, runCount: 0 });
    tally.runCount++;
    tally.count++;
    tally.last = line;
  }

  #followCycle({ kind }: Sign, line: LogLine): void {
    if (kind === "peer-says-unhealthy") this.#verdict = line;
    else if (kind === "api-check-failed") this.#verdict = undefined;
    else if (kind === "agent-reboots" && this.#verdict) this.#log.heededVerdict = true;
    else if (kind === "agent-stays-up" && this.#verdict) {
      const cycles = (this.#log.ignoredVerdict?.cycles ?? 0) + 1;
      this.#log.ignoredVerdict = { cycles, answer: this.#verdict, ignored: line };
      this.#verdict = undefined;
    } else if (kind === "etcd-membership-changes") this.#tallies.delete("etcd-manager-stuck ");
  }
}

export function forgetOlderHalf(kept: Map<string, unknown>): void {
  for (const key of [...kept.keys()].slice(0, kept.size / 2)) kept.delete(key);
}

/** klog's lines take their year from the rest of the snapshot. */
export function dateSigns(log: SignLog, nearMs: number): void {
  const lines = log.tallies.flatMap(({ first, runStart, last }) => [first, runStart, last]);
  for (const line of [...lines, log.ignoredVerdict?.answer, log.ignoredVerdict?.ignored]) {
    if (line?.atMs !== undefined) line.atMs = withYear(line.atMs, nearMs);
  }
  if (log.endsAtMs !== undefined) log.endsAtMs = withYear(log.endsAtMs, nearMs);
}
