import { expect } from "chai";
import { runCheck } from "../../../lib/checks/check.js";
import { diagnose } from "../../../lib/diagnosis/diagnose.js";
import { judgeRestore } from "../../../lib/scenarios/quorum-restore/checks/judge.js";
import { provenStuck } from "../../../lib/subjects/approver/stuck.js";
import type { Judgement } from "../../../lib/checks/types.js";
import { read, without } from "../snapshot/files.js";
import { at, nodeName, stamp, type Cluster } from "./cluster.js";
import {
  DEPLOYMENTS,
  listOf,
  operator,
  OPERATORS,
  recovered,
  refusedByStaleApprover,
  restored,
  setEtcd,
  type Drilled,
} from "./drilled.js";

const judged = async ({ before, cluster }: Drilled): Promise<Judgement> =>
  judgeRestore(before, await cluster.snapshot());
const having = (status: string, { checks }: Judgement): string[] =>
  checks.filter((check) => check.status === status).map(({ id }) => id);
const causesOf = ({ findings }: Judgement): string[] => findings.map(({ cause }) => cause);

function setHeartbeat(cluster: Cluster, time: number): void {
  cluster.nodes[1]!.status!.conditions![0]!.lastHeartbeatTime = stamp(time);
}

function setLease(cluster: Cluster, time: number, uid = cluster.nodes[1]!.metadata.uid): void {
  const metadata = { name: nodeName(3), ownerReferences: [{ uid }] };
  cluster.extra["namespaces/kube-node-lease/coordination.k8s.io/leases/a.yaml"] = {
    metadata,
    spec: { renewTime: at(time) },
  };
}

describe("judgeRestore", () => {
  it("passes a cluster that recovered, even with a stale watch that broke nothing", async () => {
    const drilled = await recovered();
    drilled.cluster.watch(103, 648, { resource: "certificatesigningrequests" });
    const judgement = await judged(drilled);
    expect(judgement).to.deep.include({ verdict: "pass", findings: [], warnings: [] });
    expect(having("pass", judgement)).to.have.length(7);
    expect(judgement.staleWatches).to.have.length(1);
    expect(diagnose(await drilled.cluster.snapshot()).verdict).to.equal("pass");

    const strict = judgeRestore(drilled.before, await drilled.cluster.snapshot(), { strictWatches: true });
    expect(having("fail", strict)).to.eql(["watches-current"]);
    expect(causesOf(strict)).to.eql(["revision-rewound"]);
  });

  it("does not pass when a kind of workload was not collected", async () => {
    const drilled = await recovered();
    delete drilled.cluster.extra[DEPLOYMENTS];
    const judgement = await judged(drilled);
    expect(judgement.verdict).to.equal("unknown");
    expect(having("unknown", judgement)).to.include("nothing-else-lost");
  });

  it("warns of the victims' API endpoints only once they have had time to expire", async () => {
    const drilled = await recovered();
    const subsets = [{ addresses: [0, 1, 2, 3, 4].map((host) => ({ ip: `10.0.0.${host}` })) }];
    drilled.cluster.extra["namespaces/default/core/endpoints/kubernetes.yaml"] = {
      metadata: { name: "kubernetes" },
      subsets,
    };
    const warningsAt = async (time: number): Promise<string[]> => {
      drilled.drill.capturedAt = at(time);
      return (await judged(drilled)).warnings;
    };
    expect(await warningsAt(220)).to.eql([]);
    expect((await warningsAt(221)).join()).to.include("include 10.0.0.1, 10.0.0.2, which no master has");
  });

  it("passes replacements that took their victims' names", async () => {
    expect((await judged(await recovered([1, 2]))).verdict).to.equal("pass");
  });

  const faults: [string, string, (drilled: Drilled) => unknown][] = [
    ["replacements-joined", "a Node that is not Ready", ({ cluster }) => (cluster.nodes[1]!.status!.conditions = [])],
    ["replacements-joined", "a heartbeat from before the restore", ({ cluster }) => setHeartbeat(cluster, 99)],
    [
      "replacements-joined",
      "a fresh Lease of another Node",
      ({ cluster }) => [setHeartbeat(cluster, 99), setLease(cluster, 113, "other")],
    ],
    ["replacements-joined", "another Node of that name", ({ cluster }) => (cluster.nodes[1]!.metadata.uid = "other")],
    ["replacements-joined", "another Machine of that name", ({ replacements }) => (replacements[0].metadata.uid = "x")],
    [
      "replacement-csrs-approved",
      "a person's approval",
      ({ cluster }) => (cluster.csrs.at(-1)!.status!.conditions![0]!.reason = "KubectlApprove"),
    ],
    ["replacement-csrs-approved", "a CSR not issued", ({ cluster }) => delete cluster.csrs.at(-1)!.status!.certificate],
    ["replacement-csrs-approved", "no serving CSR", ({ cluster }) => cluster.csrs.pop()],
    ["victims-gone", "a victim's Node", ({ cluster, before }) => cluster.nodes.push(before.nodes![1]!)],
    ["victims-gone", "a victim's Machine", ({ cluster, before }) => cluster.machines.push(before.machines![1]!)],
    ["operators-settled", "a rollout that ran out of time", ({ drill }) => (drill.expiredWaits = ["timed out"])],
    ["nothing-else-lost", "a lost Machine", ({ cluster }) => cluster.machines.shift()],
    ["nothing-else-lost", "a lost Deployment", ({ cluster }) => (cluster.extra[DEPLOYMENTS] = listOf())],
    [
      "nothing-else-lost",
      "a Deployment made anew",
      ({ cluster }) =>
        (cluster.extra[DEPLOYMENTS] = listOf({ metadata: { name: "web", namespace: "shop", uid: "2" } })),
    ],
    [
      "etcd-three-members",
      "a learner",
      ({ cluster }) => setEtcd(cluster, [{ host: 0 }, { host: 3 }, { host: 4, learner: true }]),
    ],
    [
      "etcd-three-members",
      "an unhealthy member",
      ({ cluster }) => setEtcd(cluster, [{ host: 0 }, { host: 3 }, { host: 4, healthy: false }]),
    ],
    [
      "operators-settled",
      "a Degraded operator",
      ({ cluster }) => (cluster.extra[OPERATORS] = listOf(operator("etcd", "Available", "Degraded"))),
    ],
  ];
  for (const [id, fault, inject] of faults) {
    it(`fails only ${id} on ${fault}`, async () => {
      const drilled = await recovered();
      inject(drilled);
      const judgement = await judged(drilled);
      expect(judgement.verdict).to.equal("fail");
      expect(having("fail", judgement)).to.eql([id]);
    });
  }

  it("takes a Lease, or a condition in the restore's own second, as a heartbeat", async () => {
    const drilled = await recovered();
    setHeartbeat(drilled.cluster, 100.9);
    expect((await judged(drilled)).verdict).to.equal("pass");
    setHeartbeat(drilled.cluster, 99);
    setLease(drilled.cluster, 113);
    expect((await judged(drilled)).verdict).to.equal("pass");
  });

  it("does not credit a replacement with the CSRs of the victim whose name it took", async () => {
    const drilled = await recovered([1, 2]);
    drilled.cluster.csrs.splice(6);
    await drilled.cluster.addCsr("csr-just-before", "client", 1, { time: 99, approvedBy: "NodeCSRApprove" });
    const { checks } = await judged(drilled);
    expect(checks[1]?.saw).to.eql(["Machine master-1 has no client CSR", "Machine master-2 has no client CSR"]);
  });

  it("does not blame an operator that was unsettled before", async () => {
    const drilled = await recovered();
    drilled.cluster.extra[OPERATORS] = listOf(operator("console"));
    drilled.drill.unsettledBefore = ["console"];
    expect((await judged(drilled)).verdict).to.equal("pass");
  });

  for (const missing of [
    /drill.json/,
    /\/nodes\//,
    /\/machines\//,
    /signingrequests/,
    /etcd_info/,
    /_health/,
    /operators/,
  ]) {
    it(`gives no verdict without ${missing.source}`, async () => {
      const { before, cluster } = await recovered();
      const judgement = judgeRestore(before, await read(without(cluster.files(), missing)));
      expect(judgement).to.deep.include({ verdict: "unknown", findings: [] });
    });
  }

  for (const [path, damage] of Object.entries({
    pinned: { pinned: "shop/web" },
    "pinned[0].ready": { pinned: [{ name: "shop/web", user: "web", watched: [], ready: "false" }] },
    expiredWaits: { expiredWaits: "the rollout of etcd" },
    "restore.effect": { restore: { effect: "rewound", at: stamp(100) } },
  })) {
    it(`gives no verdict when drill.json is damaged at ${path}, and says so`, async () => {
      const { before, cluster, drill } = await recovered();
      Object.assign(drill, damage);
      const after = await cluster.snapshot();
      expect(after.warnings.join()).to.include(`it has no valid ${path})`);
      expect(judgeRestore(before, after).verdict).to.equal("unknown");
    });
  }

  it("holds back the checks that would echo replacements that never joined", async () => {
    const drilled = await restored();
    drilled.cluster.extra[OPERATORS] = listOf(operator("etcd", "Degraded"));
    const judgement = await judged(drilled);
    expect(having("fail", judgement)).to.eql(["replacements-joined", "replacement-csrs-approved"]);
    expect(having("unknown", judgement)).to.include.members(["etcd-three-members", "operators-settled"]);
    expect(causesOf(judgement)).to.eql(["no-csr"]);
  });

  it("turns a check that throws into unknown", () => {
    const judge = (): never => {
      throw new Error("boom");
    };
    expect(runCheck({ id: "a", promise: "b", judge }, undefined)).to.deep.include({ status: "unknown" });
  });
});

describe("a drill that stops waiting early", () => {
  async function isProven({ cluster, drill }: Drilled): Promise<boolean> {
    drill.stage = "waiting";
    const proven = provenStuck(await read(without(cluster.files(), /etcd_info|operators|deployments/)));
    drill.stage = "after";
    return proven;
  }

  async function expectCauses(drilled: Drilled, ...causes: string[]): Promise<Judgement> {
    const judgement = await judged(drilled);
    expect(causesOf(judgement)).to.eql(causes);
    expect(diagnose(await drilled.cluster.snapshot()).findings).to.eql(judgement.findings);
    return judgement;
  }

  async function unseen(watchRevision: number): Promise<Drilled> {
    const drilled = await restored();
    drilled.cluster.refuse(50, "csr-probe", `node ${nodeName(0)} already exists, cannot approve`);
    drilled.cluster.watch(103, watchRevision, { resource: "certificatesigningrequests" });
    await drilled.cluster.addCsr("csr-new", "client", 3, { time: 112, revision: 300 });
    return drilled;
  }

  it("has proof in a refusal and a stale Machine watch, and does not blame the host that is still booting", async () => {
    const drilled = await refusedByStaleApprover();
    expect(await isProven(drilled)).to.equal(true);
    await expectCauses(drilled, "stale-cache", "revision-rewound");
    await drilled.cluster.addCsr("csr-just-now", "client", 4, { time: 114, revision: 701 });
    await expectCauses(drilled, "stale-cache", "revision-rewound");
  });

  it("has proof in `already exists` and a stale Node watch", async () => {
    const drilled = await restored([1, 2]);
    await drilled.cluster.addCsr("csr-new", "client", 1, { time: 112, revision: 700 });
    drilled.cluster.refuse(112.5, "csr-new", `node ${nodeName(1)} already exists, cannot approve`);
    drilled.cluster.watch(103, 648);
    expect(await isProven(drilled), "with only the Machine watch stale").to.equal(false);
    drilled.cluster.watch(103, 649, { resource: "nodes" });
    expect(await isProven(drilled)).to.equal(true);
    const { findings } = await expectCauses(drilled, "stale-cache", "revision-rewound");
    expect(JSON.stringify(findings[0]?.evidence)).to.include("already exists, cannot approve");
  });

  it("has proof in a stale CSR watch at or above the CSR's revision, and a silent log", async () => {
    expect(await isProven(await unseen(299))).to.equal(false);
    const drilled = await unseen(300);
    expect(await isProven(drilled)).to.equal(true);
    await expectCauses(drilled, "csr-unseen", "revision-rewound");
  });

  it("has no proof of an unseen CSR when the log names it or was not collected", async () => {
    const drilled = await unseen(648);
    drilled.cluster.log(113, "Reconciling CSR: csr-new");
    expect(await isProven(drilled)).to.equal(false);
    drilled.cluster.logLines = [];
    expect(await isProven(drilled)).to.equal(false);
  });

  const doubts: Record<string, (drilled: Drilled) => unknown> = {
    "there is no audit log": ({ cluster }) => (cluster.auditLines = []),
    "the approver has listed afresh since": ({ cluster }) => cluster.listAndWatch(113, 701),
    "the stale watch has ended": ({ cluster }) => [(cluster.auditLines = []), cluster.watch(103, 648, { ended: 113 })],
    "the watch is another client's": ({ cluster }) => [
      (cluster.auditLines = []),
      cluster.watch(103, 648, { user: "x" }),
    ],
    "the Machine was written again above the gap": ({ replacements }) =>
      (replacements[0].metadata.resourceVersion = "690"),
    "the approver has approved the CSR since": ({ cluster }) => cluster.log(113, "CSR csr-new approved"),
    "the CSR has not been refused": ({ cluster }) => cluster.logLines.splice(1),
    "the Machine is not a replacement": ({ drill }) => drill.replacements?.shift(),
    "the restore was bumped": ({ drill }) => (drill.restore!.effect = "bumped"),
  };
  for (const [doubt, inject] of Object.entries(doubts)) {
    it(`has no proof when ${doubt}`, async () => {
      const drilled = await refusedByStaleApprover();
      inject(drilled);
      expect(await isProven(drilled)).to.equal(false);
    });
  }

  describe("with a sample of the API server's cache", () => {
    function sample(cluster: Cluster, cached: number | undefined, before: number, after: number): void {
      const list = (revision: number | undefined): object =>
        revision ? listOf({ metadata: { name: "master-3", uid: "u", resourceVersion: `${revision}` } }) : listOf();
      const lists = { consistent: list(before), cached: list(cached), consistentAfter: list(after) };
      cluster.extra["watch-cache/machines.json"] = lists;
    }

    for (const cached of [undefined, 640]) {
      it(`blames the API server, and not the approver, when it has the Machine at ${cached ?? "no revision"}`, async () => {
        const drilled = await refusedByStaleApprover();
        drilled.cluster.machines.pop();
        sample(drilled.cluster, cached, 210, 210);
        const { findings, warnings } = await expectCauses(drilled, "revision-rewound");
        expect(findings[0]?.remedy).to.include("kubeapiserver");
        expect(warnings.join()).to.include("the API server's own cache is stale");
      });
    }

    for (const cached of [205, 207, 210]) {
      it(`blames the approver when the cache caught a change from 205 to 210 at ${cached}`, async () => {
        const drilled = await refusedByStaleApprover();
        sample(drilled.cluster, cached, 205, 210);
        expect((await expectCauses(drilled, "stale-cache", "revision-rewound")).warnings).to.eql([]);
      });
    }
  });
});
