import { expect } from "chai";
import { drill, opsOf, quorumDrill, startDrill } from "../support/cli.js";
import { crashAndRecover } from "../support/crash.js";
import { Lab, useLab } from "../support/lab.js";
import { until } from "../support/loopback.js";

describe("recover", () => {
  const lab = useLab();

  describe("after SIGKILL in each step", () => {
    const POINTS = [
      ["gather the before snapshot", "lock", "done"],
      ["place the approver", "cordon", "done"],
      ["back up etcd", "backup", "planned"],
      ["open the revision gap", "filler", "planned"],
      ["kill two masters", "kill", "planned"],
      ["restore the survivor", "restore", "planned"],
      ["replace the Machines", "delete-machine", "done"],
      ["wait for the new masters", "create-machine", "done"],
      ["grow etcd to three members", "redeploy", "done"],
    ] as const;
    for (const [step, op, state] of POINTS) {
      it(step, async () => {
        await crashAndRecover(lab, "--approver off-survivor", op, state);
      });
    }

    for (const [step, previous] of [
      ["settle the control plane", "grow etcd to three members"],
      ["gather the after snapshot", "settle the control plane"],
      ["undo the drill's changes", "gather the after snapshot"],
    ]) {
      it(step, async () => {
        const running = startDrill("", lab.env);
        await running.when(step, () => new RegExp(`ok .*${previous}`).test(running.output.all));
        running.child.kill("SIGKILL");
        const { code, all } = await quorumDrill(["recover", running.folder], lab.env);
        expect(code, all).to.equal(0);
        await lab.expectWhole();
      });
    }
  });

  it("tries no restore when the second kill is rejected, says which master is down, and replaces it", async () => {
    const [survivor, first, second] = await lab.masters();
    const protect = (on: boolean) =>
      lab.ec2({ Action: "ModifyInstanceAttribute", InstanceId: second.instanceId, "DisableApiStop.Value": String(on) });
    await protect(true);
    const { result, journal, folder } = await drill(
      3,
      `--survivor ${survivor.name} --kill ec2-stop --on-failure keep`,
      lab.env,
    );
    await protect(false);
    expect(result.error.message).to.include(`${first.name} is down, and no restore was tried`);
    expect(opsOf(journal)).not.to.include("restore");

    const { code, all } = await quorumDrill(["recover", folder], lab.env);
    expect(code, all).to.equal(0);
    await lab.expectWhole();
    expect((await lab.masters()).map(({ name }) => name))
      .to.include.members([survivor.name, second.name])
      .and.not.include(first.name);
  });

  it("shows the output of a restore script that fails, and leaves a second attempt to recover", async () => {
    const [survivor] = await lab.masters();
    const mend = await lab.sabotage(survivor, "cluster-restore.sh", "echo 'No space left on device'; exit 1");
    const { run, folder } = await drill(3, `--survivor ${survivor.name}`, lab.env).finally(mend);
    expect(run.error.message).to.match(/exited 1[^]*No space left on device/);
    expect(run.clusterState).to.include("API down");

    const wrong = await quorumDrill(["recover", folder, "--confirm", "production"], lab.env);
    expect(wrong.code).to.equal(2);
    const { code, all } = await quorumDrill(["recover", folder], lab.env);
    expect(code, all).to.equal(0);
    await lab.expectWhole();
  });

  it("replaces no master that only SSH cannot reach", async () => {
    const [survivor, ...victims] = await lab.masters();
    const running = startDrill(`--survivor ${survivor.name} --backup-age 5s --rewind 0`, lab.env);
    await running.reaches("marker", "done");
    // The victims' SSH goes dark from before the kill until after recover has looked at them.
    const cut = "ip rule add ipproto 6 sport 22 blackhole; sleep 25; ip rule del ipproto 6 sport 22 blackhole";
    await Promise.all(
      victims.map((victim) => lab.on(victim, `setsid bash -c 'sleep 1; ${cut}' </dev/null >/dev/null 2>&1 &`)),
    );
    await running.reaches("kill");
    running.child.kill("SIGKILL");
    const { code, all } = await quorumDrill(["recover", running.folder], lab.env);
    expect(code, all).to.equal(0);
    expect(all).to.include("no master was lost");
    await until("SSH to return", async () => (await lab.tryOn(victims[1], "true")).code === 0);
    await lab.expectWhole();
    expect(await lab.masters()).to.deep.equal([survivor, ...victims]);
  });

  it("is what SIGINT after the kill points to", async () => {
    const running = startDrill("--outage 5m", lab.env);
    await running.when("quorum is lost", () => running.output.all.includes("are down"));
    running.child.kill("SIGINT");
    const { text, folder } = await running.finishes(130);
    expect(text).to.include(`quorum-drill recover ${folder}`);
    expect((await quorumDrill(["recover", folder], lab.env)).code).to.equal(0);
    await lab.expectWhole();
  });
});

describe("recover on 4.14", () => {
  const lab = useLab("--lab-flavor openshift-4.14");

  it("switches the ControlPlaneMachineSet back on after a crash in a machine-delete", () =>
    crashAndRecover(lab, "--kill machine-delete", "kill", "done"));

  it("refuses the journal of another cluster", async () => {
    const running = startDrill("--backup-age 5m --rewind 0", lab.env);
    await running.reaches("marker", "done");
    running.child.kill("SIGKILL");
    const other = new Lab();
    try {
      await other.up();
      const { code, stderr } = await quorumDrill(["recover", running.folder], {
        ...other.env,
        QUORUM_DRILL_CONFIRM: "",
      });
      expect(code).to.equal(2);
      expect(stderr).to.include("another cluster");
    } finally {
      await other.down();
    }
    expect((await quorumDrill(["recover", running.folder], lab.env)).code).to.equal(0);
  });
});
