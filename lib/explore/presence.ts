// Follows whether the controller is there to act: its process runs, and its caches are filled.
import type { Proxy } from "./proxy/proxy.js";

export class Presence {
  /** From each start of the controller until it was back. */
  readonly startsMs: number[] = [];
  private absence: { watches: string[]; requests: number; startedAtMs?: number } | undefined;

  constructor(private readonly proxy: Proxy) {}

  get isAway(): boolean {
    return this.absence !== undefined;
  }

  /** The resources of its open watches. */
  get watched(): string[] {
    return [
      ...new Set(this.proxy.watches.flatMap(({ request, isSynced }) => (isSynced ? request.resource : []))),
    ].sort();
  }

  /** Until `awaitStart`, nothing brings it back. */
  leave(): void {
    this.absence = { watches: [], requests: Infinity };
  }

  /** A new process is back once it has made a request, and watches these. */
  awaitStart(watches: string[]): void {
    this.absence = { watches, requests: this.proxy.requests.length, startedAtMs: Date.now() };
  }

  /** A process that goes on may have reopened them already. */
  awaitWatches(watches: string[]): void {
    this.absence = { watches, requests: -1 };
  }

  /** For a watch that it never reopens. The state will show whether that matters. */
  giveUp(): void {
    this.absence = undefined;
  }

  look(): void {
    const { absence, watched } = this;
    if (
      !absence ||
      this.proxy.requests.length <= absence.requests ||
      !absence.watches.every((one) => watched.includes(one))
    )
      return;
    if (absence.startedAtMs) this.startsMs.push(Date.now() - absence.startedAtMs);
    this.absence = undefined;
  }
}
