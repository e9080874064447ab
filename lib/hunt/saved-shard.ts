import { existsSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { RESULT_FILE } from "../report/file-names.js";
import { huntRecord, type HuntRecord } from "../report/hunt-result.js";
import { resultFile, type Result } from "../report/result.js";
import { RefusedError } from "../support/errors.js";
import { readIfIntact, readSavedFile } from "../support/saved-file.js";

const REMEDY = "Name the --artifacts folder of each run with --shard. Leave one out to have it listed as missing.";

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
  const result = readSavedFile(file, resultFile, REMEDY);
  const { hunt, error, merged } = result;
  if (hunt?.shard) return { folder, result, hunt: { ...hunt, shard: hunt.shard } };
  const why = !hunt && error ? `its command planned nothing: ${error.message}` : "it was not run with --shard";
  throw new RefusedError(`${folder} is not a shard: ${merged ? "it is the result of a merge" : why}`, REMEDY);
}

/** The earlier merge in this folder, if that is what it holds. */
export function readMergeIn(folder: string): { startedAt: string; hunt: { fingerprint: string } } | undefined {
  const shape = resultFile.pick({ startedAt: true }).extend({ merged: z.looseObject({}), hunt: huntRecord });
  return readIfIntact(join(folder, RESULT_FILE), shape);
}
