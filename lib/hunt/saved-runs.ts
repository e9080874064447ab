import { existsSync, readdirSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { z } from "zod";
import { DEADLINE_PROFILES } from "../config/deadlines.js";
import { LAB_FLAVORS, LAB_PLATFORMS } from "../config/lab-options.js";
import type { Plan } from "../config/plan.js";
import type { RunConfig } from "../config/rerun.js";
import { isSuite } from "../config/scenario.js";
import { PLAN_FILE, RUN_FILE } from "../engine/assignment.js";
import { RESULT_FILE } from "../report/file-names.js";
import { RefusedError } from "../support/errors.js";
import { readIfIntact, readSavedFile, runFolderName } from "./saved-file.js";

const REMEDY = "Give --replay the folder that a run printed, or one runs/<n> in it.";

const text = z.string().min(1);
const whole = z.int().nonnegative();
const byContainer = z.record(text, text);

// Only what a replay takes over. Files from before there were several suites name theirs only at the top.
const planFile = z.object({
  suite: text,
  config: z.looseObject({
    suite: text.optional(),
    suiteFile: text.optional(),
    target: z.enum(["lab", "cluster"]),
    lab: z.object({
      flavor: z.enum(LAB_FLAVORS),
      platform: z.enum(LAB_PLATFORMS),
      nodes: z.literal("real").optional(),
      workers: whole.optional(),
      scripts: text.optional(),
      bugs: z.array(text),
      manifests: z.array(text).optional(),
      binaries: byContainer,
      args: z.record(text, z.array(text)),
    }),
    deadlines: z.enum(DEADLINE_PROFILES),
    requireExposure: z.boolean(),
  }),
  // Options are checked as their flags are.
  plan: z.looseObject({ seed: whole, builds: byContainer.optional() }),
  binaries: byContainer.optional(),
});

export interface SavedRun {
  file: string;
  config: RunConfig;
  plan: Plan;
  binaries?: Record<string, string>;
  failed: boolean;
}

/** The runs of a top folder, or the one of a `runs/<n>`. A file in either stands for its folder. */
export function readSavedRuns(path: string): SavedRun[] {
  if (!existsSync(path)) throw new RefusedError(`--replay ${path} does not exist`, REMEDY);
  const isOurFile = statSync(path).isFile() && [PLAN_FILE, RUN_FILE, RESULT_FILE].includes(basename(path));
  const top = isOurFile ? dirname(path) : path;
  const folders = existsSync(join(top, PLAN_FILE)) ? [top] : runFoldersIn(top);
  if (folders.length === 0) throw new RefusedError(`--replay ${path} holds no ${PLAN_FILE}`, REMEDY);
  return folders.map((folder) => {
    const file = join(folder, PLAN_FILE);
    const { suite: name, config, plan, binaries } = readSavedFile(file, planFile, REMEDY);
    const suite = config.suite ?? name;
    if (!isSuite(suite)) throw new RefusedError(`${file} names no suite that there is: "${suite}"`, REMEDY);
    const outcome = readIfIntact(join(folder, RUN_FILE), z.object({ run: z.object({ verdict: z.string() }) }));
    const lab = { ...config.lab, suites: [suite] };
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
