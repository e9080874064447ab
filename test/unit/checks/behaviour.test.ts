import { expect } from "chai";
import { execFileSync } from "node:child_process";
import { diagnose } from "../../../lib/diagnosis/diagnose.js";
import { judgeRestore } from "../../../lib/scenarios/quorum-restore/checks/judge.js";
import { nodeName, stamp } from "./cluster.js";
import { restored, setEtcd } from "./drilled.js";

const SURVIVOR = nodeName(0);
const COMPONENTS = { pod: "kubelet", service: "kube-proxy", deployment: "kube-scheduler" };
const ROUNDS = { removed: ["pod"], gap: Object.keys(COMPONENTS), later: Object.keys(COMPONENTS) };

/** A kubeadm cluster whose victims have rejoined, and that acted on every probe but these, such as `gap pod`. */
async function rejoined(...missed: string[]) {
  const drilled = await restored();
  const { cluster, drill } = drilled;
  cluster.remove(3);
  cluster.remove(4);
  for (const host of [1, 2]) await cluster.join(host, { time: 112, revision: 700 + host });
  setEtcd(cluster, [{ host: 0 }, { host: 1 }, { host: 2 }]);
  cluster.extra["etcd_info/endpoint_hashkv.json"] = [0, 1, 2].map((host) => ({
    Endpoint: `https://10.0.0.${host}:2379`,
    HashKV: { hash: 7 },
  }));
  const probes = Object.entries(ROUNDS).flatMap(([round, kinds], index) =>
    kinds.map((kind) => ({
      kind,
      round,
      name: `${round}-${kind}`,
      revision: [640, 210, 800][index],
      target: "",
      component: COMPONENTS[kind],
      node: SURVIVOR,
      address: "10.0.0.0",
      actedOn: !missed.includes(`${round} ${kind}`),
    })),
  );
  Object.assign(drill, {
    distribution: "kubeadm",
    replacements: undefined,
    rejoined: [1, 2].map((host) => ({ node: nodeName(host), withCsr: true })),
    behaviour: { probes },
  });
  return drilled;
}

const judged = async ({ before, cluster }) => judgeRestore(before, await cluster.snapshot());
const having = (wanted, { checks }) => checks.filter(({ status }) => status === wanted).map(({ id }) => id);

describe("the verdict on a cluster's behaviour", () => {
  it("passes with no audit log, and says that no Machine was tested", async () => {
    const judgement = await judged(await rejoined());
    expect(judgement.verdict).to.equal("pass");
    expect(judgement.summary).to.include("no new Machine was tested");
    expect(having("unknown", judgement)).to.eql(["watches-current"]);
    expect(having("pass", judgement)).to.have.length(9);
  });

  for (const [probe, check, component] of [
    ["gap pod", "pods-start", "kubelet"],
    ["removed pod", "removed-pods-stopped", "kubelet"],
    ["gap service", "service-answers", "kube-proxy"],
    ["gap deployment", "deployment-scheduled", "kube-scheduler"],
  ]) {
    it(`names the stale ${component} that missed the ${probe}, and diagnose does too`, async () => {
      const drilled = await rejoined(probe);
      for (const judgement of [await judged(drilled), diagnose(await drilled.cluster.snapshot())]) {
        expect(having("fail", judgement)).to.eql([check]);
        expect(judgement.findings.map(({ cause, subjects }) => [cause, subjects])).to.eql([
          ["revision-rewound", [`${component}/${SURVIVOR}`]],
        ]);
      }
    });
  }

  it("does not call a component stale that acts on nothing, or after a bump", async () => {
    const bumped = await rejoined("gap pod");
    bumped.drill.restore.effect = "bumped";
    for (const drilled of [await rejoined("gap pod", "later pod"), bumped]) {
      expect(await judged(drilled)).to.deep.include({ verdict: "fail", findings: [] });
    }
  });

  it("keeps a hostile address one word of the remedy", async () => {
    const drilled = await rejoined("gap pod");
    for (const probe of drilled.drill.behaviour.probes) probe.address = "a; echo $HOME";
    const { remedy } = (await judged(drilled)).findings[0];
    const words = execFileSync("sh", ["-c", `printf '%s\\n' ${remedy}`], { encoding: "utf8" });
    expect(words).to.equal("ssh\n--\na; echo $HOME\nsudo systemctl restart kubelet\n");
  });

  it("gives no verdict if the nodes were not tried, or etcd's hashes were not read", async () => {
    const [untried, unhashed] = [await rejoined(), await rejoined()];
    untried.drill.behaviour = {};
    delete unhashed.cluster.extra["etcd_info/endpoint_hashkv.json"];
    for (const drilled of [untried, unhashed]) expect((await judged(drilled)).verdict).to.equal("unknown");
  });

  it("fails members that disagree", async () => {
    const drilled = await rejoined();
    drilled.cluster.extra["etcd_info/endpoint_hashkv.json"][2].HashKV.hash = 8;
    expect(having("fail", await judged(drilled))).to.include("key-hashes-agree");
  });

  it("fails a Node that reads as Ready only because the restore brought it back", async () => {
    const drilled = await rejoined();
    drilled.cluster.nodes[1].status.conditions[0].lastHeartbeatTime = stamp(50);
    expect(having("fail", await judged(drilled))).to.eql(["masters-rejoined"]);
  });

  it("fails a rejoined Node whose CSR was not issued, or is from before the restore", async () => {
    const damages = [(csr) => delete csr.status, (csr) => (csr.metadata.creationTimestamp = stamp(50))];
    for (const damage of damages) {
      const drilled = await rejoined();
      damage(drilled.cluster.csrs.findLast(({ spec }) => spec.signerName.includes("client")));
      expect(having("fail", await judged(drilled))).to.eql(["rejoined-csrs-issued"]);
    }
  });
});
