import { setMaxListeners } from "node:events";
import pRetry from "p-retry";

export interface RetryOptions {
  signal?: AbortSignal;
  /** No new attempt starts after this long. 0 means one attempt. */
  retryForMs: number;
}

/** Repeats `attempt` while it fails in a way that can pass. A cancelled call rejects with the signal's reason. */
export async function retrying<T>(
  { signal, retryForMs }: RetryOptions,
  canPass: (error: Error) => boolean,
  attempt: () => Promise<T>,
  maxPauseMs = 500,
): Promise<T> {
  try {
    return await pRetry(attempt, {
      retries: Infinity,
      minTimeout: 50,
      maxTimeout: maxPauseMs,
      maxRetryTime: Math.max(0, retryForMs),
      signal,
      shouldRetry: ({ error }) => canPass(error),
    });
  } catch (error) {
    signal?.throwIfAborted();
    throw error;
  }
}

/** Every call in flight listens to its caller's signal, and Node.js warns of a leak from the eleventh on. */
export function allowManyListeners(signal: AbortSignal | undefined): void {
  if (signal) setMaxListeners(0, signal);
}

/** Settles as `work` does, or with the signal's reason if that comes first. `work` itself goes on. */
export function unlessAborted<T>(signal: AbortSignal | undefined, work: Promise<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal?.reason as Error);
    if (signal?.aborted) abort();
    signal?.addEventListener("abort", abort);
    void work.then(resolve, reject).finally(() => signal?.removeEventListener("abort", abort));
  });
}
