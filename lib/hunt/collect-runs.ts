import { existsSync } from "node:fs";
import { cp, readFile, rm, writeFile } from "node:fs/promises";
import { basename, join } from "node:path";
import { RUN_FILE } from "../engine/assignment.js";
import { JOURNAL_FILE } from "../engine/journal-files.js";
import { intervalsFiles, junitFile, RESULT_FILE } from "../report/file-names.js";
import type { RunResult } from "../report/result.js";
import { messageOf, RefusedError } from "../support/errors.js";
import type { Shards } from "./merge.js";
import { readMergeIn } from "./saved-shard.js";

/**
 * Copies each run's folder to `runs/<its number>` of the merged folder, and points the run there. The merged folder
 * then stands alone, as a CI system's artifact must.
 */
export async function collectRuns(shards: Shards, topFolder: string, signal: AbortSignal): Promise<void> {
  const isInUse = [RESULT_FILE, "runs"].some((name) => existsSync(join(topFolder, name)));
  const earlier = readMergeIn(topFolder);
  if (isInUse && earlier?.hunt.fingerprint !== shards[0].hunt.fingerprint) {
    throw new RefusedError(`${topFolder} already holds other runs`, "Choose a new folder with --artifacts.");
  }
  // These are named after the earliest shard, so a merge with more shards might not replace them.
  for (const name of earlier ? [junitFile(earlier.startedAt), ...intervalsFiles(earlier.startedAt)] : []) {
    await rm(join(topFolder, name), { force: true });
  }
  for (const { folder, result } of shards) {
    for (const run of result.runs) {
      signal.throwIfAborted();
      Object.assign(run, await copyRun(run, folder, topFolder));
    }
  }
}

async function copyRun(run: RunResult, shardFolder: string, topFolder: string): Promise<Partial<RunResult>> {
  const source = run.folder && join(shardFolder, run.folder);
  if (!source || !existsSync(source)) {
    return { folder: undefined, snapshots: {}, warnings: [...run.warnings, `its folder is not in ${shardFolder}`] };
  }
  const folder = `runs/${run.number}`;
  const snapshots = Object.fromEntries(
    Object.entries(run.snapshots).map(([stage, path]) => [stage, `${folder}/${basename(path)}`]),
  );
  const destination = join(topFolder, folder);
  try {
    await rm(destination, { recursive: true, force: true });
    // `recover` keeps a journal's known copies in step, and one more would stay unfinished for ever.
    const filter = (path: string): boolean => ![JOURNAL_FILE, RUN_FILE].some((name) => path === join(source, name));
    await cp(source, destination, { recursive: true, verbatimSymlinks: true, filter });
    if (existsSync(join(source, RUN_FILE))) {
      const saved = JSON.parse(await readFile(join(source, RUN_FILE), "utf8")) as { run: RunResult };
      const moved = { ...saved, run: { ...saved.run, snapshots } };
      await writeFile(join(destination, RUN_FILE), `${JSON.stringify(moved, null, 2)}\n`);
    }
  } catch (error) {
    throw new RefusedError(
      `${source} cannot be copied to ${destination}: ${messageOf(error)}`,
      "Fix that, and merge into a new folder with --artifacts.",
    );
  }
  return { folder, snapshots };
}
