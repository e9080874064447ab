import { expect } from "chai";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { labFolder } from "../../lib/lab/registry.js";
import { causesOf, drill, quorumDrill, startDrill } from "../support/cli.js";
import { until } from "../support/loopback.js";
import { commandOf, descendantsOf } from "../support/processes.js";

describe("a drill on a fresh lab", () => {
  it("passes in both placements with no flags, and says what each pass is worth", async () => {
    const { result, text, folder } = await drill(0, "");
    expect(text.split("\n")[0]).to.match(/^Target: lab \S+, 4\.8\S*, approver reference@sha256:[0-9a-f]{64}$/);
    expect(text).to.match(/^ {2}verdict: pass, if .*: exposed to a stale watch\n.*undo the drill's changes\n\nPASS /m);
    const [on, off] = result.runs;
    expect(on.plan.approver).to.equal("on-survivor");
    expect(on.exposure).to.include({
      exposed: true,
      processSurvived: true,
      revisionWentBack: true,
      createdInGap: true,
    });
    expect(off.exposure).to.include({ exposed: false, processSurvived: false, revisionWentBack: true });
    for (const run of result.runs) {
      expect(new Set(run.checks.map(({ status }) => status))).to.deep.equal(new Set(["pass"]));
      expect(run.findings).to.deep.equal([]);
      expect(run.revisions.afterRestore).to.be.below(run.revisions.beforeKill);
    }
    expect((await quorumDrill(["diagnose", join(folder, on.snapshots.after)])).code).to.equal(0);

    const diff = JSON.parse(
      (await quorumDrill(["diff", join(folder, on.snapshots.before), join(folder, on.snapshots.after), "--json"]))
        .stdout,
    );
    expect(diff.removed.filter(({ kind }) => kind === "Node").map(({ name }) => name)).to.have.members(on.plan.victims);
    expect(diff.added.filter(({ kind }) => kind === "Machine").map(({ name }) => name)).to.have.members([
      "master-3",
      "master-4",
    ]);
  });

  it("names the stale cache, heals the cluster, and leaves a snapshot in which diagnose finds the same", async () => {
    const { run, folder, text } = await drill(1, "--lab-bug stale-cache --approver on-survivor --seed 7");
    expect(causesOf(run)).to.deep.equal(["stale-cache", "revision-rewound"]);
    expect(run.staleWatches.map(({ resource }) => resource)).to.include("machines");
    expect(run.healing).to.include({ healed: true, remedy: "restart the approver" });
    // Before any step of the healing.
    expect(text).to.match(/gather the after snapshot\n {2}verdict: fail: stale-cache, revision-rewound\n/);
    expect(text).to.include("--seed 7 --approver on-survivor --lab-bug stale-cache");

    const after = join(folder, run.snapshots.after);
    const { file, line } = run.findings[0].evidence.find(({ text }) => text.includes("failed to find machine"));
    expect(readFileSync(join(after, file), "utf8").split("\n")[line - 1]).to.include("failed to find machine");
    const diagnosis = await quorumDrill(["diagnose", after, "--json"]);
    expect(diagnosis.code).to.equal(1);
    expect(causesOf(JSON.parse(diagnosis.stdout))).to.deep.equal(causesOf(run));
  });

  it("takes its lab with it when it is killed, and leaves no process, mount or file", async () => {
    const running = startDrill("--approver on-survivor");
    await running.when("the target is named", () => running.output.all.includes("\n"));
    const folder = labFolder(/lab-(run-\w+)/.exec(running.output.all)[1]);
    await running.when("etcd runs", () => existsSync(join(folder, "hosts/10.0.130.12/var/lib/etcd/member")));
    const members = descendantsOf(running.child.pid);
    expect(members.map(commandOf)).to.include.members(["etcd", "sshd", "bwrap"]);

    running.child.kill("SIGKILL");
    await until("the lab to vanish", () => !existsSync(folder) && members.every((pid) => commandOf(pid) === undefined));
    expect(readFileSync("/proc/self/mountinfo", "utf8")).not.to.include(folder);
  });
});
