import { expect } from "chai";
import { causesOf, drill } from "../support/cli.js";
import { controllers, outcomesOf } from "../support/controllers.js";

describe("the quorum restore on Kubernetes 1.21, which OpenShift 4.8 shipped", () => {
  it("fails the faulty approver on the survivor only", async () => {
    const { result } = await drill(1, "--lab-kubernetes 1.21 --lab-bug stale-cache");
    expect(result.runs.map(causesOf)).to.eql([["stale-cache", "revision-rewound"], []]);
    expect(result.runs.map(({ verdict }) => verdict)).to.eql(["fail", "pass"]);
    expect(result.runs[0].versions.kubernetes).to.match(/^v1\.21\./);
  });

  it("passes the fixed approver, exposed", async () => {
    await drill(0, "--lab-kubernetes 1.21 --approver on-survivor --require-exposure");
  });

  it("judges pinned workloads", async () => {
    const flags = controllers({ fixed: { args: ["--relist-on=error"] }, stale: { args: [] } });
    expect(outcomesOf((await drill(1, `--lab-kubernetes 1.21 ${flags}`)).run)).to.eql({
      fixed: "recovered",
      stale: "stale",
    });
  });
});
