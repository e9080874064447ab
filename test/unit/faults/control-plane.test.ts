import { expect } from "chai";
import { isReadyOrStarting } from "../../../lib/faults/control-plane.js";

describe("a static pod that is not Ready before a fault", () => {
  const counts = (container) => isReadyOrStarting({ metadata: {}, status: { containerStatuses: [container] } });
  const starting = { state: { running: {} }, started: false, restartCount: 0 };

  it("is expected back if it only waits for its first startup probe", () => expect(counts(starting)).to.equal(true));

  it("is not, if it crashes or fails its readiness probe", () => {
    const broken = [{ restartCount: 3 }, { state: { waiting: {} } }, { started: true }];
    expect(broken.map((change) => counts({ ...starting, ...change }))).to.eql([false, false, false]);
  });
});
