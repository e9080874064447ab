import { expect } from "chai";
import { RevisionGap } from "../../../lib/drill/gap.js";
import { NoVerdictError } from "../../../lib/support/errors.js";

/** A gap whose watches stand at revision 1000. */
function gapWith(rewind: number | "auto") {
  const gap = new RevisionGap(
    {
      deadlines: { gapHorizon: 1000, leastRewind: 400 },
      journal: { update: () => undefined, outage: { plan: { rewind, touch: [] } } },
    },
    10,
  );
  gap.seal(1000, 2000);
  gap.reopen();
  return gap;
}
const csrAt = (revision: number, conditions = []) => [
  { csrs: [{ metadata: { name: "csr-1", resourceVersion: String(revision) }, status: { conditions } }] },
];

describe("the sides of the revision gap", () => {
  it("give no verdict for a Machine written past the last revision that a watch saw", () => {
    const gap = gapWith("auto");
    expect(gap.expectInside("m was written", 1000)).to.equal(true);
    expect(() => gap.expectInside("m was written", 1001)).to.throw(NoVerdictError, "the rewind was too small");
  });

  it("are not enforced with --rewind 0", () => expect(gapWith(0).expectInside("m", 1001)).to.equal(false));

  it("give no verdict for a pending CSR that a watch could have missed, allowing for writes during the kill", () => {
    const gap = gapWith("auto");
    expect(() => gap.expectCsrsOutside(csrAt(1090))).to.throw(NoVerdictError, "before the gap was closed at 1090");
    expect(() => gap.expectCsrsOutside(csrAt(1091))).not.to.throw();
    expect(() => gap.expectCsrsOutside(csrAt(950, [{ type: "Approved" }]))).not.to.throw();
  });
});
