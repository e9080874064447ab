import { expect } from "chai";
import { sleep } from "../../lib/support/wait.js";
import { causesOf, drill, expectSameDiagnosis, opsOf, quorumDrill, startDrill } from "../support/cli.js";
import { crashAndRecover } from "../support/crash.js";
import { useLab } from "../support/lab.js";
import { powerSwitch } from "../support/power-switch.js";

describe("masters that nothing replaces", () => {
  const lab = useLab("--lab-flavor openshift-4.14 --lab-platform baremetal");
  afterEach(() => lab.expectWhole());

  it("are not powered off", async () => {
    for (const flags of [["--kill", "poweroff"], ["--kill", "machine-delete"], powerSwitch().off]) {
      const { result, journal } = await drill(2, flags, lab.env);
      expect(result.error.message).to.include("on the platform baremetal a new Machine is not known to get a host");
      expect(result.error.remedy).to.include("--kill stop-services");
      expect(journal).to.equal(undefined);
    }
  });

  it("rejoin as themselves by default", async () => {
    const before = await lab.masters();
    const ended = await drill(0, "", lab.env);
    expect(ended.run.plan.kill).to.equal("stop-services");
    expect(ended.run.summary).to.include("no new Machine was tested");
    expect(ended.run.exposure.exposed).to.equal(false);
    expect(await lab.masters()).to.deep.equal(before);
    await expectSameDiagnosis(ended);
  });

  it("are only started again, and lose no write, after SIGKILL before the restore", async () => {
    const running = startDrill("--outage 5m --backup-age 3s", lab.env);
    await running.reaches("marker", "done");
    await lab.kubectl("create", "configmap", "after-the-backup");
    await running.when("quorum is lost", () => running.output.all.includes("are down"));
    running.child.kill("SIGKILL");
    const { code, all } = await quorumDrill(["recover", running.folder], lab.env);
    expect(code, all).to.equal(0);
    expect(opsOf(running.journal())).not.to.include("restore");
    await lab.kubectl("get", "configmap", "after-the-backup");
  });

  it("are recovered after SIGKILL while their data is set aside", async () => {
    const { journal } = await crashAndRecover(lab, "", "set-aside", "planned");
    expect(opsOf(journal)).to.include("restore");
  });

  it("give no verdict when the user's kill fails, or does nothing", async () => {
    const flags = (command: string) => ["--kill", "command", "--kill-command", command, "--replace-command", "true"];
    const failed = await drill(3, flags('echo "no BMC for $DRILL_NODE" >&2; exit 7'), lab.env);
    expect(failed.result.error.message).to.match(/No master was killed[^]*exited 7: no BMC for master-/);
    const idle = await drill(3, flags("true"), lab.env);
    expect(idle.result.error.message).to.include("etcd still has quorum");
    expect(opsOf(idle.journal)).not.to.include("restore");
  });

  it("come back one at a time after the user's programs have cut and restored the power", async () => {
    const { offAndOn } = powerSwitch();
    const { stdout } = await quorumDrill(["run", "--dry-run", ...offAndOn], lab.env);
    expect(stdout).to.match(/\[this machine] DRILL_NODE=master-.*power off[^]*\[this machine].*power on/);
    const { journal } = await drill(0, offAndOn, lab.env);
    const order = opsOf(journal).filter((op) => ["replace-command", "set-aside"].includes(op));
    expect(order).to.deep.equal(["replace-command", "set-aside", "replace-command", "set-aside"]);
  });

  it("are recovered after SIGKILL during the user's replacement", () =>
    crashAndRecover(lab, powerSwitch().offAndOn, "replace-command", "planned"));
});

describe("a worker through a restore", () => {
  const lab = useLab("--lab-flavor openshift-4.14 --lab-workers 1");
  const worker = async () => {
    const [{ metadata, status }] = await lab.items("nodes", "-l", "!node-role.kubernetes.io/master");
    return { name: metadata.name, address: status.addresses[0].address };
  };
  afterEach(() => lab.expectWhole());

  it("has its kubelet restarted before its OVN pod is deleted, here after the user's kill", async () => {
    const { name } = await worker();
    const { journal } = await drill(0, powerSwitch().off, lab.env);
    const ops = journal.entries.filter(({ args }) => (args.node ?? args.host?.name) === name).map(({ op }) => op);
    expect(ops).to.deep.equal(["restart-kubelet", "reset-ovn"]);
  });

  it("has the gap closed by recover", async () => {
    const { journal } = await crashAndRecover(lab, "--rewind 1000", "restore", "done");
    const ops = journal.entries.map(({ op, args }) => (args.revision === journal.gapEnd + 1 ? "close" : op));
    expect(ops.indexOf("close")).to.be.within(0, ops.indexOf("reset-ovn"));
  });

  it("keeps OVN's shared database until its initiator is no victim", async () => {
    const [survivor, victim] = await lab.masters();
    const labels = { app: "ovnkube-master" };
    const template = ({ address }) => ({
      metadata: { labels },
      spec: {
        tolerations: [{ operator: "Exists" }],
        nodeSelector: { "node-role.kubernetes.io/master": "" },
        containers: [{ name: "nbdb", image: "lab/idle", args: [`--db-nb-cluster-remote-addr=${address}`] }],
      },
    });
    const metadata = { namespace: "openshift-ovn-kubernetes", name: "ovnkube-master" };
    const spec = { selector: { matchLabels: labels }, template: template(victim) };
    await lab.apply({ apiVersion: "apps/v1", kind: "DaemonSet", metadata, spec });

    const running = startDrill(`--survivor ${survivor.name} --rewind 1000`, lab.env);
    await running.reaches("delete-node", "done");
    await sleep(3000);
    expect(opsOf(running.journal())).not.to.include("reset-ovn");
    const patch = JSON.stringify({ spec: { template: template(survivor) } });
    await lab.kubectl("-n", metadata.namespace, "patch", "daemonset", metadata.name, "--type=merge", "-p", patch);
    const { journal } = await running.finishes(0);
    expect(journal.entries.find(({ op }) => op === "reset-ovn").args.databases).to.equal("shared");
  });
});

describe("a worker whose kubelet ignores its restart", () => {
  const lab = useLab("--lab-workers 1");

  it("is named, and healed by a second restart", async () => {
    const [{ metadata, status }] = await lab.items("nodes", "-l", "!node-role.kubernetes.io/master");
    const worker = { address: status.addresses[0].address };
    await lab.sabotage(worker, "systemctl", 'mkdir /tmp/ignored 2>/dev/null || exec $real "$@"');
    const ended = await drill(1, "", lab.env);
    const failed = ended.run.checks.filter(({ status }) => status === "fail");
    expect(failed.map(({ id }) => id)).to.deep.equal(["removed-pods-stopped"]);
    expect(causesOf(ended.run)).to.deep.equal(["revision-rewound"]);
    expect(ended.run.findings[0].subjects).to.deep.equal([`kubelet/${metadata.name}`]);
    expect(ended.run.healing).to.include({ healed: true, remedy: `restart the kubelet on ${metadata.name}` });
    await expectSameDiagnosis(ended);
    await lab.expectWhole();
  });
});
