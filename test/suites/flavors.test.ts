import { expect } from "chai";
import { drill } from "../support/cli.js";
import { dryRuns, expectAsListed } from "../support/dry-run.js";

describe("the quorum restore on later versions of OpenShift", () => {
  it("4.14: a bumped restore after ec2-stop lets even the faulty approver pass", async () => {
    const flags =
      "--lab-flavor openshift-4.14 --restore snapshot-bump --kill ec2-stop --lab-bug stale-cache --approver on-survivor";
    const outcome = await drill(0, flags);
    expectAsListed(outcome, await dryRuns(flags, {}));
    const { run } = outcome;
    expect(run.revisions.afterRestore).to.be.above(run.revisions.beforeKill);
    expect(run.exposure).to.include({ exposed: false, processSurvived: true });
    expect(run.staleWatches).to.deep.equal([]);
  });

  it("4.20: a quorum restore after machine-delete passes, which --require-exposure calls no verdict", async () => {
    const { run, text } = await drill(
      3,
      "--lab-flavor openshift-4.20 --restore quorum --kill machine-delete --approver on-survivor --require-exposure",
    );
    expect(run.checks.filter(({ status }) => status !== "pass")).to.deep.equal([]);
    expect(run.error.message).to.match(/--require-exposure.*moves the revision forwards/);
    expect(text).to.include("verdict: none").and.not.include("verdict: pass");
  });
});
