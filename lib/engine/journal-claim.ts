// One `recover` at a time. The cluster's lock cannot see to that: it is the run's, and there may be no API.
import { createHash } from "node:crypto";
import { mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { RefusedError } from "../support/errors.js";
import { identify, isAlive, type ProcessIdentity } from "../support/process-identity.js";
import { notYet, waitFor } from "../support/wait.js";
import type { JournalData } from "./journal.js";

/** A run's Mocha process follows its killed parent within moments, and a rival withdraws as quickly. */
const PATIENCE = { what: "another process to end", timeoutMs: 2000, intervalMs: 50 };
const REMEDY = "Wait for it, or stop it with SIGTERM first.";

/** An empty file, which even a full disk can usually take. Its name tells its process from a later one with that ID. */
function claimOf(runId: string, { pid, start = "" }: ProcessIdentity): string {
  return `quorum-drill-${runId}.${pid}.${createHash("sha256").update(start).digest("hex").slice(0, 8)}.claim`;
}

/** The other processes that have a claim in this folder. Those of dead ones are removed. */
function rivalsIn(folder: string, runId: string): number[] {
  return readdirSync(folder).flatMap((name) => {
    const [, run, pid] = /^quorum-drill-(\w+)\.([1-9]\d*)\.\w+\.claim$/.exec(name) ?? [];
    if (run !== runId || Number(pid) === process.pid) return [];
    const holder = identify(Number(pid));
    if (isAlive(holder) && claimOf(runId, holder) === name) return [holder.pid];
    rmSync(join(folder, name), { force: true });
    return [];
  });
}

/**
 * Holds the journal until this process ends. Each makes its claim before it looks for others, so two cannot both go
 * ahead. Of two that start together, the one with the higher ID withdraws.
 */
export async function claimJournal({ runId, copies }: JournalData, signal: AbortSignal): Promise<void> {
  const own = claimOf(runId, identify(process.pid));
  const folders = copies.map(dirname).filter((folder) => {
    try {
      mkdirSync(folder, { recursive: true });
      writeFileSync(join(folder, own), "");
      process.on("exit", () => rmSync(join(folder, own), { force: true }));
      return true;
    } catch {
      return false; // Nor can the journal be written there, and without any copy no change is made.
    }
  });
  let rivals: number[] = [];
  await waitFor({ ...PATIENCE, signal }, () => {
    rivals = folders.flatMap((folder) => rivalsIn(folder, runId));
    return rivals.length > 0 && Math.min(...rivals) > process.pid ? notYet("it runs") : undefined;
  }).catch((error: unknown) => {
    if (signal.aborted || rivals.length === 0) throw error;
  });
  if (rivals.length === 0) return;
  throw new RefusedError(`another recover of run ${runId} is running, as process ${rivals[0]}`, REMEDY);
}

export async function requireOwnerGone({ owner, finished, runId }: JournalData, signal: AbortSignal): Promise<void> {
  await waitFor({ ...PATIENCE, signal }, () => (!finished && isAlive(owner) ? notYet("it runs") : undefined)).catch(
    () => {
      throw new RefusedError(`run ${runId} is still running, as process ${owner.pid}`, REMEDY);
    },
  );
}
