import { expect } from "chai";
import { causesOf, drill, expectSameDiagnosis, opsOf } from "../support/cli.js";
import { dryRuns, expectAsListed } from "../support/dry-run.js";
import { useLab } from "../support/lab.js";

const PARTS = "--for csr-race,late-node,isolated-master";
const WITHOUT_SSH = { KUBE_SSH_BASTION: "", KUBE_SSH_KEY_PATH: "", KUBE_SSH_USER: "", HOME: "/nonexistent" };

describe("the other suites, with the fixed components", () => {
  const lab = useLab(PARTS);
  afterEach(() => lab.expectWhole());

  let listed;
  before(async () => {
    const untouched = await lab.fingerprint();
    listed = await dryRuns("all", lab.env);
    expect(await lab.fingerprint()).to.deep.equal(untouched);
  });

  it("run all, with no SSH, passes the two that need none and skips the rest", async () => {
    const outcome = await drill(0, "all", { ...lab.env, ...WITHOUT_SSH });
    const { runs, skipped } = outcome.result;
    expect(runs.map(({ suite }) => suite)).to.deep.equal(["csr-race", "late-node"]);
    expect(skipped.map(({ suite }) => suite)).to.deep.equal(["quorum-restore", "etcd-member-loss", "isolated-master"]);
    for (const { reason } of skipped) expect(reason).to.include("needs SSH");
    expect(runs[0].summary).to.match(/lost round 1 to machine-approver/);
    expect(runs[1].measured.delayMs).to.be.above(0);
    expectAsListed(outcome, listed);
    await expectSameDiagnosis(outcome);
  });

  it("isolated-master reboots the master for real", async () => {
    const [victim] = await lab.masters();
    const processes = () => lab.on(victim, "cat /proc/sys/kernel/random/boot_id; sudo crictl ps -q");
    const before = (await processes()).trim().split("\n");
    const outcome = await drill(0, `isolated-master --victim ${victim.name}`, lab.env);
    expect((await processes()).split("\n").filter((id) => before.includes(id))).to.deep.equal([]);
    expectAsListed(outcome, listed);
    await expectSameDiagnosis(outcome);
  });

  it("etcd-member-loss follows OpenShift's member replacement", async () => {
    const outcome = await drill(0, "etcd-member-loss", lab.env);
    expect(opsOf(outcome.journal)).to.include.members(["remove-old-etcd-member", "delete-etcd-secrets", "redeploy"]);
    expect(outcome.run.healing).to.equal(undefined);
    expectAsListed(outcome, listed);
    await expectSameDiagnosis(outcome);
  });

  it("refuses a compact cluster, and choices that name nothing", async () => {
    const refusal = async (flags: string) => {
      const { result, journal } = await drill(2, flags, lab.env);
      expect(journal).to.equal(undefined);
      return `${result.error.message} ${result.error.remedy}`;
    };
    const [master] = await lab.masters();
    await lab.kubectl("label", "node", master.name, "node-role.kubernetes.io/worker=");
    expect(await refusal("isolated-master")).to.include("compact cluster");
    await lab.kubectl("label", "node", master.name, "node-role.kubernetes.io/worker-");

    expect(await refusal(`csr-race --victim ${master.name}`)).to.match(/is not Ready and labelled.*Use one of: ip-/);
    expect(await refusal("csr-race --csr-approver nowhere/nothing")).to.include("no Deployment nowhere/nothing");
    expect(await refusal("late-node --worker-set big")).to.include("Use one of: worker-");
    expect(await refusal("etcd-member-loss --etcd-cluster events")).to.include("does not exist on openshift");
  });
});

describe("the other suites, with the faulty components", () => {
  const lab = useLab(`${PARTS} --lab-bug approval-loop,stale-vm-cache,unfenced-node`);

  it("name each cause, as diagnose does, and leave nothing", async () => {
    const outcome = await drill(1, "csr-race late-node isolated-master", lab.env);
    expect(outcome.result.runs.map(causesOf)).to.deep.equal([["approval-loop"], ["stale-vm-cache"], ["unfenced-node"]]);
    await lab.expectWhole();
    await expectSameDiagnosis(outcome);
  });
});

describe("etcd-member-loss on kops", () => {
  it("passes where the manager takes the member back", async () => {
    const outcome = await drill(0, "etcd-member-loss --etcd-cluster main");
    expect(outcome.result.target.version).to.equal("kops-lab");
    expect(opsOf(outcome.journal)).not.to.include("remove-old-etcd-member");
    await expectSameDiagnosis(outcome);
  });

  it("names the stale member, and heals the cluster by removing it", async () => {
    const outcome = await drill(1, "etcd-member-loss --lab-bug stale-etcd-member");
    expect(causesOf(outcome.run)).to.deep.equal(["stale-etcd-member"]);
    expect(outcome.run.healing).to.include({ healed: true, remedy: "remove the stale etcd member" });
    await expectSameDiagnosis(outcome);
  });
});
