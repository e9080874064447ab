import { expect } from "chai";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { drill, expectSameDiagnosis, newFolder, opsOf, quorumDrill } from "../support/cli.js";
import { crashAndRecover } from "../support/crash.js";
import { installNodePrograms } from "../support/install.js";
import { useLab } from "../support/lab.js";
import { until } from "../support/loopback.js";
import { powerSwitch } from "../support/power-switch.js";

const API_SERVER = "/etc/kubernetes/manifests/kube-apiserver.yaml";
const ETCD = "/etc/kubernetes/manifests/etcd.yaml";

describe("a kubeadm cluster", () => {
  before(installNodePrograms);
  const lab = useLab("--lab-flavor kubeadm");

  it("has its members and its audit logs read by gather", async () => {
    const folder = newFolder();
    const { code, all } = await quorumDrill(["gather", folder], lab.env);
    expect(code, all).to.equal(0);
    expect(all).not.to.include("warning");
    const read = (name: string) => JSON.parse(readFileSync(join(folder, `etcd_info/${name}.json`), "utf8"));
    expect(read("endpoint_health").map(({ health }) => health)).to.deep.equal([true, true, true]);
    expect(readdirSync(join(folder, "audit_logs/kube-apiserver"))).to.have.length(3);
  });

  it("is shown every command in a dry run, and refuses what it has no part for", async () => {
    const { stdout } = await quorumDrill(["run", "--dry-run"], lab.env);
    expect(stdout).to.match(
      /snapshot save[^]*systemctl stop kubelet[^]*restart kubelet[^]*kubeadm reset[^]*kubeadm join/,
    );
    for (const [flags, cause] of Object.entries({
      "--kill poweroff": /nothing replaces: the masters have no Machines.*--kill stop-services/,
      "--restore quorum": /not offered/,
      "--approver off-survivor": /no machine approver/,
      "--touch csrs": /makes no new Machine/,
    })) {
      const { result, journal } = await drill(2, flags, lab.env);
      expect(`${result.error.message} ${result.error.remedy}`).to.match(cause);
      expect(journal).to.equal(undefined);
    }
  });

  it("takes back the first master's member on an empty volume, which must not found a second cluster", async () => {
    const [first] = await lab.masters();
    const { run } = await drill(0, `etcd-member-loss --victim ${first.name}`, lab.env);
    expect(run.summary).to.include("rejoined from an empty volume");
    await lab.expectWhole();
  });

  it("is recovered after SIGKILL during the restore, with no second restore", async () => {
    const { journal } = await crashAndRecover(lab, "", "restore", "done");
    expect(opsOf(journal).filter((op) => op === "restore")).to.have.length(1);
  });

  it("is recovered after SIGKILL during a rejoin, and its masters keep what was their own", async () => {
    const [survivor, victim] = await lab.masters();
    await lab.kubectl("label", "node", victim.name, "team=storage");
    await lab.on(victim, "echo kept | sudo tee /etc/kubernetes/pki/encryption.yaml");
    const { journal } = await crashAndRecover(lab, `--survivor ${survivor.name}`, "rejoin", "done");
    expect(opsOf(journal).filter((op) => op === "rejoin")).to.have.length(2);
    expect(await lab.on(victim, "sudo cat /etc/kubernetes/pki/encryption.yaml")).to.equal("kept\n");
    expect(await lab.items("nodes", "-l", "team=storage")).to.have.length(1);
    const tokens = await lab.items("secrets", "-n", "kube-system");
    expect(tokens.filter(({ data }) => atob(data.description ?? "") === "quorum-drill")).to.deep.equal([]);
  });

  it("gives its victims their own etcd manifests back, once a member can be spared", async () => {
    const [survivor, ...victims] = await lab.masters();
    // The brackets keep grep from finding its own command line.
    const runsWithQuota = async (master) =>
      (await lab.tryOn(master, "sudo grep -qs 'quota-backend-byte[s]' /proc/[0-9]*/cmdline")).code === 0;
    for (const victim of victims) {
      await lab.on(victim, `sudo sed -i 's/^\\( *- \\)etcd$/&\\n\\1--quota-backend-bytes=3000000000/' ${ETCD}`);
      await until(`etcd with a quota on ${victim.name}`, () => runsWithQuota(victim));
      await until("three healthy members", async () => (await quorumDrill(["doctor"], lab.env)).code === 0);
    }

    const { journal } = await drill(0, `--survivor ${survivor.name}`, lab.env);
    const putBack = "put-back-etcd-manifest";
    const order = opsOf(journal).filter((op) => ["rejoin", putBack].includes(op));
    expect(order).to.deep.equal(["rejoin", "rejoin", putBack, putBack]);
    expect(await Promise.all([survivor, ...victims].map(runsWithQuota))).to.deep.equal([false, true, true]);
    await lab.expectWhole();
  });

  it("is judged without an audit log after the user's programs have cut and restored the power", async () => {
    const [survivor] = await lab.masters();
    await lab.on(survivor, `sudo sed -i /--audit-/d ${API_SERVER}`);
    await until("an API server with no audit log", async () => {
      const { all } = await quorumDrill(["doctor", "--strict-watches"], lab.env);
      return /--strict-watches cannot work[^]*--audit-log-path/.test(all);
    });
    const ended = await drill(0, [...powerSwitch().offAndOn, "--survivor", survivor.name], lab.env);
    expect(ended.run.warnings.join()).to.match(/writes no audit log.*To turn it on/);
    expect(ended.run.checks.find(({ id }) => id === "watches-current").status).to.equal("unknown");
    await expectSameDiagnosis(ended);
    await lab.expectWhole();
  });
});

describe("a fresh kubeadm lab", () => {
  before(installNodePrograms);

  it("passes by the documented procedure, with a worker", async () => {
    const { run } = await drill(0, "--lab-flavor kubeadm --lab-workers 1");
    expect(run.summary).to.include("no new Machine was tested");
    expect(run.exposure).to.include({ exposed: false, revisionWentBack: true, createdInGap: true });
  });

  it("passes with no restart after a bumped restore", async () => {
    const { run, journal } = await drill(0, "--lab-flavor kubeadm --after-restore nothing --restore snapshot-bump");
    expect(run.revisions.afterRestore).to.be.above(run.revisions.beforeKill);
    expect(opsOf(journal)).not.to.include("restart-kubelet");
  });
});
