import { expect } from "chai";
import { diffSnapshots } from "../../../lib/checks/diff.js";
import { read, without } from "../snapshot/files.js";
import { Cluster, nodeName, NODES } from "./cluster.js";

describe("diffSnapshots", () => {
  it("tells added, removed, replaced and rewound objects apart, and ignores ordinary updates", async () => {
    const cluster = await Cluster.healthy();
    const before = await cluster.snapshot();
    cluster.addMachine(3, { time: 50 });
    cluster.nodes.pop();
    cluster.machines[0]!.metadata.resourceVersion = "99";
    cluster.machines[1]!.metadata.resourceVersion = "1000";
    Object.assign(cluster.nodes[1]!.metadata, { uid: "new", resourceVersion: "5" });

    const { added, removed, replaced, wentBack, warnings } = diffSnapshots(before, await cluster.snapshot());
    const names = [added, removed, replaced, wentBack].map((list) => list.map(({ kind, name }) => `${kind} ${name}`));
    expect(names).to.eql([
      ["Machine master-3"],
      [`Node ${nodeName(2)}`],
      [`Node ${nodeName(1)}`],
      ["Machine master-0"],
    ]);
    expect(wentBack[0]).to.include({ namespace: "openshift-machine-api", beforeRevision: 110, afterRevision: 99 });
    expect(warnings).to.eql([]);
  });

  it("does not call removed what was not collected or could not be read", async () => {
    const files = (await Cluster.healthy()).files();
    const damaged = { ...without(files, /\/machines\//), [`${NODES}/${nodeName(1)}.yaml`]: "" };
    const { removed, warnings } = diffSnapshots(await read(files), await read(damaged));
    expect(removed).to.eql([]);
    expect(warnings.join()).to.include("Machine was collected only before").and.include("Node is incomplete after");
  });
});
