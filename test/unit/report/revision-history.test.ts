import { expect } from "chai";
import type { StaleWatch } from "../../../lib/checks/types.js";
import { revisionHistory, type RevisionHistory } from "../../../lib/report/html/revision-history.js";
import { at } from "./samples.js";

const ms = (seconds: number): number => Date.parse(at(seconds));

/** One sample every ten seconds. */
function historyOf(revisions: number[], ...missed: StaleWatch["missed"][]): RevisionHistory {
  return revisionHistory(
    { intervals: [], revisions: revisions.map((revision, index) => ({ at: at(index * 10), revision })) },
    missed.map((objects) => ({ user: "u", resource: "nodes", fromRevision: 700, missed: objects, evidence: [] })),
  );
}

describe("the revision history", () => {
  it("takes the deepest fall for the rewind", () => {
    expect(historyOf([410, 409, 700, 400, 800]).rewind).to.deep.equal({
      from: { ms: ms(20), revision: 700 },
      to: { ms: ms(30), revision: 400 },
    });
  });

  it("finds a leap forward, and no rewind, after a bumped restore", () => {
    const samples = [400, 700, 9400, 9500].map((revision, index) => ({ at: at(index), revision }));
    const revisions = { backup: 400, beforeKill: 700, afterRestore: 9400 };
    const { rewind, bump } = revisionHistory({ intervals: [], revisions: samples }, [], revisions);
    expect([rewind, bump?.from.revision, bump?.to.revision]).to.deep.equal([undefined, 700, 9400]);
  });

  it("puts a watch with no time at the restore", () => {
    expect(historyOf([700, 400], []).watches[0]).to.include({ ms: ms(10), revision: 700 });
  });

  it("puts an old object where the restored store reached its revision, once", () => {
    const old = { subject: "node/a", revision: 500, createdAt: at(-3600) };
    expect(historyOf([700, 400, 600], [old], [old]).missed).to.deep.equal([
      { subject: "node/a", revision: 500, ms: ms(15) },
    ]);
  });
});
