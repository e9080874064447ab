import { existsSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { RefusedError } from "../support/errors.js";
import { readSavedFile } from "../support/saved-file.js";
import { commandLine } from "../support/shell.js";
import type { JournalData } from "./journal.js";
import { generalJournal } from "./journal-record.js";

export const JOURNAL_FILE = "journal.json";
const MIRROR_FILE = "quorum-drill-journal.json";

export interface StoredJournal {
  file: string;
  data: JournalData;
}

export const recoverCommand = (folder: string): string => commandLine(["quorum-drill", "recover", folder]);

/** Prow carries only flat files in `$SHARED_DIR` from one step to the next. */
export function mirrorFile(env: NodeJS.ProcessEnv): string | undefined {
  const shared = env.SHARED_DIR?.trim();
  return shared ? join(shared, MIRROR_FILE) : undefined;
}

export function readJournal(file: string): StoredJournal {
  const remedy = "Name the run folder, or $SHARED_DIR. If one copy of the journal is damaged, name the other.";
  return { file, data: readSavedFile(file, generalJournal, remedy) };
}

/** The journals in a run folder, one of its `runs/<n>`, `$SHARED_DIR`, or a file itself. Oldest first. */
export function findJournals(path: string): StoredJournal[] {
  if (!existsSync(path)) return [];
  if (statSync(path).isFile()) return [readJournal(path)];
  const runs = existsSync(join(path, "runs"))
    ? readdirSync(join(path, "runs")).sort((a, b) => Number(a) - Number(b))
    : [];
  const files = [...runs.map((run) => join("runs", run, JOURNAL_FILE)), JOURNAL_FILE, MIRROR_FILE];
  return files
    .map((file) => join(path, file))
    .filter(existsSync)
    .map(readJournal);
}

/**
 * The files that hold this journal, and the newest of its states. All move on together, or the next run would be
 * refused by the one that was left behind. `spareFolder` gets one more, for when the others' disks are full.
 */
export function withEveryCopy(
  { file, data }: StoredJournal,
  env: NodeJS.ProcessEnv,
  spareFolder?: string,
): JournalData {
  const spare = spareFolder === undefined ? [] : [join(spareFolder, MIRROR_FILE)];
  const others = [...data.copies, mirrorFile(env) ?? [], spare].flat().flatMap((copy) => {
    try {
      return [readJournal(copy)];
    } catch {
      return []; // It is on another machine, or damaged.
    }
  });
  const taken = others.find((one) => spare.includes(one.file) && one.data.runId !== data.runId && !one.data.finished);
  if (taken) {
    throw new RefusedError(
      `${taken.file} is the unfinished journal of another run`,
      "Give --artifacts another folder.",
    );
  }
  const copies = [readJournal(file), ...others.filter((one) => one.data.runId === data.runId)];
  const newest = copies.reduce((best, one) => ((one.data.saves ?? 0) > (best.data.saves ?? 0) ? one : best));
  return { ...newest.data, copies: [...new Set([...copies.map((one) => one.file), ...spare])] };
}

/** A new run would overwrite the only record of how to put a cluster back. */
export function requireNothingUnfinished(folder: string | undefined): void {
  if (!folder || !statSync(folder, { throwIfNoEntry: false })?.isDirectory()) return;
  const unfinished = findJournals(folder).find(({ data }) => !data.finished && data.target === "cluster");
  if (!unfinished) return;
  throw new RefusedError(
    `${unfinished.file} is the unfinished journal of a drill on ${unfinished.data.facts.name}`,
    `Put that cluster back first: ${recoverCommand(folder)}`,
  );
}
