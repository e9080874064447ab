import { expect } from "chai";
import { join } from "node:path";
import { packagePath } from "../../lib/support/package-root.js";
import { causesOf, drill, quorumDrill } from "../support/cli.js";
import { ifExhaustive } from "../support/exhaustive.js";

const HARMFUL = packagePath("test", "support", "harmful-faults.ts");
const greeter = (file: string) => packagePath("examples", "greeter", file);
const GREETER = `--lab-apply ${greeter("deploy")} --lab-bin manager=${greeter("operator.mjs")} --pin greeter/greeter`;

const failed = ({ checks }) => checks.filter(({ status }) => status === "fail").map(({ id }) => id);

describe("random-faults", () => {
  const seeds = [
    ...[1, 2, 3, ...ifExhaustive([4, 5, 6, 7, 8])].map((seed) => `--seed ${seed}`),
    "--seed 9 --lab-flavor kops",
    `--seed 10 ${GREETER}`,
    ...[1, ...ifExhaustive([2])].map((seed) => `--seed ${seed} --lab-flavor kubeadm`),
  ];
  for (const flags of seeds) {
    it(`passes with ${flags.split(" --lab-apply")[0]}`, async () => {
      const { run } = await drill(0, `random-faults --duration 20s ${flags}`);
      expect(run.measured.faults).to.equal(run.plan.schedule.length).and.to.be.above(4);
      expect(run.measured.acknowledgedWrites).to.be.above(50);
    });
  }
});

describe("each check of random-faults fails on a real fault:", () => {
  it("a restored snapshot loses writes and breaks watches, and ten faults shrink to that one", async () => {
    const schedule = [
      ...["restart:kube-scheduler@1", "compact@2", "pause:kube-apiserver@3+1s", "leader-kill:kube-scheduler"],
      ...["restart:etcd@2", "pause:kube-scheduler@2+1s", "restore-snapshot", "pause:kube-controller-manager@1+1s"],
      ...["restart:kube-controller-manager@3", "restart:kube-scheduler@3"],
    ];
    const first = await drill(1, `${HARMFUL} --schedule ${schedule}`);
    expect(failed(first.run)).to.include.members(["writes-kept", "watches-whole"]);
    expect(causesOf(first.run)).to.include.members(["write-lost", "watch-broken"]);
    const { stdout } = await quorumDrill(["diagnose", join(first.folder, first.run.snapshots.after), "--json"]);
    expect(causesOf(JSON.parse(stdout))).to.include.members(["write-lost", "watch-broken"]);

    const { result } = await drill(1, `--replay ${join(first.folder, first.run.folder)} --minimize --repeat 1`);
    expect(result.minimized).to.deep.include({ complete: true, failure: { cause: "write-lost" } });
    expect(result.minimized.command).to.match(/--schedule restore-snapshot( |$)/);
  }).timeout("40m");

  it("a changed byte on one member's disk makes the members disagree", async () => {
    const { run } = await drill(1, `${HARMFUL} --schedule rot@2`);
    expect([failed(run), causesOf(run)]).to.eql([["members-agree"], ["etcd-diverged"]]);
    expect(run.summary).to.include("disagree on the hash");
  });

  it("an API server that hangs behind the load balancer keeps the masters from returning", async () => {
    const { run, journal } = await drill(1, `${HARMFUL} --schedule hang@2,compact`);
    expect(failed(run)).to.include("masters-return").and.not.include("members-agree");
    expect([run.measured.faults, journal.finished]).to.eql([0, true]);
  });

  it("an evicted workload whose ConfigMap is gone is not Ready", async () => {
    const { run } = await drill(1, `${HARMFUL} --schedule evict ${GREETER}`);
    expect(failed(run)).to.eql(["pinned-running"]);
  });
});
