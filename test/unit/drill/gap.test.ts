import { expect } from "chai";
import { RevisionGap } from "../../../lib/scenarios/quorum-restore/gap.js";
import { NoVerdictError } from "../../../lib/support/errors.js";

/** A gap whose watches stand at revision 1000. */
function gapWith(rewind: number | "auto") {
  const gap = new RevisionGap(
    {
      deadlines: { gapHorizon: 1000, churn: 1, leastRewind: 400 },
      journal: {
        update: () => undefined,
        data: { survivor: {}, plan: { kill: "poweroff", rewind, touch: ["nodes"] } },
      },
    },
    10,
  );
  gap.seal(1000, 2000);
  gap.reopen();
  return gap;
}

describe("the sides of the revision gap", () => {
  it("give no verdict for a Machine written past the last revision that a watch saw", () => {
    const gap = gapWith("auto");
    expect(gap.expectInside("m was written", 1000)).to.equal(true);
    expect(() => gap.expectInside("m was written", 1001)).to.throw(NoVerdictError, "the rewind was too small");
  });

  it("are not enforced with --rewind 0", () => expect(gapWith(0).expectInside("m", 1001)).to.equal(false));

  it("are not enforced, and keep no kind inside, once nothing under test has survived", () => {
    const gap = gapWith("auto");
    expect(gap.touches("nodes")).to.equal(true);
    gap.release();
    expect([gap.touches("nodes"), gap.expectInside("m", 1001)]).to.eql([false, false]);
  });
});
