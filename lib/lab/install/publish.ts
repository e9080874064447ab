import { existsSync, lstatSync, rmSync } from "node:fs";
import { chmod, lstat, readdir, symlink } from "node:fs/promises";
import { dirname, join } from "node:path";
import { codeOf, ExplainedError, messageOf, RefusedError } from "../../support/errors.js";
import { beginAttempt, discardAttempt, sweepAttempts } from "./attempts.js";

export interface InstallOptions {
  onProgress?: (line: string) => void;
  signal?: AbortSignal;
}

const DISK_PROBLEMS = ["EACCES", "EPERM", "EROFS", "ENOSPC", "EDQUOT", "ENOTDIR"];

/**
 * Makes `prefix` appear whole or not at all. Each process fills a folder of its own, and the first to finish links
 * the prefix to it: no lock can go stale, and nothing is moved, which a conda prefix would not survive.
 * `fill` must create the folder that it is given, and have stopped writing when it settles.
 */
export async function installOnce(prefix: string, fill: (folder: string) => Promise<void>): Promise<string> {
  await sweepAttempts();
  if (existsSync(prefix)) return prefix;

  let attempt: string | undefined;
  try {
    removeBrokenLink(prefix);
    attempt = await beginAttempt(prefix);
    await fill(join(attempt, "env"));
    await makeReadable(attempt);
    await symlink(join(attempt, "env"), prefix);
  } catch (error) {
    if (attempt !== undefined) await discardAttempt(attempt);
    if (codeOf(error) === "EEXIST" && existsSync(prefix)) return prefix;
    if (error instanceof ExplainedError || !DISK_PROBLEMS.includes(codeOf(error) ?? "")) throw error;
    throw new RefusedError(
      `nothing can be installed in ${dirname(prefix)}: ${messageOf(error)}`,
      "Set XDG_CACHE_HOME to a folder that you can write to, with 2 GB free.",
    );
  }
  return prefix;
}

/** Before the install and not after it, when the link could be one that another process has just published. */
function removeBrokenLink(prefix: string): void {
  if (lstatSync(prefix, { throwIfNoEntry: false }) && !existsSync(prefix)) rmSync(prefix, { force: true });
}

/** Whatever the umask: a lab that root starts runs its programs under an ordinary uid. */
async function makeReadable(path: string): Promise<void> {
  const stats = await lstat(path);
  if (stats.isSymbolicLink()) return;
  const wanted = stats.mode & 0o100 ? 0o055 : 0o044;
  if ((stats.mode & wanted) !== wanted) await chmod(path, stats.mode | wanted);
  if (stats.isDirectory()) await Promise.all((await readdir(path)).map((name) => makeReadable(join(path, name))));
}
