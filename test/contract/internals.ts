// All that these tests need and that neither the command nor lib/index.ts offers. Only this file follows a move.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Cluster } from "../../lib/index.js";
import { Journal } from "../../lib/cluster/journal.js";
import { describeLeftovers } from "../../lib/cluster/undo.js";
import { findJournals } from "../../lib/drill/journal-files.js";
import { packagePath } from "../../lib/support/package-root.js";

export { writeReports } from "../../lib/report/write.js";

/** As `recover` opens it. */
export const openJournal = (folder: string): Journal => new Journal(findJournals(folder)[0]!.data);

/** The names of the operations that `recover` would take back. */
export const leftoversOf = (journal: Journal): string[] =>
  describeLeftovers({ journal } as Cluster)
    .match(/^not undone: (.*)/)?.[1]
    ?.split(", ") ?? [];

/** The exported operation of this name, in whichever file it is. */
export async function findOperation(name: string): Promise<{ describe(args: object): string } | undefined> {
  const lib = packagePath("lib");
  const files = readdirSync(lib, { recursive: true, encoding: "utf8" }).filter(
    (file) =>
      file.endsWith(".ts") && !/^(lab|cli)\//.test(file) && readFileSync(join(lib, file), "utf8").includes(`"${name}"`),
  );
  const modules = await Promise.all(files.map((file) => import(join(lib, file))));
  return modules.flatMap(Object.values).find((value) => value?.name === name && typeof value.describe === "function");
}
