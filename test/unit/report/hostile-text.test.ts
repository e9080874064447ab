import { expect } from "chai";
import fc from "fast-check";
import { diagnosisHtml, resultHtml } from "../../../lib/report/html.js";
import { junitXml } from "../../../lib/report/junit.js";
import { printable } from "../../../lib/report/printable.js";
import { renderDiagnosis, renderFailure, renderRun, renderSummary } from "../../../lib/report/terminal.js";
import { parseJunit } from "./parse-junit.js";
import { diagnosisOf, HOSTILE, resultSaying, runSaying } from "./samples.js";

const CONTROL = /(?!\n)[\p{Cc}\u202a-\u202e]/u;
const style = { color: false, width: 80 };

const fragment = fc.oneof(
  fc.constantFrom(
    "<script>",
    "</title>",
    "]]>",
    "<!--",
    "&#0;",
    '"',
    "'",
    "\0",
    "\x1b[2J",
    "\x9b",
    "\r",
    "\n",
    "\ud800",
  ),
  fc.string({ unit: "binary", maxLength: 4 }),
);
// The prefix keeps the text from being empty, which would leave its row out.
const hostile = fc.array(fragment, { maxLength: 8 }).map((parts) => `x${parts.join("")}`);

function forAnyText(check: (text: string) => void): void {
  fc.assert(fc.property(hostile, check), { seed: 20260304, numRuns: 60, examples: [[HOSTILE]] });
}

describe("text from a cluster", () => {
  it("is spelled out where it cannot be printed", () => {
    expect(printable("a\0\x1b[1m\x9b\u202e\ud800\né😀")).to.equal("a\\x00\\x1b[1m\\x9b\\u202e\\ud800\\né😀");
  });

  it("cannot drive a terminal", () => {
    forAnyText((text) => {
      const run = runSaying(text);
      const output = [
        renderRun(run, style),
        renderRun({ ...run, verdict: "pass" }, style),
        renderDiagnosis(diagnosisOf(run), style),
        renderFailure(run.error!, style),
        renderSummary(resultSaying(text), text, style),
      ];
      expect(output.join("")).to.not.match(CONTROL);
    });
  });

  it("cannot forge a verdict line", () => {
    expect(renderRun(runSaying("x\nPASS all is well"), style)).to.not.match(/^PASS/m);
  });

  it("comes back from an XML parser as the same text", () => {
    forAnyText((text) => {
      const { cases, tags } = parseJunit(junitXml(resultSaying(text)));
      expect([...tags]).to.have.members(["testsuite", "properties", "property", "testcase", "failure", "skipped"]);
      expect(cases).to.have.length(4);
      expect(cases[1]?.message).to.equal(printable(text));
    });
  });

  it("adds no tag or attribute to the HTML", () => {
    const pages = (text: string): string => {
      const run = runSaying(text);
      return resultHtml(resultSaying(text)) + diagnosisHtml({ ...run, diagnosis: diagnosisOf(run), source: text });
    };
    // Captions are left aside: whether one fits depends on its length.
    const skeleton = (html: string): string => html.replace(/<text .*?<\/text>|<!---->/gs, "").replace(/[^<>"']/g, "");
    const harmless = skeleton(pages("x"));
    forAnyText((text) => {
      const html = pages(text);
      expect(skeleton(html)).to.equal(harmless);
      expect(html).to.not.match(CONTROL).and.not.include("<script");
    });
  });
});
