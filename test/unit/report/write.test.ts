import { mkdtemp, readdir, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect } from "chai";
import { e2eEvents } from "../../../lib/report/intervals.js";
import { writeReports } from "../../../lib/report/write.js";
import { parseJunit } from "./parse-junit.js";
import { failedRun, HOSTILE, passedRun, refusal, resultOf, resultSaying, unexposedRun } from "./samples.js";

const JUNIT = "junit/junit_quorum-drill_20260304-102030.xml";
const INTERVALS = ["e2e-events_20260304-102030.json", "e2e-timelines_spyglass_20260304-102030.json"] as const;
const FILES = [...INTERVALS, "junit", JUNIT, "quorum-drill-summary.html", "result.json"];

describe("writeReports", () => {
  let folder: string;
  const read = (file: string): Promise<string> => readFile(join(folder, file), "utf8");
  beforeEach(async () => (folder = await mkdtemp(join(tmpdir(), "reports-"))));
  afterEach(() => rm(folder, { recursive: true }));

  it("replaces its own files as runs complete", async () => {
    await writeReports(resultOf([passedRun()]), folder);
    const { html } = await writeReports(resultOf([passedRun(), unexposedRun()]), folder);
    expect(await readdir(folder, { recursive: true })).to.have.members(FILES);
    expect(html).to.equal(join(folder, "quorum-drill-summary.html"));
    expect(JSON.parse(await read("result.json")).runs).to.have.length(2);
    expect(parseJunit(await read(JUNIT)).cases).to.have.length(9);
    expect(await read(INTERVALS[1])).to.equal(await read(INTERVALS[0]));
  });

  it("reports a refusal, in a folder that does not exist yet", async () => {
    const { html } = await writeReports(refusal(), join(folder, "new"));
    expect(await readdir(join(folder, "new"), { recursive: true })).to.have.members(FILES);
    expect(await readFile(html, "utf8")).to.match(/REFUSED.*--kill unplug is not known/s);
  });

  it("reports a run that was interrupted before its first step", async () => {
    const error = { kind: "interrupted", message: "SIGINT" } as const;
    const timeline = { intervals: [], revisions: [] };
    const run = passedRun({ verdict: "unknown", steps: [], checks: [], durationMs: 0, timeline, error });
    await writeReports(resultOf([run], { exitCode: 130, error }), folder);
    expect(await read("quorum-drill-summary.html")).to.include("INTERRUPTED");
    expect(parseJunit(await read(JUNIT)).suite.failures).to.equal("2");
  });

  it("keeps hostile text exact in result.json, and no file holds a control character", async () => {
    await writeReports(resultSaying(HOSTILE), folder);
    expect(JSON.parse(await read("result.json")).target.name).to.equal(HOSTILE);
    for (const file of FILES.filter((name) => name !== "junit")) {
      expect(await read(file), file).to.not.match(/(?!\n)\p{Cc}/u);
    }
  });
});

describe("e2e-events", () => {
  const { items } = e2eEvents(resultOf([failedRun()]));

  it("holds every step, interval and stale watch, in order of time", () => {
    expect(items).to.have.length(14 + failedRun().timeline.intervals.length + 2);
    const times = items.map(({ from }) => from);
    expect(times).to.deep.equal(times.toSorted());
  });

  it("has origin's shape, with whole seconds and null for an open end", () => {
    expect(items.find(({ level }) => level === "Error")).to.deep.equal({
      level: "Error",
      source: "QuorumDrillMaster",
      display: true,
      locator: { type: "Node", keys: { node: "ip-10-0-1-11" } },
      message: {
        reason: "powered off",
        cause: "",
        humanMessage: "ip-10-0-1-11: powered off",
        annotations: { run: "1", variant: "quorum-restore, approver on-survivor" },
      },
      from: "2026-03-04T10:20:47Z",
      to: "2026-03-04T10:20:56Z",
    });
    expect(items.find(({ locator }) => locator.keys.node === "ip-10-0-1-10")?.to).to.equal(null);
  });
});
