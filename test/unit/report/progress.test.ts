import { mock } from "node:test";
import { expect } from "chai";
import stringWidth from "string-width";
import { createProgress } from "../../../lib/report/progress.js";
import type { Step } from "../../../lib/report/result.js";
import { at, HOSTILE, passedRun, resultOf } from "./samples.js";

const ERASE = "\r\x1b[2K";
const step: Step = { name: "back up etcd", startedAt: at(0), durationMs: 2000, status: "done", detail: "revision 420" };

function start(isTTY: boolean, env: NodeJS.ProcessEnv = { NO_COLOR: "1" }) {
  let written = "";
  const stream = { isTTY, columns: 40, write: (text: string) => (written += text) } as unknown as NodeJS.WriteStream;
  return {
    progress: createProgress(stream, env),
    written: () => written,
    screen: () => written.split("\n").map((line) => line.split(ERASE).at(-1)!),
  };
}

function pass(seconds: number): void {
  for (let tick = 0; tick < seconds * 10; tick++) mock.timers.tick(100);
}

describe("progress", () => {
  beforeEach(() => mock.timers.enable({ apis: ["setTimeout", "Date"] }));
  afterEach(() => mock.timers.reset());

  it("prints plain lines where there is no terminal", () => {
    const { progress, written } = start(false, {});
    progress.handle({ type: "target", target: resultOf([]).target! });
    progress.handle({ type: "run", suite: "quorum-restore", plan: passedRun().plan, index: 1, total: 2 });
    progress.handle({ type: "step-started", name: step.name });
    progress.handle({ type: "step-progress", text: "copying" });
    progress.handle({ type: "step-ended", step });
    progress.handle({ type: "step-ended", step: { ...step, name: "restore", status: "failed", detail: undefined } });
    pass(60);
    expect(written().split("\n")).to.deep.equal([
      "Target: lab lab-4f2a, 4.8.0, approver sha256:9c1e07b2",
      "",
      "quorum-restore, approver on-survivor, seed 7 (run 1 of 2)",
      "  ok     2.0s  back up etcd: revision 420",
      "  FAIL   2.0s  restore",
      "",
    ]);
  });

  it("neither falls silent nor floods a log during a long step", () => {
    const { progress, screen } = start(false);
    progress.handle({ type: "step-started", name: "wait" });
    pass(10);
    expect(screen()).to.deep.equal(["  ...   10.0s  wait", ""]);
    for (let minute = 0; minute < 20; minute++) {
      const before = screen().length;
      progress.handle({ type: "step-progress", text: `minute ${minute}` });
      pass(60);
      expect(screen().length).to.be.above(before);
    }
    expect(screen().at(-2)).to.include("wait: minute 19");
    expect(screen()).to.have.length.below(40);
  });

  it("keeps one live line on a terminal, cut to its width", () => {
    const { progress, screen } = start(true);
    progress.handle({ type: "step-started", name: step.name });
    progress.handle({ type: "step-progress", text: "待機中".repeat(20) });
    pass(1.5);
    expect(screen()).to.have.length(1);
    expect(screen()[0]).to.match(/ 1\.5s {2}back up etcd: 待.*…$/);
    expect(stringWidth(screen()[0]!)).to.be.below(40);

    progress.handle({ type: "note", text: "a note" });
    progress.handle({ type: "step-ended", step });
    expect(screen()).to.deep.equal(["  a note", "  ✓   2.0s  back up etcd: revision 420", ""]);
  });

  it("goes back to the outer step when an inner one ends", () => {
    const { progress, screen } = start(true);
    progress.handle({ type: "step-started", name: "outer" });
    progress.handle({ type: "step-started", name: step.name });
    progress.handle({ type: "step-ended", step });
    expect(screen().at(-1)).to.match(/outer$/);
  });

  it("leaves no line and no timer when closed in mid-step", () => {
    const { progress, screen } = start(true);
    progress.handle({ type: "step-started", name: step.name });
    progress.close();
    pass(1);
    expect(screen()).to.deep.equal([""]);
  });

  it("colours a terminal unless NO_COLOR is set", () => {
    const [coloured, plain] = [start(true, {}), start(true)];
    for (const { progress } of [coloured, plain]) progress.handle({ type: "step-ended", step });
    expect(coloured.written()).to.include("\x1b[1;32m✓");
    expect(plain.written()).to.not.include("\x1b");
  });

  it("lets no event drive the terminal", () => {
    const { progress, written } = start(true);
    progress.handle({ type: "target", target: { kind: "lab", name: HOSTILE, version: HOSTILE, approver: HOSTILE } });
    progress.handle({ type: "run", suite: HOSTILE, plan: passedRun().plan, index: 1, total: 1 });
    progress.handle({ type: "step-started", name: "\x1b[2J" });
    progress.handle({ type: "step-progress", text: `\x07${HOSTILE}` });
    pass(0.1);
    progress.handle({ type: "note", text: HOSTILE });
    progress.handle({ type: "step-ended", step: { ...step, name: HOSTILE, detail: HOSTILE } });
    progress.close();
    expect(written().replaceAll(ERASE, "").replaceAll("\n", "")).to.not.match(/\p{Cc}/u);
    expect(written()).to.include("\\x1b[2J");
  });
});
