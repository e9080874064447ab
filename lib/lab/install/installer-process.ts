import { spawn } from "node:child_process";
import { once } from "node:events";
import { seconds } from "../../support/duration.js";
import { DeadlineError, messageOf, RefusedError } from "../../support/errors.js";
import { withDeadline } from "../../support/wait.js";
import type { InstallOptions } from "./publish.js";

const KEPT_CHARACTERS = 100_000;

export interface InstallerOptions extends InstallOptions {
  /** Completes "waiting for …". */
  what: string;
  timeoutMs: number;
  /** For a missed deadline. */
  remedy: string;
  cwd?: string;
  env?: NodeJS.ProcessEnv;
}

/** Runs a package manager to its end. A cancelled or overdue one is stopped before this rejects. */
export async function runInstaller(
  program: string,
  args: string[],
  options: InstallerOptions,
): Promise<{ succeeded: boolean; output: string }> {
  const { what, timeoutMs, remedy, cwd, env, signal, onProgress } = options;
  signal?.throwIfAborted();
  const child = spawn(program, args, { cwd, env, stdio: ["ignore", "pipe", "pipe"] });
  let output = "";
  const collect = (chunk: Buffer): void => {
    output = (output + chunk.toString()).slice(-KEPT_CHARACTERS);
    const last = chunk.toString().trim().split("\n").at(-1);
    if (last) onProgress?.(last);
  };
  child.stdout.on("data", collect);
  child.stderr.on("data", collect);
  const closed = once(child, "close").then(
    ([code]) => code === 0,
    (error: unknown) => {
      output += messageOf(error);
      return false;
    },
  );

  try {
    const succeeded = await withDeadline({ what, timeoutMs, signal }, () => closed);
    return { succeeded, output };
  } catch (error) {
    // Its folder is about to be removed, and it must not write it again.
    child.kill();
    await withDeadline({ what: program, timeoutMs: seconds(3) }, () => closed).catch(() => child.kill("SIGKILL"));
    throw error instanceof DeadlineError ? new RefusedError(error.message, remedy) : error;
  }
}
