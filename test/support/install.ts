import { findCondaClient } from "../../lib/lab/install/conda.js";
import { condaRoute } from "../../lib/lab/install/routes.js";
import { ensureNodePrograms, type NodePrograms } from "../../lib/lab/node-programs.js";
import { ensurePrograms } from "../../lib/lab/programs.js";

// Before the first test, where a first install can show its progress.
export async function mochaGlobalSetup() {
  const folder = process.env.QUORUM_DRILL_PROGRAMS || undefined;
  // Even beside downloaded programs, since the tests also use the OpenSSH clients that come with conda's.
  if (!folder && findCondaClient()) await condaRoute().install({ onProgress: console.log });
  await ensurePrograms(folder, { onProgress: console.log });
}

/** For the `before` of a test on real nodes, so that a first install does not count against the lab's start. */
export async function installNodePrograms(): Promise<NodePrograms> {
  const folder = process.env.QUORUM_DRILL_PROGRAMS || undefined;
  const options = { onProgress: console.log };
  return ensureNodePrograms(await ensurePrograms(folder, options), folder, options);
}
