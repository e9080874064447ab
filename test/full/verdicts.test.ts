import { expect } from "chai";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { inEtcdContainer } from "../../lib/distributions/distribution.js";
import { etcdctlCommand } from "../../lib/engine/etcd.js";
import { BOOTSTRAPPER, CLIENT_SIGNER } from "../../lib/objects/names.js";
import { nodeCertificateRequest } from "../../lib/support/certificate-request.js";
import { minutes } from "../../lib/support/duration.js";
import { quote } from "../../lib/support/shell.js";
import { causesOf, clockAhead, drill, newFolder, opsOf, quorumDrill, startDrill } from "../support/cli.js";
import { useLab } from "../support/lab.js";
import { until } from "../support/loopback.js";

describe("preflight on a cluster that only looks healthy", () => {
  const lab = useLab();
  const etcdctl = async (...args: string[]) => lab.on((await lab.masters())[0], etcdctlCommand({}, ...args));
  async function expectDoctor(code: number, text = /./, suite = "quorum-restore") {
    const { stdout, all, ...ended } = await quorumDrill(["doctor", suite, "--json"], lab.env);
    expect(ended.code, all).to.equal(code);
    if (code !== 0) expect(JSON.parse(stdout).error.message).to.match(text);
  }

  it("refuses more pending CSRs than the approver allows", async () => {
    const { request } = await nodeCertificateRequest("stranger");
    const items = Array.from({ length: 120 }, (_, index) => ({
      apiVersion: "certificates.k8s.io/v1",
      kind: "CertificateSigningRequest",
      metadata: { name: `flood-${index}`, labels: { flood: "" } },
      spec: { request, signerName: CLIENT_SIGNER, usages: ["digital signature", "client auth"] },
    }));
    const file = join(newFolder(), "csrs.json");
    writeFileSync(file, JSON.stringify({ apiVersion: "v1", kind: "List", items }));
    await lab.kubectl("create", "--validate=false", "-f", file, `--as=${BOOTSTRAPPER}`);
    await expectDoctor(2, /120 CSRs of the last hour are pending/);
    await lab.kubectl("delete", "--raw", "/apis/certificates.k8s.io/v1/certificatesigningrequests?labelSelector=flood");
    await expectDoctor(0);
  });

  it("refuses an etcd that has raised NOSPACE", async () => {
    const [master] = await lab.masters();
    const [, memberID] = /"member_id":(\d+)/.exec(await etcdctl("endpoint", "status", "-w", "json"));
    const alarm = JSON.stringify({ action: "ACTIVATE", alarm: "NOSPACE", memberID });
    const raise = `curl -fsS --cacert $ETCDCTL_CACERT --cert $ETCDCTL_CERT --key $ETCDCTL_KEY -d ${quote(alarm)} https://localhost:2379/v3/maintenance/alarm`;
    await lab.on(master, inEtcdContainer(["sh", "-c", raise]));
    for (const suite of ["quorum-restore", "etcd-member-loss"]) {
      await expectDoctor(2, new RegExp(`${master.name} has raised the alarm NOSPACE`), suite);
    }
    await etcdctl("alarm", "disarm");
  });

  it("names a learner that never started", async () => {
    await until("etcd to take a learner", async () => {
      const command = etcdctlCommand({}, "member", "add", "ghost", "--learner", "--peer-urls=https://10.0.130.99:2380");
      return (await lab.tryOn((await lab.masters())[0], command)).code === 0;
    });
    await expectDoctor(2, /the learner \w+ at 10.0.130.99 has never started/);
  });
});

describe("a drill with trouble that is not the cluster's", () => {
  const lab = useLab();

  it("passes with a fast clock, an owner's deletions, and hosts that boot before the gap is closed", async () => {
    for (const name of ["before-backup", "after-restore"])
      await lab.kubectl("create", "service", "clusterip", name, "--tcp=80");
    const running = startDrill("--approver on-survivor --rewind 1000 --require-exposure", {
      ...lab.env,
      ...clockAhead(minutes(15)),
    });
    await running.reaches("cordon");
    await lab.kubectl("delete", "service", "before-backup");
    await running.reaches("delete-machine");
    await lab.kubectl("delete", "service", "after-restore");
    const { run } = await running.finishes(0);
    expect(run.checks.filter(({ status }) => status !== "pass")).to.eql([]);
    expect(run.exposure).to.include({ exposed: true, listedAfresh: false });
    expect(run.warnings.join()).to.match(
      /clock is 1[45]m.* ahead.*not by the restore: service\/default\/after-restore/,
    );
  });
});

describe("hosts that boot before the gap is closed", () => {
  it("still show the stale cache", async () => {
    const { run } = await drill(1, "--approver on-survivor --lab-bug stale-cache --rewind 1000");
    expect(causesOf(run)[0]).to.equal("stale-cache");
  });
});

describe("a gap that nothing under test has survived", () => {
  it("need not hold the new Machines", async () => {
    const { run } = await drill(0, "--approver off-survivor --rewind 1");
    expect(run.exposure.reasons).to.eql(["the approver died with its master"]);
  });
});

describe("isolated-master under a MachineHealthCheck", () => {
  const lab = useLab("--for isolated-master");

  it("pauses it before the reboot, and resumes it", async () => {
    await lab.apply({
      apiVersion: "machine.openshift.io/v1beta1",
      kind: "MachineHealthCheck",
      metadata: { name: "all", namespace: "openshift-machine-api" },
      spec: { selector: {} },
    });
    const { journal } = await drill(0, "isolated-master", lab.env);
    expect(opsOf(journal).slice(-2)).to.eql(["pause-health-check", "mark-unhealthy"]);
    await lab.expectWhole();
  });
});
