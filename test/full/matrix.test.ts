import { expect } from "chai";
import { KILLS } from "../../lib/cluster/outage-plan.js";
import { causesOf, drill } from "../support/cli.js";
import { useLab } from "../support/lab.js";

const OFFERED = {
  "openshift-4.8": ["snapshot"],
  "openshift-4.14": ["snapshot", "snapshot-bump"],
  "openshift-4.20": ["snapshot", "quorum"],
};

for (const [flavor, restores] of Object.entries(OFFERED)) {
  describe(`every kill and restore on ${flavor}`, () => {
    // One lab for all, which also shows that a drilled cluster can be drilled again.
    const lab = useLab(`--lab-flavor ${flavor}`);
    for (const [row, restore] of restores.entries()) {
      for (const [column, kill] of KILLS.filter((one) => one !== "command").entries()) {
        const approver = (row + column) % 2 === 0 ? "on-survivor" : "off-survivor";
        it(`passes with ${kill}, ${restore} and the approver ${approver}`, async () => {
          await drill(0, `--kill ${kill} --restore ${restore} --approver ${approver}`, lab.env);
          await lab.expectWhole();
        });
      }
    }
  });

  describe(`the faulty approver on the survivor of ${flavor}`, () => {
    const lab = useLab(`--lab-flavor ${flavor} --lab-bug stale-cache`);
    for (const restore of restores) {
      const rewinds = restore === "snapshot" && flavor !== "openshift-4.20";
      it(`${rewinds ? "fails" : "passes"} with ${restore}`, async () => {
        const { run } = await drill(rewinds ? 1 : 0, `--restore ${restore}`, lab.env);
        expect(causesOf(run)).to.deep.equal(rewinds ? ["stale-cache", "revision-rewound"] : []);
        await lab.expectWhole();
      });
    }
  });
}
