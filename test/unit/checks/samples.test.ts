import { expect } from "chai";
import { diagnose } from "../../../lib/diagnosis/diagnose.js";
import { readSnapshot } from "../../../lib/snapshot/read.js";
import { capture, filesIn, read, sample, without } from "../snapshot/files.js";

describe("captures taken after a real restore", () => {
  it("stale-machine-cache fails, naming both Machines and both stale watches", async () => {
    const folder = capture("stale-machine-cache");
    const { verdict, findings, staleWatches, counts } = diagnose(await readSnapshot(folder));
    expect(verdict).to.equal("fail");
    expect(counts).to.eql({ nodes: 1, readyNodes: 1, machines: 3, csrs: 8, pendingCsrs: 2 });
    expect(findings.map(({ cause }) => cause)).to.eql(["stale-cache", "revision-rewound"]);
    const machines = ["machine/demo-x7k2p-master-3", "machine/demo-x7k2p-master-4"];
    for (const { subjects } of findings) expect(subjects).to.include.members(machines);
    expect(staleWatches.map(({ resource, fromRevision }) => `${resource} ${fromRevision}`)).to.eql([
      "machines 650",
      "nodes 651",
    ]);
    expect(staleWatches[0]?.missed.map(({ subject }) => subject)).to.eql(machines);

    const files = filesIn(folder);
    const cited = findings.flatMap(({ evidence }) =>
      evidence.map(({ file, line }) => files[file]?.split("\n")[line - 1]),
    );
    expect(cited.join("\n")).to.include("failed to find machine for node").and.include("resourceVersion=650");
  });

  it("stale-machine-cache is still stale-cache without its audit log, with no claim about revisions", async () => {
    const { findings } = diagnose(await read(without(filesIn(capture("stale-machine-cache")), /audit/)));
    expect(findings.map(({ cause }) => cause)).to.eql(["stale-cache"]);
  });

  it("restored-healthy passes, even when strict", async () => {
    const diagnosis = diagnose(await readSnapshot(capture("restored-healthy")), { strictWatches: true });
    expect(diagnosis).to.deep.include({ verdict: "pass", findings: [], staleWatches: [], warnings: [] });
    expect(diagnosis.counts).to.eql({ nodes: 3, readyNodes: 3, machines: 3, csrs: 10, pendingCsrs: 0 });
  });
});

describe("public must-gathers", () => {
  // Nodes, ready, Machines, CSRs, pending; then MachineSets and ClusterOperators.
  const truth: [name: string, verdict: string, counts: (number | null)[], others: number[]][] = [
    ["aws-4.8", "pass", [6, 6, 6, 13, 0], [2, 31]],
    ["metal-4.9", "pass", [6, 6, 0, 14, 0], [0, 32]],
    ["gcp-4.18", "pass", [6, 6, 6, 0, 0], [4, 33]],
    ["gcp-4.18-insights", "pass", [3, 3, 3, 0, 0], [4, 33]],
    ["insights-csr", "unknown", [null, null, null, 1, 1], [3, 2]],
    ["nodes-as-list", "unknown", [1, 1, null, null, null], [0, 1]],
    ["rotated-logs", "unknown", [null, null, null, null, null], [0, 0]],
    ["camgi-synthetic/must-gather-valid", "fail", [3, 1, 3, 4, 1], [2, 0]],
  ];
  for (const [name, verdict, counts, others] of truth) {
    it(`${name} has its known counts, and the verdict ${verdict}`, async function () {
      const snapshot = await readSnapshot(sample(this, name));
      const diagnosis = diagnose(snapshot);
      expect(Object.values(diagnosis.counts)).to.eql(counts);
      expect([snapshot.machineSets?.length ?? 0, snapshot.clusterOperators?.length ?? 0]).to.eql(others);
      expect(snapshot.warnings).to.eql([]);
      expect(diagnosis).to.deep.include({ verdict, staleWatches: [] });
      const causes = diagnosis.findings.map(({ cause }) => cause);
      if (verdict === "fail") expect(causes).to.include.members(["csr-denied", "machine-failed"]);
      else expect(causes).to.eql([]);
    });
  }

  it("keeps etcd's 64-bit IDs, and is not misled by the unixs:// endpoints of 4.8", async function () {
    const snapshot = await readSnapshot(sample(this, "aws-4.8"));
    expect(snapshot.etcd.members?.map(({ id }) => id)).to.include("13518803987065864191");
    expect(snapshot.etcd.statuses?.map(({ revision }) => revision)).to.have.members([42542, 42573, 42610]);
    expect(diagnose(snapshot).checks.find(({ id }) => id === "etcd-healthy")?.status).to.equal("pass");
  });

  it("finds the approvals in a current and a previous log", async function () {
    const { approverLogs } = await readSnapshot(sample(this, "gcp-4.18"));
    const approvals = approverLogs.map(({ csrs }) => [...csrs.values()].filter(({ approval }) => approval).length);
    expect(approvals).to.eql([2, 5]);
  });

  it("gives no verdict on aws-4.8 without its Machines", async function () {
    const diagnosis = diagnose(await read(without(filesIn(sample(this, "aws-4.8")), /\/machines\//)));
    expect(diagnosis).to.deep.include({ verdict: "unknown", findings: [] });
  });

  it("does not take the start-up refusals of aws-4.8 for a stale cache when that CSR is made pending", async function () {
    const files = filesIn(sample(this, "aws-4.8"));
    const path = Object.keys(files).find((name) => name.endsWith("csr-559tx.yaml"))!;
    const diagnosis = diagnose(await read({ ...files, [path]: files[path]!.replace(/^status:[^]*/m, "status: {}\n") }));
    expect(diagnosis).to.deep.include({ verdict: "fail", findings: [] });
  });
});
