import { expect } from "chai";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { drill, newFolder, opsOf, quorumDrill, startDrill } from "../support/cli.js";
import { crashAndRecover } from "../support/crash.js";
import { useLab } from "../support/lab.js";
import { until } from "../support/loopback.js";

describe("a drill that meets trouble", () => {
  const lab = useLab();
  const chooseRoles = async () => {
    const [survivor, ...victims] = await lab.masters();
    return { survivor, victims, flag: `--survivor ${survivor.name}` };
  };
  afterEach(() => lab.expectWhole());

  for (const [damage, size] of Object.entries({ empty: "0", cut: "-4096" })) {
    it(`stops before any kill when the backup is ${damage}`, async () => {
      const { survivor, flag } = await chooseRoles();
      const mend = await lab.sabotage(
        survivor,
        "cluster-backup.sh",
        `$real "$@" && truncate -s ${size} "$1"/snapshot*.db`,
      );
      const { result, journal } = await drill(3, flag, lab.env).finally(mend);
      expect(result.error.message).to.match(new RegExp(`exited 0.*snapshot is .*${damage}`));
      expect(opsOf(journal)).not.to.include("kill");
    });
  }

  it("gives no verdict when the approver has moved since it was placed", async () => {
    const { survivor, flag } = await chooseRoles();
    const running = startDrill(`${flag} --backup-age 5s --rewind 0`, lab.env);
    await running.reaches("marker", "done");
    await lab.kubectl("cordon", survivor.name);
    await lab.kubectl("delete", "pods", "--all", "-n", "openshift-cluster-machine-approver");
    await until(
      "the pod to be placed elsewhere",
      async () => (await lab.items("pods", "-n", "openshift-cluster-machine-approver"))[0]?.spec.nodeName,
    );
    await lab.kubectl("uncordon", survivor.name);
    const { result, journal } = await running.finishes(3);
    expect(result.error.message).to.match(/is on the survivor|no longer where it was placed/);
    expect(opsOf(journal)).not.to.include("kill");
  });

  it("gives no verdict when the kill does nothing", async () => {
    const { victims, flag } = await chooseRoles();
    const mends = await Promise.all(victims.map((victim) => lab.sabotage(victim, "systemctl", "exit 0")));
    const { result, journal } = await drill(3, `${flag} --rewind 0`, lab.env);
    await Promise.all(mends.map((mend) => mend()));
    expect(result.error.message).to.match(/reported success, but .* still answer; etcd still has quorum/);
    expect(opsOf(journal)).not.to.include("restore");
  });

  it("holds the lock, and on SIGTERM writes its reports and undoes its changes", async () => {
    const running = startDrill("--backup-age 5m --rewind 0", lab.env);
    await running.reaches("marker", "done");
    expect((await drill(2, "", lab.env)).result.error.message).to.include("another drill is under way");
    expect((await quorumDrill(["recover", running.folder], lab.env)).stderr).to.include("still running");
    running.child.kill("SIGTERM");
    const { result, folder } = await running.finishes(143);
    expect(result).to.nested.include({ verdict: "unknown", "error.kind": "interrupted" });
    expect(readFileSync(join(folder, "junit", readdirSync(join(folder, "junit"))[0]), "utf8")).to.include("<failure");
  });

  it("is recovered after SIGKILL before the kill, from the copy in $SHARED_DIR", async () => {
    const SHARED_DIR = newFolder();
    const before = await lab.masters();
    await crashAndRecover(lab, "--backup-age 5m --rewind 20", "filler", "done", { SHARED_DIR });
    expect(await lab.masters()).to.deep.equal(before);
    expect(readdirSync(SHARED_DIR)).to.deep.equal(["quorum-drill-journal.json"]);
  });

  it("is recovered after SIGKILL after the kill", async () => {
    const running = startDrill("--outage 5m --kill ec2-terminate", lab.env);
    await running.when("quorum is lost", () => running.output.all.includes("are down"));
    running.child.kill("SIGKILL");
    const { code, all } = await quorumDrill(["recover", running.folder], lab.env);
    expect(code, all).to.equal(0);
    expect(all).to.include("etcd has no quorum");
  });

  it("is recovered after SIGKILL in mid-restore, with no second restore", async () => {
    const { journal } = await crashAndRecover(lab, "", "restore", "done");
    expect(opsOf(journal).filter((op) => op === "restore")).to.have.length(1);
  });
});
