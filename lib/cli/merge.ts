import { chooseTopFolder } from "../engine/run-folder.js";
import { collectRuns } from "../hunt/collect-runs.js";
import { mergeShards, requireOnePlan, requireSameVersions, type Shards } from "../hunt/merge.js";
import { readShard } from "../hunt/saved-shard.js";
import { absolutePath } from "../support/absolute-path.js";
import { RefusedError } from "../support/errors.js";
import type { Command } from "./command.js";
import { finish } from "./finish.js";

export const merge: Command = async ({ args, settings, output, signal }) => {
  if (args.some((folder) => !folder.trim())) {
    throw new RefusedError("the name of a run folder is empty", "Name each shard's --artifacts folder.");
  }
  const shards = args.map((folder) => readShard(absolutePath(folder))) as Shards;
  // Loaded only then, since a hunt's merge needs nothing of it.
  const explorations = shards.some(({ result }) => result.exploration)
    ? await import("../explore/conclude.js")
    : undefined;
  explorations?.renumber(shards);
  requireOnePlan(shards);
  requireSameVersions(shards);
  const folder = chooseTopFolder(settings);
  await collectRuns(shards, folder, signal);
  const result = explorations?.mergeExplorations(shards, folder) ?? mergeShards(shards);
  if (result.target) output.progress.handle({ type: "target", target: result.target });
  return finish(result, folder, output);
};
