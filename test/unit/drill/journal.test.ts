import { expect } from "chai";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Journal } from "../../../lib/engine/journal.js";
import { defineOperation, perform, revert } from "../../../lib/engine/operation.js";
import { release, undoChanges } from "../../../lib/engine/undo.js";
import { findJournals, requireNothingUnfinished, withEveryCopy } from "../../../lib/engine/journal-files.js";
import { NoVerdictError, RefusedError } from "../../../lib/support/errors.js";
import { newFolder } from "../../support/cli.js";
import { rejection } from "../../support/rejection.js";

function journalIn(...copies: string[]) {
  const journal = new Journal({
    formatVersion: 1,
    runId: "r",
    owner: {},
    hostKeys: {},
    unsettledBefore: [],
    deadlines: "lab",
    target: "cluster",
    facts: { name: "ci-7" },
    survivor: {},
    victims: [],
    plan: { seed: 1 },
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
    const seen = await perform(
      journalIn(...copies),
      defineOperation({ name: "look", apply: async () => copies.map(statesIn) }),
      {},
    );
    expect(seen).to.deep.equal([["planned"], ["planned"]]);
    expect(copies.map(statesIn)).to.deep.equal([["done"], ["done"]]);
  });

  it("undoes newest first, once, and also a change that failed half-way", async () => {
    const cluster = journalIn(join(newFolder(), "j.json"));
    const undone = [];
    const operation = defineOperation({
      name: "count",
      apply: async (_, { n }) => n === 2 && Promise.reject(new Error("lost")),
      undo: async (_, { n }) => undone.push(n),
    });
    await perform(cluster, operation, { n: 1 });
    await rejection(perform(cluster, operation, { n: 2 }), Error);
    await perform(cluster, operation, { n: 1 });
    await revert(cluster, operation);
    await revert(cluster, operation);
    expect(undone).to.deep.equal([2, 1]);
    const { entries } = cluster.journal.data;
    expect(entries.map(({ args, state }) => [args.n, state])).to.deep.equal([1, 2, 1].map((n) => [n, "undone"]));
    for (const { at, undoneAt } of entries)
      expect(Date.parse(at)).to.be.within(Date.now() - 60_000, Date.parse(undoneAt));
  });

  it("undoes different operations newest first, around those that must be first or last", async () => {
    const cluster = journalIn(join(newFolder(), "j.json"));
    const undone = [];
    for (const [name, when] of [["kept", "last"], ["cut", "first"], ["older"], ["newer"], ["kept-too", "last"]]) {
      await perform(
        cluster,
        defineOperation({ name, undone: when, apply: async () => 0, undo: async () => undone.push(name) }),
        {},
      );
    }
    await undoChanges(cluster);
    expect(undone).to.deep.equal(["cut", "newer", "older"]);
    await release(cluster);
    expect(undone.slice(3)).to.deep.equal(["kept-too", "kept"]);
  });

  it("refuses an operation that recover would not know, before it is made", async () => {
    const cluster = journalIn(join(newFolder(), "j.json"));
    const stranger = { name: "stranger", apply: async () => expect.fail("it was made") };
    expect((await rejection(perform(cluster, stranger, {}), NoVerdictError)).message).to.include(
      "not a known operation",
    );
    expect(cluster.journal.data.entries).to.deep.equal([]);
  });

  describe("with a copy that cannot be written", () => {
    const operation = defineOperation({ name: "op", apply: async () => "made", undo: async () => "undone" });
    async function blocked() {
      const [full, other] = [join(newFolder(), "journal.json"), join(newFolder(), "journal.json")];
      const cluster = journalIn(full, other);
      await perform(cluster, operation, { n: 1 });
      mkdirSync(`${full}.draft`);
      return { cluster, full, other };
    }

    it("lets no new change be made, and lets the old ones be undone", async () => {
      const { cluster, full, other } = await blocked();
      expect((await rejection(perform(cluster, operation, { n: 2 }), NoVerdictError)).message).to.include(full);
      await revert(cluster, operation);
      expect([statesIn(full), statesIn(other)]).to.deep.equal([["done"], ["undone"]]);
    });

    it("lets a recovery go on with another, which is then the one that counts", async () => {
      const { cluster, full, other } = await blocked();
      cluster.journal.makeDoWithOneCopy();
      expect(await perform(cluster, operation, { n: 2 })).to.equal("made");
      const spare = newFolder();
      const data = withEveryCopy(findJournals(full)[0], {}, spare);
      expect(data.entries).to.have.length(2);
      expect(data.copies).to.deep.equal([full, other, join(spare, "quorum-drill-journal.json")]);
      mkdirSync(`${other}.draft`);
      await rejection(perform(cluster, operation, { n: 3 }), NoVerdictError);
    });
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
    ['{"formatVersion":1,"runId":7}', "damaged at runId"],
    ["null", "not written by quorum-drill"],
  ]) {
    it(`refuses ${content}`, () => {
      const folder = newFolder();
      writeFileSync(join(folder, "journal.json"), content);
      expect(() => findJournals(folder)).to.throw(RefusedError, message);
    });
  }
});
