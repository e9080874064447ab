import { expect } from "chai";
import { startDrill } from "../support/cli.js";
import { useLab } from "../support/lab.js";

const NAMESPACE = "openshift-machine-api";

describe("a pod of the machine controller that a stale scheduler binds to a dead master", () => {
  const lab = useLab("--lab-flavor openshift-4.20");

  it("is deleted by the drill, and one on the survivor is left alone", async () => {
    const [survivor, victim] = await lab.masters();
    const [{ spec }] = await lab.items("deployments", "-n", NAMESPACE);
    const running = startDrill(`--survivor ${survivor.name} --restore snapshot`, lab.env);
    await running.reaches("delete-node", "done");
    // No ReplicaSet adopts these, since they lack its hash.
    for (const [name, node] of Object.entries({ stranded: victim, sound: survivor })) {
      const metadata = { namespace: NAMESPACE, name, labels: spec.selector.matchLabels };
      await lab.apply({
        apiVersion: "v1",
        kind: "Pod",
        metadata,
        spec: { ...spec.template.spec, nodeName: node.name },
      });
    }
    const { journal } = await running.finishes(0);
    const deleted = journal.entries.filter(({ op }) => op === "delete-pod").map(({ args }) => args.name);
    expect(deleted).to.include("stranded").and.not.include("sound");
    await lab.expectWhole();
  });
});
