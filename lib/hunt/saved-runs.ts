import { existsSync, readdirSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { z } from "zod";
import type { Plan } from "../config/plan.js";
import { labOptions, runConfig, type RunConfig } from "../config/run-record.js";
import { savedPlan } from "../config/saved-plan.js";
import { isSuite } from "../config/scenario.js";
import { PLAN_FILE, RUN_FILE } from "../engine/assignment.js";
import { EXPLORE } from "../report/exploration.js";
import { RESULT_FILE } from "../report/file-names.js";
import { runFolderName } from "../report/result.js";
import { RefusedError } from "../support/errors.js";
import { readIfIntact, readSavedFile } from "../support/saved-file.js";

const REMEDY = "Give --replay the folder that a run printed, or one runs/<n> in it.";

// Only what a replay takes over. Files from before there were several suites name theirs only at the top.
const planFile = z.object({
  suite: z.string(),
  config: runConfig.partial({ suite: true }).extend({ lab: labOptions.partial({ suites: true }) }),
  plan: savedPlan,
  binaries: z.record(z.string(), z.string()).optional(),
});

export interface SavedRun {
  file: string;
  config: RunConfig;
  plan: Plan;
  binaries?: Record<string, string>;
  failed: boolean;
}

/** The plans of a top folder, or the one of a `runs/<n>`. A file in either stands for its folder. */
export function planFilesIn(path: string): string[] {
  if (!existsSync(path)) throw new RefusedError(`--replay ${path} does not exist`, REMEDY);
  const isOurFile = statSync(path).isFile() && [PLAN_FILE, RUN_FILE, RESULT_FILE].includes(basename(path));
  const top = isOurFile ? dirname(path) : path;
  const folders = existsSync(join(top, PLAN_FILE)) ? [top] : runFoldersIn(top);
  if (folders.length === 0) throw new RefusedError(`--replay ${path} holds no ${PLAN_FILE}`, REMEDY);
  return folders.map((folder) => join(folder, PLAN_FILE));
}

export function readSavedRuns(path: string): SavedRun[] {
  return planFilesIn(path).map((file) => {
    const folder = dirname(file);
    if (readIfIntact(file, z.object({ suite: z.literal(EXPLORE), flags: z.looseObject({}) })))
      throw new RefusedError(`${folder} is a plan of explore`, "Replay it with quorum-drill explore --replay.");
    const { suite: name, config, plan, binaries } = readSavedFile(file, planFile, REMEDY);
    const suite = config.suite ?? name;
    if (config.suiteFile === undefined && !isSuite(suite))
      throw new RefusedError(`${file} names an unknown suite: "${suite}"`, REMEDY);
    const outcome = readIfIntact(join(folder, RUN_FILE), z.object({ run: z.object({ verdict: z.string() }) }));
    // The programs' folder was that machine's own.
    const lab = { ...config.lab, suites: [suite], programs: undefined };
    return { file, config: { ...config, suite, lab }, plan, binaries, failed: outcome?.run.verdict === "fail" };
  });
}

/** A folder that was used again holds the runs of earlier commands too; its `result.json` names those of the last. */
function runFoldersIn(top: string): string[] {
  const result = readIfIntact(join(top, RESULT_FILE), z.object({ runs: z.array(z.object({ folder: runFolderName })) }));
  if (result?.runs.length) return result.runs.map(({ folder }) => join(top, folder));
  const runs = join(top, "runs");
  if (!existsSync(runs) || !statSync(runs).isDirectory()) return [];
  return readdirSync(runs)
    .filter((name) => existsSync(join(runs, name, PLAN_FILE)))
    .sort((a, b) => Number(a) - Number(b))
    .map((name) => join(runs, name));
}
