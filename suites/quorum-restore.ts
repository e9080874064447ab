import { drill, expect, judgeRestore, Outage, quorumRestore } from "../lib/index.js";

// `drill` checks the cluster's health and chooses the survivor first. Afterwards it heals the cluster if the verdict
// was a failure, and undoes every change. Each step proves that it happened; one that did not is exit 3.
describe("quorum restore", () => {
  it(
    "admits the replacement masters",
    drill(quorumRestore, async (run) => {
      const { config, evidence, plan, step, verify } = run;
      const before = await step("gather the before snapshot", () => evidence.gather("before"));
      const outage = new Outage(run);

      if (plan.approver)
        await step(plan.pin ? "place the controllers" : "place the approver", () => outage.placeSubjects());
      await step("back up etcd", () => outage.backUp());
      await step("open the revision gap", () => outage.openGap());
      await step("start the probes", () => outage.plantProbes());
      await step("kill two masters", () => outage.loseQuorum());
      await step("restore the survivor", () => outage.restore());

      // From here on a wait that runs out is not an error: the checks say what it means.
      const replacing = outage.replacesMachines ? "replace the Machines" : "bring the masters back";
      const placed = await step(replacing, () => outage.replaceMasters());
      const joined = placed && (await step("wait for the new masters", () => outage.awaitReplacements()));
      const regrown = joined && (await step("grow etcd to three members", () => outage.regrowEtcd()));
      if (regrown) await step("settle the control plane", () => outage.settle());
      if (joined) await step("try every node", () => outage.tryNodes());
      if (plan.pin || (regrown && config.strictWatches))
        await step("wait for every watcher to resume", () => outage.awaitWatchers());

      const after = await step("gather the after snapshot", () => evidence.gather("after"));
      expect(verify(judgeRestore(before, after, config), outage.exposure())).to.hold();
    }),
  );
});
