import { expect } from "chai";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { quorumDrill, type Env } from "./cli.js";

/** By suite, the commands of its dry run. */
export async function dryRuns(flags: string, env: Env) {
  const { code, stdout, all } = await quorumDrill(
    ["run", "--dry-run", "--json", ...flags.split(" ").filter(Boolean)],
    env,
  );
  expect(code, all).to.equal(0);
  return Object.fromEntries(JSON.parse(stdout).runs.map(({ suite, commands }) => [suite, commands]));
}

/** Each run made the operations that its dry run listed, and began them in that order. `also` were listed, and need no undo. */
export function expectAsListed({ result, folder }, listed, also: string[] = []) {
  const notInJournal = ["undo", "note", ...also];
  const firstUses = (entries) => [...new Set(entries.map(({ op }) => op))].filter((op) => !notInJournal.includes(op));
  for (const run of result.runs) {
    const { entries } = JSON.parse(readFileSync(join(folder, run.folder, "journal.json"), "utf8"));
    expect(firstUses(listed[run.suite]), run.suite).to.deep.equal(firstUses(entries));
  }
}
