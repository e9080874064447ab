import { messageOf } from "../../support/errors.js";
import { sleep } from "../../support/wait.js";
import type { Api } from "./api.js";

const WATCH_RETRY_MS = 250;
/** Lets a burst of events cause one pass. */
const SETTLE_MS = 20;

export function log(text: string): void {
  console.log(`${new Date().toISOString()} ${text}`);
}

/**
 * Runs a pass at every tick and whenever it is woken.
 * Watches only wake it: a pass reads what it needs afresh, so a rewind never blinds a simulated controller.
 */
export class ControlLoop {
  private woken = new AbortController();
  private alarm: NodeJS.Timeout | undefined;
  private lastError = "";

  constructor(
    private readonly name: string,
    private readonly tickMs: number,
    private readonly pass: () => Promise<void> | void,
  ) {}

  wake(): void {
    this.woken.abort();
  }

  wakeAfter(ms: number): void {
    clearTimeout(this.alarm);
    this.alarm = setTimeout(() => this.wake(), ms);
  }

  wakeOn(api: Api, ...paths: string[]): this {
    for (const path of paths) void this.follow(api, path);
    return this;
  }

  /** It ends with `signal`, or else with the process. */
  start(signal?: AbortSignal): this {
    void this.run(signal);
    return this;
  }

  private async run(signal?: AbortSignal): Promise<void> {
    while (!signal?.aborted) {
      this.woken = new AbortController();
      try {
        await this.pass();
        this.lastError = "";
      } catch (error) {
        if (messageOf(error) !== this.lastError) log(`${this.name}: ${(this.lastError = messageOf(error))}`);
      }
      await sleep(this.tickMs, this.woken.signal).catch(() => sleep(SETTLE_MS));
    }
  }

  private async follow(api: Api, path: string): Promise<never> {
    for (;;) {
      try {
        for await (const event of await api.watch(path, { timeoutSeconds: "60" })) {
          if (event.type !== "ERROR") this.wake();
        }
      } catch {
        // The pass reports an API that is away.
      }
      await sleep(WATCH_RETRY_MS);
    }
  }
}
