import { ensurePrograms } from "../../lib/lab/programs.js";

// Before the first test, where a first install can show its progress.
export async function mochaGlobalSetup() {
  await ensurePrograms(process.env.QUORUM_DRILL_PROGRAMS || undefined, { onProgress: console.log });
}
