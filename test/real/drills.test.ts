import { expect } from "chai";
import { causesOf, drill, expectSameDiagnosis } from "../support/cli.js";
import { installNodePrograms } from "../support/install.js";

describe("a drill on real nodes", () => {
  before(installNodePrograms);

  it("kubeadm: names the kubelet and kube-proxy that nothing restarted, and heals them", async () => {
    const ended = await drill(1, "--lab-flavor kubeadm --after-restore nothing");
    const { checks, findings, plan, healing } = ended.run;
    expect(causesOf(ended.run)).to.deep.equal(["revision-rewound"]);
    expect(findings[0].subjects).to.include.members([`kubelet/${plan.survivor}`, `kube-proxy/${plan.survivor}`]);
    expect(findings[0].subjects.filter((subject) => !subject.endsWith(`/${plan.survivor}`))).to.deep.equal([]);
    const having = (wanted) => checks.filter(({ status }) => status === wanted).map(({ id }) => id);
    expect(having("fail")).to.include.members(["pods-start", "service-answers", "removed-pods-stopped"]);
    expect(having("pass")).to.include.members(["masters-rejoined", "rejoined-csrs-issued", "key-hashes-agree"]);
    expect(healing.healed).to.equal(true);
    expect(healing.remedy).to.include(`the kubelet on ${plan.survivor}`).and.include(`kube-proxy on ${plan.survivor}`);
    await expectSameDiagnosis(ended);
  });

  it("OpenShift: passes an approver that was exposed, with real kubelets' CSRs", async () => {
    const ended = await drill(0, "--lab-nodes real --approver on-survivor --require-exposure");
    expect(ended.run.checks.filter(({ status }) => status !== "pass")).to.deep.equal([]);
    await expectSameDiagnosis(ended);
  });
});
