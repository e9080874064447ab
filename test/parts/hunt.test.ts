import { expect } from "chai";
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { BIN, drill, newFolder, quorumDrill, start, startDrill } from "../support/cli.js";
import { until } from "../support/loopback.js";
import { commandOf } from "../support/processes.js";

// Real Mocha processes, each of which stops short of a lab because it has no programs for one.
describe("a hunt's processes", () => {
  const noPrograms = () => ({ QUORUM_DRILL_PROGRAMS: newFolder() });

  it("all get a signal, and all are in the report", async () => {
    const [tools, installers] = [newFolder(), newFolder()];
    writeFileSync(join(tools, "micromamba"), '#!/bin/sh\n: >"$INSTALLERS/$$"\nexec sleep 600\n', { mode: 0o755 });
    const running = startDrill("--repeat 3 --jobs 2", {
      PATH: tools + delimiter + process.env.PATH,
      XDG_CACHE_HOME: newFolder(),
      QUORUM_DRILL_PROGRAMS: "",
      INSTALLERS: installers,
    });
    await running.when("both runs wait for their programs", () => readdirSync(installers).length === 2);
    running.child.kill("SIGINT");
    const { result, text } = await running.finishes(130);
    expect(result.runs.map(({ number, error }) => `${number} ${error.message}`)).to.deep.equal([
      "1 interrupted by SIGINT",
      "2 interrupted by SIGINT",
    ]);
    expect(text).to.match(/^Target: lab [^]*^run 2 starts: quorum-restore, approver off-survivor/m);
    await until("their installers to end", () => readdirSync(installers).every((pid) => !commandOf(Number(pid))));
  });

  it("end on SIGHUP as on SIGTERM, and never leave an earlier verdict in their folder", async () => {
    const [tools, folder] = [newFolder(), newFolder()];
    const [started, result] = [join(tools, "started"), join(folder, "result.json")];
    writeFileSync(join(tools, "micromamba"), '#!/bin/sh\n: >"$STARTED"\nexec sleep 600\n', { mode: 0o755 });
    writeFileSync(result, '{"verdict":"pass"}');
    const running = start([process.execPath, BIN, "run", "--artifacts", folder], {
      PATH: tools + delimiter + process.env.PATH,
      XDG_CACHE_HOME: newFolder(),
      QUORUM_DRILL_PROGRAMS: "",
      STARTED: started,
    });
    await running.when("the run waits for its programs", () => existsSync(started));
    const wasStanding = existsSync(result);
    running.child.kill("SIGHUP");
    expect([(await running.ended).code, wasStanding]).to.deep.equal([129, false]);
    expect(JSON.parse(readFileSync(result, "utf8"))).to.nested.include({
      verdict: "unknown",
      "runs[0].error.message": "interrupted by SIGHUP",
    });
  });

  it("leave shards that merge, and plans that replay", async () => {
    const flags = "--approver on-survivor --kill poweroff,ec2-stop";
    const shards = [
      await drill(2, `${flags} --shard 1/2`, noPrograms()),
      await drill(2, `${flags} --shard 2/2`, noPrograms()),
    ];
    const folder = newFolder();
    const { code, stdout } = await quorumDrill([
      "merge",
      ...shards.map((one) => one.folder),
      "--artifacts",
      folder,
      "--json",
    ]);
    const { runs } = JSON.parse(stdout);
    expect([code, ...runs.map(({ plan }) => plan.kill)]).to.deep.equal([2, "poweroff", "ec2-stop"]);
    expect(existsSync(join(folder, runs[1].folder, "mocha.log"))).to.equal(true);

    const { run } = await drill(2, ["--replay", join(folder, runs[1].folder)], noPrograms());
    expect(run.plan).to.deep.equal(runs[1].plan);
  });

  it("each get their own build, whose digest is recorded and checked at a replay", async () => {
    const [old, fixed] = ["old", "fixed"].map((name) => join(newFolder(), name));
    for (const path of [old, fixed]) writeFileSync(path, `#!/bin/sh\n# ${path}\n`, { mode: 0o755 });
    const builds = [old, fixed].flatMap((path) => ["--lab-bin", `machine-approver-controller=${path}`]);
    const { result, folder } = await drill(2, ["--approver", "on-survivor", ...builds], noPrograms());
    const digests = result.runs.map(({ binaries }) => binaries["machine-approver-controller"]);
    expect(new Set(digests).size).to.equal(2);
    expect(result.runs.map(({ target }) => target.approver)).to.deep.equal(digests.map((digest) => `binary@${digest}`));

    writeFileSync(fixed, "#!/bin/sh\n# rebuilt\n");
    const { text } = await drill(2, ["--replay", folder], noPrograms());
    expect(text.match(/^Note: .* has changed/gm)).to.deep.equal([`Note: ${fixed} has changed`]);
  });
});
