import { expect } from "chai";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Journal } from "../../../lib/cluster/journal.js";
import { perform, revert } from "../../../lib/cluster/operation.js";
import { findJournals, requireNothingUnfinished } from "../../../lib/drill/journal-files.js";
import { RefusedError } from "../../../lib/support/errors.js";
import { newFolder } from "../../support/cli.js";
import { rejection } from "../../support/rejection.js";

function journalIn(...copies: string[]) {
  const journal = new Journal({
    formatVersion: 1,
    target: "cluster",
    facts: { name: "ci-7" },
    survivor: {},
    victims: [],
    plan: {},
    entries: [],
    finished: false,
    copies,
  });
  return { journal, signal: new AbortController().signal };
}
const statesIn = (file: string) => JSON.parse(readFileSync(file, "utf8")).entries.map(({ state }) => state);

describe("the journal", () => {
  it("is on disk, in every copy, before a change is made", async () => {
    const copies = [join(newFolder(), "a.json"), join(newFolder(), "b.json")];
    const seen = await perform(journalIn(...copies), { name: "op", apply: async () => copies.map(statesIn) }, {});
    expect(seen).to.deep.equal([["planned"], ["planned"]]);
    expect(copies.map(statesIn)).to.deep.equal([["done"], ["done"]]);
  });

  it("undoes newest first, once, and also a change that failed half-way", async () => {
    const cluster = journalIn(join(newFolder(), "j.json"));
    const undone = [];
    const operation = {
      name: "op",
      apply: async (_, { n }) => n === 2 && Promise.reject(new Error("lost")),
      undo: async (_, { n }) => undone.push(n),
    };
    await perform(cluster, operation, { n: 1 });
    await rejection(perform(cluster, operation, { n: 2 }), Error);
    await revert(cluster, operation);
    await revert(cluster, operation);
    expect(undone).to.deep.equal([2, 1]);
  });

  it("keeps a new run out of its folder and out of $SHARED_DIR until it is finished", () => {
    const [folder, shared] = [newFolder(), newFolder()];
    const { journal } = journalIn(join(folder, "runs/3/journal.json"), join(shared, "quorum-drill-journal.json"));
    journal.update({});
    expect(() => requireNothingUnfinished(folder)).to.throw(RefusedError, "unfinished journal of a drill on ci-7");
    expect(() => requireNothingUnfinished(shared)).to.throw(RefusedError);
    journal.update({ finished: true });
    expect(() => [folder, shared].map(requireNothingUnfinished)).not.to.throw();
  });

  for (const [content, message] of [
    ['{"formatVersion":1', "cannot be read"],
    ['{"formatVersion":2}', "format version 2"],
    ["null", "not a quorum-drill journal"],
  ]) {
    it(`refuses ${content}`, () => {
      const folder = newFolder();
      writeFileSync(join(folder, "journal.json"), content);
      expect(() => findJournals(folder)).to.throw(RefusedError, message);
    });
  }
});
