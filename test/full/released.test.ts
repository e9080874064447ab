import { expect } from "chai";
import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { packagePath } from "../../lib/support/package-root.js";
import { lossesOf } from "../contract/losses.js";
import { readJson, RELEASED_COMMIT, unpack } from "../contract/released.js";
import { newFolder, quorumDrill, start } from "../support/cli.js";
import { Lab } from "../support/lab.js";

describe(`the release ${RELEASED_COMMIT}`, () => {
  const lab = new Lab();
  const checkout = join(newFolder(), "checkout");

  async function succeeds(command: string[]): Promise<void> {
    const { code, all } = await start(command).ended;
    expect(code, all).to.equal(0);
  }

  async function expectRecordedFields(recording: string, args: string[]): Promise<void> {
    const { code, stdout, all } = await quorumDrill([...args, "--json"], lab.env);
    expect(code, all).to.equal(0);
    const released = readJson(unpack("runs"), "output", `${recording}.json`);
    expect(lossesOf(released, JSON.parse(stdout), { shapeOnly: true }), recording).to.deep.equal([]);
  }

  before(async function () {
    const git = ["git", "-C", packagePath()];
    const { code } = await start([...git, "cat-file", "-e", `${RELEASED_COMMIT}^{commit}`]).ended;
    if (code !== 0) {
      console.log(`    skipped: this checkout's history lacks ${RELEASED_COMMIT}`);
      this.skip();
    }
    mkdirSync(checkout);
    await succeeds([...git, "archive", "--output", `${checkout}.tar`, RELEASED_COMMIT]);
    await succeeds(["tar", "-xf", `${checkout}.tar`, "-C", checkout]);
    symlinkSync(packagePath("node_modules"), join(checkout, "node_modules"));
    await succeeds([process.execPath, join(checkout, "scripts/prepare.js")]);
    await lab.up();
  });
  after(() => lab.down());

  it("printed no field for a running lab that is gone today", async () => {
    await expectRecordedFields("lab-list", ["lab", "list"]);
    await expectRecordedFields("lab-env", ["lab", "env", "--name", lab.name]);
    await expectRecordedFields("doctor", ["doctor"]);
    await expectRecordedFields("dry-run", ["run", "--dry-run"]);
    await expectRecordedFields("gather", ["gather", newFolder()]);
  });

  it("is healed by today's recover after a crash without quorum", async () => {
    const folder = newFolder();
    const bin = join(checkout, "bin/quorum-drill.js");
    const running = start([process.execPath, bin, "run", "--outage", "5m", "--artifacts", folder], lab.env);
    try {
      await running.when("quorum is lost", () => running.output.all.includes("are down"));
    } finally {
      running.child.kill("SIGKILL");
    }
    await running.ended;
    expect(readJson(folder, "runs/1/journal.json").finished).to.equal(false);

    await expectRecordedFields("recover", ["recover", folder]);
    await lab.expectWhole();
    expect(readJson(folder, "runs/1/journal.json").finished).to.equal(true);
  });
});
