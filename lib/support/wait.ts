import { setTimeout as delay } from "node:timers/promises";
import { formatDuration } from "./duration.js";
import { DeadlineError } from "./errors.js";

export interface Deadline {
  /** Completes "timed out waiting for …". */
  what: string;
  timeoutMs: number;
  signal?: AbortSignal;
}

/** Rejects with the signal's own reason, not with a generic AbortError. */
export async function sleep(ms: number, signal?: AbortSignal): Promise<void> {
  await delay(ms, undefined, { signal }).catch(() => signal?.throwIfAborted());
}

/**
 * Settles by the deadline even if `work` ignores its signal.
 * Built on a timer because Node 20 can garbage-collect an `AbortSignal.timeout` inside `AbortSignal.any`.
 */
export async function withDeadline<T>(deadline: Deadline, work: (signal: AbortSignal) => Promise<T>): Promise<T> {
  const { what, timeoutMs, signal } = deadline;
  signal?.throwIfAborted();
  const controller = new AbortController();
  const aborted = new Promise<never>((_, reject) => {
    controller.signal.addEventListener("abort", () => reject(controller.signal.reason as Error));
  });
  const cancel = (): void => controller.abort(signal?.reason);
  const timer = setTimeout(() => {
    controller.abort(new DeadlineError(`timed out after ${formatDuration(timeoutMs)} waiting for ${what}`));
  }, timeoutMs);
  signal?.addEventListener("abort", cancel);
  try {
    return await Promise.race([aborted, work(controller.signal)]);
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener("abort", cancel);
  }
}

/** What a probe returns while it is still waiting. The last one seen goes into the timeout's message. */
export class NotYet {
  constructor(readonly saw: string) {}
}

export const notYet = (saw: string): NotYet => new NotYet(saw);

/** Polls until `probe` returns anything but `notYet(…)`. An error from the probe ends the wait. */
export async function waitFor<T>(
  deadline: Deadline & { intervalMs: number },
  probe: (signal: AbortSignal) => Promise<T | NotYet> | T | NotYet,
): Promise<T> {
  let saw: string | undefined;
  try {
    return await withDeadline(deadline, async (signal) => {
      for (;;) {
        const outcome = await probe(signal);
        if (!(outcome instanceof NotYet)) return outcome;
        saw = outcome.saw;
        await sleep(deadline.intervalMs, signal);
      }
    });
  } catch (error) {
    if (saw === undefined || !(error instanceof DeadlineError) || deadline.signal?.aborted) throw error;
    throw new DeadlineError(`${error.message}; last saw: ${saw}`, error.remedy);
  }
}
