import { expect } from "chai";
import { at, paths } from "../../../lib/objects/paths.js";
import { awaitSuccessors, bringBackAll } from "../../../lib/scenarios/quorum-restore/rejoin.js";
import { restore } from "../../../lib/scenarios/quorum-restore/restore.js";
import { connect } from "../../support/model/connect.js";
import { outageJournal, upToTheKill } from "../../support/model/drills.js";
import { World } from "../../support/model/world.js";
import { rejection } from "../../support/rejection.js";

const READY = { metadata: { name: "m" }, status: { conditions: [{ type: "Ready", status: "True" }] } };

/** A master whose Node reads as Ready, and whose Lease does not change during the wait. */
const waitWith = (renewTime: string | undefined, earlier?: string) =>
  awaitSuccessors(
    {
      kube: { get: async (path) => (path.includes("/leases/") ? renewTime && { spec: { renewTime } } : READY) },
      journal: { data: { successors: { m: "m" } }, inEffect: [] },
      deadlines: { poll: 1, join: 50 },
      report: () => undefined,
    },
    new Map(earlier ? [["m", earlier]] : []),
  );

describe("a master that comes back", () => {
  it("is not credited with a heartbeat from during its rejoin", async () => {
    const data = outageJournal("stop-services", "kubeadm");
    const world = new World(data);
    const cluster = connect(world, data);
    await upToTheKill(cluster);
    await restore(cluster, 1);
    const { name } = data.victims[0];
    const restored = world.objects[at(paths.leases("kube-node-lease"), name)].spec.renewTime;
    // The model's kubelets renew as soon as they run.
    expect(Number((await bringBackAll(cluster, data.victims)).get(name))).to.be.above(Number(restored));
  });
  it("counts at once if it has renewed its Lease since its rejoin ended", () => waitWith("10:01", "10:00"));

  for (const [name, [now, earlier]] of Object.entries({
    "the Lease that was restored": ["10:00", "10:00"],
    "a Lease that was not seen to change": ["10:00"],
    "a Lease that has gone": [undefined, "10:00"],
  })) {
    it(`does not count with ${name}`, async () => {
      expect((await rejection(waitWith(now, earlier), Error)).message).to.include(
        "m not yet Ready with a new heartbeat",
      );
    });
  }
});
