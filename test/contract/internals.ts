// All that these tests need and that neither the command nor lib/index.ts offers. Only this file follows a move.
import { Journal } from "../../lib/engine/journal.js";
import { operationNamed } from "../../lib/engine/operation.js";
import { describeLeftovers } from "../../lib/engine/undo.js";
import { findJournals } from "../../lib/engine/journal-files.js";
import type { Cluster } from "../../lib/index.js";
import "../../lib/index.js";

export { writeReports } from "../../lib/report/write.js";

/** As `recover` opens it. */
export const openJournal = (folder: string): Journal => new Journal(findJournals(folder)[0]!.data);

/** The names of the operations that `recover` would take back. */
export const leftoversOf = (journal: Journal): string[] =>
  describeLeftovers({ journal } as Cluster)
    .match(/^not undone: (.*)/)?.[1]
    ?.split(", ") ?? [];

export const findOperation = async (name: string) => operationNamed(name);
