import { expect } from "chai";
import { awaitSuccessors } from "../../../lib/scenarios/quorum-restore/rejoin.js";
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
  it("counts at once if it has renewed its Lease since the last rejoin began", () => waitWith("10:01", "10:00"));

  for (const [name, [now, earlier]] of Object.entries({
    "the Lease that was restored": ["10:00", "10:00"],
    "a Lease that was not seen to change": ["10:00"],
    "a Lease that has gone": [undefined, "10:00"],
  })) {
    it(`does not count with ${name}`, async () => {
      expect((await rejection(waitWith(now, earlier), Error)).message).to.include("m not yet Ready with a new heartbeat");
    });
  }
});
