import { expect } from "chai";
import { concludeExploration } from "../../../lib/explore/conclude.js";
import { resultHtml } from "../../../lib/report/html.js";
import { junitXml } from "../../../lib/report/junit.js";
import { PLAIN } from "../../../lib/report/layout.js";
import { renderSummary } from "../../../lib/report/terminal.js";
import { DeadlineError } from "../../../lib/support/errors.js";
import { parseJunit } from "../report/parse-junit.js";

const AT = "2026-03-01T10:00:00.000Z";
const HOSTILE = "</pre><script>alert(1)</script>\x1b[2J]]>";

const planned = (number: number, perturbation: string) => ({
  number,
  title: perturbation,
  plan: { perturbation, step: 1 },
});
const run = (number: number, findings = []) => ({
  ...planned(number, "crash"),
  suite: "explore",
  cell: 1,
  verdict: findings.length > 0 ? "fail" : "pass",
  findings,
  checks: [],
  staleWatches: [],
  warnings: [],
  steps: [],
  timeline: { intervals: [], revisions: [] },
  startedAt: AT,
  durationMs: 1,
  rerun: "quorum-drill explore --replay runs/1",
});

function resultOf({ runs = [run(1)], share = runs, notApplicable = [] }, error?: Error) {
  const exploration = {
    pinned: ["shop/operator"],
    workload: ["1.yaml"],
    perturbations: ["crash", "stale-view"],
    watches: [],
    writes: { planned: 1, pruned: [] },
    varying: [HOSTILE],
    ignored: [],
    warnings: [],
    notApplicable,
  };
  const result = concludeExploration({ runs, share, plans: share, exploration }, { seed: 1 }, AT, error);
  return { result, outcomes: parseJunit(junitXml(result)).cases.map(({ outcome }) => outcome) };
}

describe("the result of an exploration", () => {
  it("is a pass that says which perturbation does not apply", () => {
    const { result, outcomes } = resultOf({
      notApplicable: [{ perturbation: "stale-view", reason: "it has no cache" }],
    });
    expect([result.exitCode, outcomes]).to.eql([0, ["passed", "skipped", "passed"]]);
    expect(renderSummary(result, "out", PLAIN)).to.match(/stale-view +does not apply: it has no cache/);
  });

  it("is no pass if no plan of a perturbation happened", () => {
    const { result, outcomes } = resultOf({
      notApplicable: [{ perturbation: "stale-view", reason: "a plan", wasPlanned: true }],
    });
    expect([result.exitCode, outcomes]).to.eql([3, ["passed", "failure", "failure"]]);
  });

  it("is no pass if a plan was not run", () => {
    const { result } = resultOf(
      { share: [planned(1, "crash"), planned(2, "stale-view")] },
      new DeadlineError("too late"),
    );
    expect([result.exitCode, result.notRun]).to.eql([3, [{ title: "stale-view", runs: 1, reason: "too late" }]]);
    expect(renderSummary(result, "out", PLAIN)).to.include("NO VERDICT 2 plans: 1 passed, 1 not run");
  });

  it("keeps a controller's text as text in every report", () => {
    const evidence = [{ file: "runs/1/controller.log", line: 1, text: HOSTILE }];
    const finding = { cause: "crash-unsafe", root: "one", subjects: [], inference: HOSTILE, diff: [HOSTILE], evidence };
    const { result, outcomes } = resultOf({ runs: [run(1, [finding]), run(2, [finding])] });
    expect([result.exitCode, outcomes[0], result.exploration!.findings!.map(({ plans }) => plans)]).to.eql([
      1,
      "failure",
      [[1, 2]],
    ]);
    expect(resultHtml(result)).to.include("alert(1)").and.not.to.include("<script>");
    expect(renderSummary(result, "out", PLAIN))
      .to.include("alert(1)")
      .and.not.to.include("\x1b");
  });
});
