import { expect } from "chai";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { RefusedError } from "../../../lib/support/errors.js";
import { newFolder } from "../../support/cli.js";
import { rejection } from "../../support/rejection.js";
import { APPROVER } from "../config/settings.js";
import { FAIL, hunt, PASS, staleCache, type Extras, type Script } from "./scripted.js";

async function record(line: string, script: Script = () => PASS, extras: Extras = {}) {
  const folder = newFolder();
  return { folder, ...(await hunt(line, script, { ...extras, folder })) };
}
const replay = (line: string, extras?: Extras) => hunt(`--replay ${line}`, () => PASS, extras);
const refusalOf = async (line: string, extras?: Extras) =>
  (await rejection(replay(line, extras), RefusedError)).message;
const commandsOf = ({ result }) => result.runs.map(({ rerun }) => rerun);

/** As the first release wrote it: neither the configuration nor the lab names a suite. */
function firstReleaseFolder(change: (file) => void = () => undefined): string {
  const plan = {
    approver: "on-survivor",
    seed: 7,
    kill: "ec2-stop",
    restore: "snapshot",
    rewind: "auto",
    touch: ["machines", "nodes"],
    replaceNames: "new",
    backupAgeMs: 0,
    outageMs: 1500,
  };
  const config = {
    target: "lab",
    plans: [plan],
    deadlines: "lab",
    settleMs: 0,
    onFailure: "heal",
    dryRun: false,
    requireExposure: false,
    strictWatches: false,
    lab: { flavor: "openshift-4.14", platform: "aws", bugs: ["stale-cache"], binaries: {}, args: {} },
  };
  const file = { formatVersion: 1, suite: "quorum-restore", config, plan, runId: "a1b2c3", index: 1, total: 1 };
  change(file);
  const folder = newFolder();
  mkdirSync(join(folder, "runs/1"), { recursive: true });
  writeFileSync(join(folder, "runs/1/plan.json"), JSON.stringify(file));
  writeFileSync(join(folder, "result.json"), JSON.stringify({ formatVersion: 1, runs: [{ verdict: "fail" }] }));
  return folder;
}

describe("--replay", () => {
  it("repeats every run of a folder, or the one of a runs/<n>", async () => {
    const builds = `--lab-bin ${APPROVER}=/old --lab-bin ${APPROVER}=/new`;
    const first = await record(`--kill poweroff,ec2-stop --repeat 2 --strict-watches ${builds}`);
    const again = await replay(first.folder);
    expect(commandsOf(again)).to.deep.equal(commandsOf(first));
    expect(again.result.hunt).to.deep.equal(first.result.hunt);
    for (const path of ["runs/11", "runs/11/plan.json"]) {
      expect(commandsOf(await replay(join(first.folder, path)))).to.deep.equal([commandsOf(first)[10]]);
    }
  });

  it("repeats several suites, or the one that is named, with a flag that fits only one", async () => {
    const first = await record("--lab-bug approval-loop --balancer nlb", () => PASS, { suites: ["all"] });
    expect(commandsOf(await replay(first.folder))).to.deep.equal(commandsOf(first));
    expect(
      commandsOf(await replay(`${first.folder} --rewind 5`))
        .join()
        .match(/--rewind 5/g),
    ).to.have.length(2);
    expect((await replay(first.folder, { suites: ["late-node"] })).started).to.have.length(1);
  });

  it("asks for a suite file that has moved, and takes it by its name", async () => {
    const folder = firstReleaseFolder(({ config }) => (config.suiteFile = "/elsewhere/own.ts"));
    expect(await refusalOf(folder)).to.include("needs the suite /elsewhere/own.ts, which is not there");
    const moved = join(newFolder(), "own.ts");
    writeFileSync(
      moved,
      'import { drill, quorumRestore } from "quorum-drill"; it("a", drill(quorumRestore, () => {}));',
    );
    const { started } = await replay(folder, { suites: [moved] });
    expect(started.map(({ config }) => config.suiteFile)).to.deep.equal([moved]);
  });

  it("takes only the last command's runs from a folder that was used twice", async () => {
    const { folder } = await record("--seed 1");
    const second = await hunt("--seed 2", () => PASS, { folder });
    expect(commandsOf(await replay(folder))).to.deep.equal(commandsOf(second));
  });

  it("reads the plans of the first release", async () => {
    expect(commandsOf(await replay(firstReleaseFolder()))).to.deep.equal([
      "quorum-drill run quorum-restore --target lab --seed 7 --approver on-survivor --kill ec2-stop --outage 1.5s " +
        "--lab-flavor openshift-4.14 --lab-bug stale-cache",
    ]);
  });

  it("with --repeat goes on from the saved seed, as the command would have", async () => {
    const { folder } = await record("--seed 7 --repeat 2");
    expect(commandsOf(await replay(`${folder} --repeat 3`))).to.deep.equal(
      commandsOf(await record("--seed 7 --repeat 3")),
    );
  });

  it("lets a flag or a variable override what was saved", async () => {
    const folder = firstReleaseFolder();
    const { started } = await replay(`${folder} --rewind 0,9 --lab-bug none`, {
      env: { QUORUM_DRILL_KILL: "poweroff" },
    });
    expect(started.map(({ plan, config }) => [plan.seed, plan.kill, plan.rewind, config.lab.bugs])).to.deep.equal([
      [7, "poweroff", 0, []],
      [7, "poweroff", 9, []],
    ]);
    const [fixed] = (await replay(`${folder} --lab-bin ${APPROVER}=/fixed`)).started;
    expect(fixed.config.lab).to.deep.include({ bugs: [], binaries: { [APPROVER]: "/fixed" } });
  });

  it("with --minimize starts from the run that failed", async () => {
    const first = await record("--repeat 3", ({ number }) => (number === 5 ? FAIL : PASS));
    const { started, result } = await hunt(`--replay ${first.folder} --minimize`, staleCache);
    expect([started.length, result.minimized.from.command]).to.deep.equal([10, commandsOf(first)[4]]);
  });

  it("never takes over consent, or the folder of programs to run", async () => {
    const onCluster = await record("--confirm production");
    expect(readFileSync(join(onCluster.folder, "runs/1/plan.json"), "utf8")).to.include("production");
    expect((await replay(onCluster.folder)).started[0].config).to.include({ target: "cluster", confirm: undefined });
    const onLab = await record("--programs /elsewhere");
    expect((await replay(onLab.folder)).started[0].config.lab.programs).to.equal(undefined);
  });

  it("moves a plan between a lab and a cluster only for --target", async () => {
    const folder = firstReleaseFolder();
    expect(await refusalOf(`${folder} --confirm c`)).to.include("on a fresh lab, but --confirm c means a cluster");
    expect(await refusalOf(folder, { env: { KUBE_SSH_USER: "core" } })).to.include("KUBE_SSH_USER means a cluster");
    const [{ config, plan }] = (await replay(`${folder} --target cluster`)).started;
    expect([config.target, config.deadlines, config.lab.bugs, plan.kill]).to.deep.equal([
      "cluster",
      "cloud",
      [],
      "ec2-stop",
    ]);

    const onCluster = await record("--target cluster --approver-image fix --survivor ip-1 --seed 3");
    expect(commandsOf(await replay(`${onCluster.folder} --target lab`))).to.deep.equal([
      "quorum-drill run quorum-restore --target lab --seed 3 --approver on-survivor",
    ]);
  });

  const damage: [string, (file) => void, RegExp][] = [
    ["a newer format", (file) => (file.formatVersion = 2), /format version 2/],
    ["another program's file", (file) => delete file.formatVersion, /was not written by quorum-drill/],
    ["an unknown suite", (file) => (file.suite = "../x"), /names an unknown suite/],
    ["an unknown kill", (file) => (file.plan.kill = "unplug"), /--kill unplug, saved in .* is not a known value/],
    ["no seed", (file) => delete file.plan.seed, /damaged at plan\.seed/],
    ["a rewind out of range", (file) => (file.plan.rewind = 1e9), /--rewind 1000000000, saved in .*plan\.json, is not/],
  ];
  for (const [what, change, message] of damage) {
    it(`refuses ${what}`, async () => {
      expect(await refusalOf(firstReleaseFolder(change))).to.match(message);
    });
  }

  it("refuses a folder with no plan, and a plan that was cut short", async () => {
    const folder = newFolder();
    expect(await refusalOf(folder)).to.include("holds no plan.json");
    writeFileSync(join(folder, "plan.json"), '{"formatVersion": 1, "su');
    expect(await refusalOf(folder)).to.include("plan.json cannot be read");
  });
});
