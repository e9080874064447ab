import { expect } from "chai";
import { timelineOf } from "../../../lib/diagnosis/timeline.js";
import type { Timeline } from "../../../lib/checks/types.js";
import { readSnapshot } from "../../../lib/snapshot/read.js";
import { capture } from "../snapshot/files.js";
import { at, nodeName, POD } from "./cluster.js";
import { recovered, refusedByStaleApprover } from "./drilled.js";

const laneOf = ({ intervals }: Timeline, name: string): unknown[][] =>
  intervals.filter(({ subject }) => subject === name).map(({ state, level, from, to }) => [state, level, from, to]);

function dropsIn({ revisions }: Timeline): number[][] {
  expect(revisions.map((point) => point.at)).to.eql(revisions.map((point) => point.at).sort());
  const values = revisions.map(({ revision }) => revision);
  return values.flatMap((value, index) => (value < (values[index - 1] ?? 0) ? [[values[index - 1]!, value]] : []));
}

describe("timelineOf", () => {
  it("follows a replacement from its Machine to its Node", async () => {
    const timeline = timelineOf(await (await recovered()).cluster.snapshot());
    expect(laneOf(timeline, "master-3")).to.eql([
      ["Waiting for its Node", "Info", at(105), at(112)],
      ["Running", "Info", at(112), undefined],
    ]);
    expect(laneOf(timeline, nodeName(3))).to.eql([["Ready", "Info", at(112), undefined]]);
    expect(laneOf(timeline, POD)).to.eql([["Running", "Info", at(0), undefined]]);
    expect(dropsIn(timeline)).to.eql([[650, 201]]);
  });

  it("leaves what is stuck open, as an error", async () => {
    const timeline = timelineOf(await (await refusedByStaleApprover()).cluster.snapshot());
    expect(laneOf(timeline, "master-3")).to.eql([["Provisioned", "Error", at(105), undefined]]);
    expect(laneOf(timeline, "csr-new")).to.eql([
      ["Pending (client)", "Error", at(112), undefined],
      ["Last refused", "Warning", at(112.5), at(112.5)],
    ]);
  });

  it("shows a rewind without drill.json only where stale watches prove one", async () => {
    expect(dropsIn(timelineOf(await readSnapshot(capture("stale-machine-cache"))))).to.eql([[651, 254]]);
    expect(dropsIn(timelineOf(await readSnapshot(capture("restored-healthy"))))).to.eql([]);
  });
});
