import { existsSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { MAX_RUNS } from "../config/hunt-options.js";
import { RESULT_FILE } from "../report/file-names.js";
import type { HuntRecord } from "../report/hunt-result.js";
import type { Result } from "../report/result.js";
import { RefusedError } from "../support/errors.js";
import { readIfIntact, readSavedFile, runFolderName } from "./saved-file.js";

const REMEDY = "Name the --artifacts folder of each run with --shard. Leave one out to have it listed as missing.";

const status = z.enum(["pass", "fail", "unknown"]);
const strings = z.array(z.string());
const ordinal = z.int().min(1).max(MAX_RUNS);
const records = z.array(z.looseObject({}));
const time = z.iso.datetime();
const failure = z.looseObject({ kind: z.enum(["refused", "no-verdict", "interrupted"]), message: z.string() });
const snapshot = z.string().regex(/^runs\/\d+\/\w+$/);

// What verdicts, statistics and paths rest on. Other fields pass through as they are.
const resultFile = z.looseObject({
  startedAt: time,
  runs: z.array(
    z.looseObject({
      suite: z.string(),
      verdict: status,
      number: ordinal.optional(),
      cell: ordinal.optional(),
      folder: runFolderName.optional(),
      versions: z.looseObject({ kubernetes: z.string().optional(), etcd: z.string().optional() }).optional(),
      plan: z.looseObject({ seed: z.number(), victims: strings.optional() }),
      startedAt: time,
      durationMs: z.number(),
      steps: records,
      timeline: z.looseObject({ intervals: records, revisions: records }),
      checks: z.array(z.looseObject({ id: z.string(), promise: z.string(), status, saw: strings })),
      findings: z.array(z.looseObject({ cause: z.string(), subjects: strings, evidence: records })),
      staleWatches: records,
      warnings: strings,
      snapshots: z.object({ before: snapshot.optional(), after: snapshot.optional() }),
      rerun: z.string(),
      error: failure.optional(),
    }),
  ),
  skipped: z.array(z.object({ suite: z.string(), reason: z.string() })).optional(),
  notRun: z.array(z.object({ title: z.string().optional(), runs: z.int(), reason: z.string() })).optional(),
  expected: z.looseObject({ cause: z.string() }).optional(),
  hunt: z
    .object({
      seed: z.number(),
      repeat: ordinal,
      untilFailure: z.boolean(),
      plannedRuns: ordinal,
      cells: z.array(z.object({ suite: z.string(), title: z.string(), values: z.record(z.string(), z.string()) })),
      fingerprint: z.string(),
      shard: z
        .object({ index: ordinal, count: ordinal, runs: z.int().nonnegative() })
        .refine(({ index, count }) => index <= count, "its index is above its count")
        .optional(),
    })
    .optional(),
  error: failure.optional(),
});

export interface SavedShard {
  folder: string;
  result: Result;
  hunt: Required<HuntRecord>;
}

export function readShard(folder: string): SavedShard {
  const file = join(folder, RESULT_FILE);
  if (!existsSync(file)) {
    throw new RefusedError(`${folder} ${existsSync(folder) ? `holds no ${RESULT_FILE}` : "does not exist"}`, REMEDY);
  }
  const result = readSavedFile(file, resultFile, REMEDY) as unknown as Result;
  const { hunt, error, merged } = result;
  if (hunt?.shard) return { folder, result, hunt: { ...hunt, shard: hunt.shard } };
  const why = !hunt && error ? `its command planned nothing: ${error.message}` : "it was not run with --shard";
  throw new RefusedError(`${folder} is not a shard: ${merged ? "it is the result of a merge" : why}`, REMEDY);
}

/** The earlier merge in this folder, if that is what it holds. */
export function readMergeIn(folder: string): { startedAt: string; hunt: { fingerprint: string } } | undefined {
  const shape = z.object({ startedAt: time, merged: z.looseObject({}), hunt: z.object({ fingerprint: z.string() }) });
  return readIfIntact(join(folder, RESULT_FILE), shape);
}
