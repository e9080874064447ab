import { AssertionError, expect } from "chai";
import { Verdict } from "../../../lib/engine/verdict.js";
import { emptyJudgement, NoVerdictError, type Status } from "../../../lib/index.js";

const judgementOf = (verdict: Status, ...statuses: Status[]) => ({
  ...emptyJudgement(),
  verdict,
  checks: statuses.map((status) => ({ id: "a", promise: "a", status, saw: [] })),
});

function given(status: Status) {
  const verdict = new Verdict();
  verdict.verify(judgementOf(status, status));
  return verdict;
}

describe("a run's verdict", () => {
  it("is no pass without a check that passed, or with one that failed", () => {
    for (const hollow of [emptyJudgement(), judgementOf("pass", "unknown"), judgementOf("pass", "pass", "fail")]) {
      const verdict = new Verdict();
      expect(() => verdict.verify(hollow)).to.throw(NoVerdictError, "do not support");
      expect(verdict.status).to.equal("unknown");
    }
  });

  it("cannot be given twice", () => {
    const verdict = given("fail");
    expect(() => verdict.verify(judgementOf("pass", "pass"))).to.throw("twice");
    expect(verdict.status).to.equal("fail");
  });

  it("stays a failure after an error, and does not stay a pass", () => {
    const verdicts = [given("fail"), given("pass")];
    for (const { failures } of verdicts) failures.push({ kind: "error", message: "an undo failed" });
    expect(verdicts.map(({ status }) => status)).to.eql(["fail", "unknown"]);
  });

  it("takes only the assertion that follows a failure for its echo", () => {
    const assertion = new AssertionError("no");
    expect([given("fail"), given("pass"), new Verdict()].map((one) => one.isRepeatedBy(assertion))).to.eql([
      true,
      false,
      false,
    ]);
    expect(given("fail").isRepeatedBy(new Error("no"))).to.equal(false);
  });

  it("says what is lacking", () => {
    expect(new Verdict().lack(true, false).message).to.include("without a verdict");
    expect(new Verdict().lack(false, false).message).to.include("no drill ran");
    expect(given("pass").lack(true, true).message).to.include("--require-exposure");
    expect([given("pass").lack(true, false), given("fail").lack(true, true)]).to.eql([undefined, undefined]);
  });
});
