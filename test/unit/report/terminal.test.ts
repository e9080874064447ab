import { stripVTControlCharacters } from "node:util";
import { expect } from "chai";
import { styleOf } from "../../../lib/report/layout.js";
import { renderDiagnosis, renderFailure, renderRun, renderSummary } from "../../../lib/report/terminal.js";
import * as sample from "./samples.js";

const style = { color: false, width: 80 };
const firstLine = (text: string): string | undefined => text.split("\n")[0];

describe("a run on the terminal", () => {
  it("states the exposure on the verdict line of a pass", () => {
    expect(firstLine(renderRun(sample.passedRun(), style))).to.equal(
      "PASS quorum-restore, approver on-survivor: exposed to a stale watch",
    );
  });

  it("says when a pass could not have shown a stale watch, and why", () => {
    const text = renderRun(sample.unexposedRun(), style);
    expect(firstLine(text)).to.match(/^PASS .*: could not have shown a stale watch$/);
    expect(text).to.include("why not       the approver ran on a victim");
  });

  it("explains a failure from the promise to the next command", () => {
    const run = sample.failedRun({ recover: "quorum-drill recover x", reach: "quorum-drill lab env" });
    const text = renderRun(run, style);
    const places = [
      "FAIL machines-have-nodes: every provisioned Machine becomes a Node",
      "saw           master-3 has no Node",
      `evidence      ${sample.LOG}:412`,
      "likely cause  stale-cache: ",
      `remedy        ${run.findings[0]?.remedy}\n`,
      "WARN 2 stale watches",
      "healed by: restart the approver",
      "cluster now   API up",
      "reach         quorum-drill lab env\n",
      "recover       quorum-drill recover x\n",
      `rerun         ${run.rerun}\n`,
    ].map((part) => text.indexOf(part));
    expect(places).to.not.include(-1);
    expect(places).to.deep.equal(places.toSorted((a, b) => a - b));
  });

  it("wraps all but commands and single words", () => {
    const long = renderRun(sample.failedRun(), style)
      .split("\n")
      .filter((line) => line.length > 80 && line.slice(16).trim().includes(" "));
    expect(long.map((line) => line.slice(0, 16).trim())).to.deep.equal(["remedy", "rerun"]);
  });

  it("sums up many stale watches", () => {
    const text = renderRun(sample.largeRun(), style);
    expect(text).to.include("40 stale watches").and.include("and 37 more");
    expect(text.split("\n")).to.have.length.below(80);
  });

  it("gives the error, its lines, the step and the remedy when there is no verdict", () => {
    expect(renderRun(sample.brokenRun(), style).split("\n").slice(0, 6)).to.deep.equal([
      "NO VERDICT quorum-restore, approver on-survivor",
      "  error         cluster-restore.sh exited with 1:",
      "                  stopping etcd",
      "                  Error:   snapshot file is empty",
      "  in step       restore the survivor",
      "  remedy        Free some space on the survivor.",
    ]);
  });

  it("reads the same in colour", () => {
    const coloured = renderRun(sample.failedRun(), { ...style, color: true });
    expect(coloured).to.include("\x1b[1;31mFAIL");
    expect(stripVTControlCharacters(coloured)).to.equal(renderRun(sample.failedRun(), style));
  });
});

describe("the closing lines", () => {
  it("count the runs and the weak passes, and say where the reports are", () => {
    expect(renderSummary(sample.resultOf([sample.passedRun(), sample.unexposedRun()]), "out", style)).to.equal(
      [
        "PASS 2 runs: 2 passed (exit 0)",
        "  exposure      1 of 2 passes could not have shown a stale watch",
        "  report        out/quorum-drill-summary.html",
        "  result        out/result.json\n",
      ].join("\n"),
    );
  });

  it("give the outcome of --expect", () => {
    const summary = (met: boolean): string =>
      renderSummary(sample.resultOf([sample.failedRun()], { expected: { cause: "stale-cache", met } }), "out", style);
    expect(summary(true)).to.match(/^REPRODUCED .*every run failed with stale-cache/s);
    expect(summary(false)).to.match(/^NOT REPRODUCED .*not met/s);
  });

  it("never call zero runs a pass", () => {
    expect(renderSummary(sample.resultOf([]), "out", style)).to.match(/^NO VERDICT no drill was run/);
  });
});

describe("other terminal reports", () => {
  it("keep the lines of an error", () => {
    const text = renderFailure(
      { kind: "refused", message: "etcd did not start:\r\na  b\r\nc", remedy: "Retry." },
      style,
    );
    expect(text).to.equal("REFUSED etcd did not start:\n  a  b\n  c\n  remedy        Retry.\n");
  });

  it("open a diagnosis with its cause, and tell none from not collected", () => {
    const text = renderDiagnosis(sample.diagnosisOf(sample.failedRun()), style);
    expect(firstLine(text)).to.equal("FAIL stale-cache");
    expect(text).to.include("1 Node (1 Ready), 3 Machines, CSRs not collected").and.include("current.log:412");
  });

  it("take colour and width from the stream and the environment", () => {
    const tty = { isTTY: true, columns: 72 } as NodeJS.WriteStream;
    const pipe = {} as NodeJS.WriteStream;
    expect(styleOf(tty, {})).to.deep.equal({ color: true, width: 72 });
    expect(styleOf(pipe, {})).to.deep.equal({ color: false, width: 100 });
    expect(styleOf(tty, { NO_COLOR: "1" }).color).to.equal(false);
    expect(styleOf(tty, { NO_COLOR: "" }).color).to.equal(true);
    expect(styleOf(tty, { TERM: "dumb" }).color).to.equal(false);
    expect(styleOf(pipe, { FORCE_COLOR: "1" }).color).to.equal(true);
  });
});
