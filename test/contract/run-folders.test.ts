import { expect } from "chai";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import {
  judgeIsolation,
  judgeLateNode,
  judgeMemberLoss,
  judgeRace,
  judgeRestore,
  readSnapshot,
  type Judgement,
  type Result,
  type Snapshot,
} from "../../lib/index.js";
import { expectNoSecrets, newFolder } from "../support/cli.js";
import { readJunit } from "./ask.js";
import { writeReports } from "./internals.js";
import { lossesOf } from "./losses.js";
import { readJson, RUN_FOLDERS, unpack } from "./released.js";

const JUDGES: Record<string, (before: Snapshot, after: Snapshot) => Judgement> = {
  "quorum-restore": (before, after) => judgeRestore(before, after),
  "etcd-member-loss": (_, after) => judgeMemberLoss(after),
  "csr-race": (_, after) => judgeRace(after),
  "late-node": (_, after) => judgeLateNode(after),
  "isolated-master": (_, after) => judgeIsolation(after),
};

function reportsIn(folder: string): object {
  const names = [...readdirSync(folder), ...readdirSync(join(folder, "junit")).map((name) => `junit/${name}`)];
  const files = names.filter((name) => name.includes("."));
  return {
    files,
    result: readJson(folder, "result.json"),
    junit: readJunit(
      join(
        folder,
        files.find((name) => name.endsWith(".xml"))!,
      ),
    ),
    intervals: readJson(
      folder,
      files.find((name) => name.startsWith("e2e-events_"))!,
    ),
  };
}

describe("a released run folder", () => {
  it("holds no secret", () => expectNoSecrets(unpack("runs")));

  for (const name of RUN_FOLDERS) {
    describe(name, () => {
      let folder: string;
      let result: Result;
      before(() => {
        folder = join(unpack("runs"), name);
        result = readJson(folder, "result.json");
      });

      it("is judged as its run judged it", async () => {
        const { suite, snapshots, verdict, checks, findings, staleWatches, measured } = result.runs[0]!;
        const before = await readSnapshot(join(folder, snapshots.before!));
        const after = await readSnapshot(join(folder, snapshots.after!));
        const judgement = JUDGES[suite]!(before, after);
        const released = { verdict, checks, findings, staleWatches, ...(measured && { measured }) };
        expect(lossesOf(released, judgement)).to.deep.equal([]);
        expect([...before.warnings, ...after.warnings]).to.deep.equal([]);
      });

      it("gives reports with the same names and fields", async () => {
        const rewritten = newFolder();
        await writeReports(result, rewritten);
        expect(lossesOf(reportsIn(folder), reportsIn(rewritten))).to.deep.equal([]);
        const html = readFileSync(join(rewritten, "quorum-drill-summary.html"), "utf8");
        for (const { id } of result.runs[0]!.checks) expect(html).to.include(id);
      });
    });
  }
});
