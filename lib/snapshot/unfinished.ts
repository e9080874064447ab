import { rm } from "node:fs/promises";
import { join } from "node:path";
import { messageOf, NoVerdictError } from "../support/errors.js";
import type { Gatherer } from "./gather.js";
import { UNFINISHED_FILE } from "./layout.js";

/** What failed on this machine's disk, as opposed to in the cluster. */
function isDiskError(error: unknown): boolean {
  if (!(error instanceof Error)) return false;
  return (
    ("syscall" in error && ["open", "write", "close", "mkdir", "rename"].includes(String(error.syscall))) ||
    isDiskError(error.cause)
  );
}

/**
 * Runs all the writing of one snapshot. A file that was not written looks like an object that does not exist, so
 * until the last one is there, a mark tells every reader that an absence proves nothing.
 */
export async function writeWhole(gatherer: Gatherer, work: () => Promise<void>): Promise<void> {
  try {
    await gatherer.write(UNFINISHED_FILE, "This snapshot was not written to its end.\n");
    await work();
    for (const error of gatherer.failures.values()) if (isDiskError(error)) throw error;
    await rm(join(gatherer.root, UNFINISHED_FILE));
  } catch (error) {
    if (!isDiskError(error)) throw error;
    throw new NoVerdictError(
      `the snapshot ${gatherer.root} is incomplete, since a file could not be written: ${messageOf(error)}`,
      "Free some space on that disk, or choose another folder.",
    );
  }
}
