import { expect } from "chai";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { causesOf, drill, newFolder, quorumDrill } from "../support/cli.js";
import { ifExhaustive } from "../support/exhaustive.js";
import { installNodePrograms } from "../support/install.js";
import { useLab } from "../support/lab.js";

const CONDITIONS: Record<string, [flags: string, cause?: string]> = {
  faulty: ["--lab-bug stale-cache --approver on-survivor", "stale-cache"],
  moved: ["--lab-bug stale-cache --approver off-survivor"],
  untouched: ["--lab-bug stale-cache --approver on-survivor --touch none --rewind 0"],
  sameNames: ["--lab-bug stale-cache --approver on-survivor --lab-platform gcp --replace-names same", "stale-cache"],
  fixed: ["--approver on-survivor"],
  csrs: ["--approver on-survivor --touch csrs", "csr-unseen"],
};
const ALL = Object.keys(CONDITIONS);

// After 75 s the API server has sent every watch a bookmark from inside the gap.
const VARIANTS: [nodes: string, age: string, conditions: string[]][] = [
  ["simulated", "0s", ALL],
  ["simulated", "75s", ["faulty", "untouched"]],
  ["real", "0s", ["faulty", "sameNames", "csrs"]],
];

for (const [nodes, age, conditions] of VARIANTS) {
  describe(`what decides the verdict on ${nodes} nodes, with ${age} between the backup and the kill`, () => {
    if (nodes === "real") before(installNodePrograms);
    for (const name of new Set([...conditions, ...ifExhaustive(ALL)])) {
      const [flags, cause] = CONDITIONS[name];
      it(`${flags}: ${cause ?? "pass"}`, async () => {
        const { run } = await drill(cause ? 1 : 0, `${flags} --lab-nodes ${nodes} --backup-age ${age}`);
        expect(causesOf(run)[0]).to.equal(cause);
        if (flags.includes("gcp")) {
          expect(JSON.stringify(run.findings[0].evidence)).to.include("already exists, cannot approve");
        }
      });
    }
  });
}

describe("a drill that could not test what it was asked to", () => {
  const lab = useLab("--lab-bug stale-cache");

  it("says so when a long outage made the approver relist", async () => {
    const { run } = await drill(0, "--outage 60s", lab.env);
    expect(run.exposure).to.include({ exposed: false, processSurvived: true, listedAfresh: true });
    expect(run.exposure.withoutQuorumMs).to.be.at.least(60_000);
  });

  it("gives no verdict when the rewind is too small to hold the new Machines", async () => {
    const { result } = await drill(3, "--rewind 1", lab.env);
    expect(result.error.message).to.include("the rewind was too small");
    await lab.expectWhole();
  });
});

describe("--on-failure keep with --expect", () => {
  it("exits 0 on the expected cause, and leaves a lab that can be reached and recovered", async () => {
    const { run, folder } = await drill(0, "--lab-bug stale-cache --expect stale-cache --on-failure keep");
    const name = /--name (\S+)\)/.exec(run.reach)[1];
    try {
      expect(run).to.include({ verdict: "fail", recover: `quorum-drill recover ${folder}` });
      const { env } = JSON.parse((await quorumDrill(["lab", "env", "--name", name, "--json"])).stdout);
      const { code, all } = await quorumDrill(["recover", folder], env);
      expect(code, all).to.equal(0);
      expect(all).to.include("restart the approver");
    } finally {
      await quorumDrill(["lab", "down", "--name", name]);
    }
  });
});

describe("an approver that does nothing", () => {
  it("fails only after the whole wait, and is healed by approving the replacements' own CSRs", async () => {
    const binary = join(newFolder(), "approver");
    writeFileSync(binary, "#!/bin/sh\necho 'I1225 10:00:00.000000 1 main.go:1] idle'; exec sleep 1000\n", {
      mode: 0o755,
    });
    const { run } = await drill(1, `--approver on-survivor --lab-bin machine-approver-controller=${binary}`);
    expect(causesOf(run)).to.deep.equal(["csr-unseen"]);
    expect(run.steps.find(({ name }) => name === "wait for the new masters").durationMs).to.be.at.least(90_000);
    expect(run.healing).to.deep.equal({
      healed: true,
      tried: ["restart the approver", "approve the replacements' CSRs"],
      remedy: "approve the replacements' CSRs",
    });
  });
});
