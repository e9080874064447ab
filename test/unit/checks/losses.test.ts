import { expect } from "chai";
import { listedAfresh } from "../../../lib/checks/census.js";
import { judgeRestore } from "../../../lib/scenarios/quorum-restore/checks/judge.js";
import { APPROVER } from "../../../lib/objects/names.js";
import { DEPLOYMENTS, listOf, recovered } from "./drilled.js";

const web = (uid: string) => ({ metadata: { name: "web", namespace: "shop", uid } });

/** The Deployment was `web-1` before the drill. */
async function judged(inventory: object | undefined, now: object[], { effect = "unbumped", isOwned = false } = {}) {
  const { before, cluster, drill } = await recovered();
  if (isOwned) before.deployments[0].metadata.ownerReferences = [{ kind: "ClusterServiceVersion", name: "web" }];
  Object.assign(drill, { inventory, restore: { ...drill.restore, effect } });
  cluster.extra[DEPLOYMENTS] = listOf(...now);
  const { verdict, checks, warnings } = judgeRestore(before, await cluster.snapshot());
  return { verdict, warnings, saw: checks.find(({ id }) => id === "nothing-else-lost").saw.join() };
}

describe("nothing-else-lost", () => {
  it("fails for an object that the restored etcd lacked", async () => {
    expect(await judged({ missingUids: ["web-1"] }, [])).to.include({
      verdict: "fail",
      saw: "deployment/shop/web is gone",
    });
    expect(await judged({ missingUids: ["web-1"] }, [web("web-2")])).to.include({ verdict: "fail" });
  });

  it("only warns of one that its owner deleted or made anew", async () => {
    for (const now of [[], [web("web-2")]]) {
      const { verdict, warnings } = await judged({ missingUids: [] }, now);
      expect(verdict).to.equal("pass");
      expect(warnings).to.eql(["deleted during the drill, but not by the restore: deployment/shop/web"]);
    }
  });

  it("asks only for the name of an object that an operator owns", async () => {
    for (const inventory of [undefined, { missingUids: ["web-1"] }]) {
      expect(await judged(inventory, [web("web-2")], { isOwned: true })).to.include({ verdict: "pass" });
      expect(await judged(inventory, [], { isOwned: true })).to.include({ verdict: "fail" });
    }
  });

  it("gives no verdict where either may have removed it", async () => {
    expect(await judged({}, [])).to.include({ verdict: "unknown" });
    expect(await judged({}, [web("web-1")])).to.include({ verdict: "pass" });
    expect(await judged({ missingUids: ["web-1"] }, [], { effect: "quorum" })).to.include({ verdict: "unknown" });
  });
});

describe("an audit log that ends before the restore", () => {
  it("does not show that the approver kept its watch", async () => {
    const { cluster } = await recovered();
    const hasListed = async () => listedAfresh(await cluster.snapshot(), APPROVER.user, ["machines"]);
    cluster.watch(50, 150);
    expect(await hasListed()).to.equal(undefined);
    cluster.watch(103, 648);
    expect(await hasListed()).to.equal(false);
  });
});
