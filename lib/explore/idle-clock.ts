// Measures the time in which the controller could have acted and did not. Plain time would also count a slow machine.
import type { Scope } from "./compare/scope.js";
import { subjectOf, type Change } from "./store.js";

/** A field that changes this often in one step may be a heartbeat. */
const RESTLESS_CHANGES = 6;

export class IdleClock {
  /** Since the last change that matters. */
  quietMs = 0;
  /** The idle time that must still pass, whatever changes meanwhile. */
  owedMs = 0;
  reactionMs: number | undefined;
  longestPauseMs = 0;
  /** The longest that the controller sent nothing, before it went on by itself. */
  longestSleepMs = 0;
  lastChange: Change | undefined;
  private sleepMs = 0;
  private totalMs = 0;
  private readonly repeats = new Map<string, { field: string; count: number; quietMs: number }>();

  constructor(
    private readonly scope: Scope,
    private readonly seeksHeartbeats: boolean,
  ) {}

  /** As `Kind:path`, the fields that went on changing long after all else had stopped. */
  get heartbeats(): string[] {
    return [...this.repeats.values()]
      .filter(({ count, quietMs }) => count >= RESTLESS_CHANGES && quietMs > this.quietMs / 2)
      .map(({ field }) => field);
  }

  tick(idleMs: number): void {
    this.quietMs += idleMs;
    this.totalMs += idleMs;
    this.sleepMs += idleMs;
    this.owedMs -= idleMs;
  }

  owe(idleMs: number): void {
    this.owedMs = Math.max(this.owedMs, idleMs);
  }

  hear(): void {
    this.longestSleepMs = Math.max(this.longestSleepMs, this.sleepMs);
    this.sleepMs = 0;
  }

  see(change: Change): void {
    if (!this.scope.matters(change) || (this.seeksHeartbeats && this.onlyRepeats(change))) return;
    if (change.by === "controller") this.reactionMs ??= this.totalMs;
    this.longestPauseMs = Math.max(this.longestPauseMs, this.quietMs);
    this.quietMs = 0;
    this.lastChange = change;
  }

  private onlyRepeats(change: Change): boolean {
    const counts = this.scope.changedPaths(change).map((path) => {
      const count = (this.repeats.get(`${change.key} ${path}`)?.count ?? 0) + 1;
      this.repeats.set(`${change.key} ${path}`, {
        field: `${subjectOf(change).kind}:${path}`,
        count,
        quietMs: this.quietMs,
      });
      return count;
    });
    return counts.length > 0 && counts.every((count) => count >= RESTLESS_CHANGES);
  }
}
