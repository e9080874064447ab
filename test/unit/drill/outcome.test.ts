import { expect } from "chai";
import { judgeExposure } from "../../../lib/scenarios/quorum-restore/exposure.js";
import { DEADLINES } from "../../../lib/config/deadlines.js";
import { autoRewind } from "../../../lib/scenarios/quorum-restore/gap.js";
import { conclude, Interrupted } from "../../../lib/engine/outcome.js";
import { RefusedError } from "../../../lib/support/errors.js";

const run = (verdict: string, extra = {}) => ({ verdict, checks: [], findings: [], ...extra });
const [pass, unknown] = [run("pass"), run("unknown")];
const fail = (cause = "stale-cache") => run("fail", { findings: [{ cause }] });
const refused = run("unknown", { error: { kind: "refused", message: "no" } });
const exitOf = (runs: object[], extra = {}) =>
  conclude({ startedAt: "", runs, planned: runs.length, ...extra }).exitCode;

describe("the exit code", () => {
  it("ranks 1 over 3 over 0", () => {
    expect(
      [
        [pass, pass],
        [pass, unknown],
        [unknown, fail(), pass],
      ].map((runs) => exitOf(runs)),
    ).to.deep.equal([0, 3, 1]);
  });

  it("is never 0 for no runs, or for fewer than were planned", () => {
    expect([exitOf([]), exitOf([pass], { planned: 2 })]).to.deep.equal([3, 3]);
  });

  it("is 3 for a crash, with an error in the result", () => {
    const { exitCode, verdict, error } = conclude({
      startedAt: "",
      runs: [pass],
      planned: 1,
      error: new TypeError("oops"),
    });
    expect([exitCode, verdict, error.kind]).to.deep.equal([3, "unknown", "no-verdict"]);
  });

  it("is 2 only while nothing has been changed", () => {
    expect([exitOf([refused]), exitOf([], { error: new RefusedError("no") }), exitOf([pass, refused])]).to.deep.equal([
      2, 2, 3,
    ]);
  });

  it("tells the two signals apart", () => {
    expect(
      (["SIGINT", "SIGTERM"] as const).map((signal) => exitOf([fail()], { error: new Interrupted(signal) })),
    ).to.deep.equal([130, 143]);
  });

  it("with --expect, is 0 only for that very failure in every run, with the cluster put back", () => {
    const stranded = { ...fail(), error: { kind: "no-verdict", message: "undo failed" } };
    const outcomes = [[fail()], [fail("no-csr")], [pass], [fail(), pass], [unknown], [refused], [stranded]];
    expect(outcomes.map((runs) => exitOf(runs, { expect: "stale-cache" }))).to.deep.equal([0, 1, 1, 1, 3, 2, 3]);
  });

  it("with --expect in a search for one failure, is 0 once that has come, unless a cluster was left broken", () => {
    const broken = run("unknown", { error: { kind: "no-verdict", message: "the lab did not boot" } });
    const stranded = { ...broken, recover: "quorum-drill recover x" };
    const outcomes = [
      [pass, broken, fail()],
      [pass, fail("no-csr")],
      [pass, pass],
      [pass, broken],
      [fail(), stranded],
    ];
    expect(outcomes.map((runs) => exitOf(runs, { expect: "stale-cache", seeksOneFailure: true }))).to.deep.equal([
      0, 1, 1, 3, 3,
    ]);
  });

  it("leaves skipped suites out, but is 2 when all were skipped", () => {
    const skipped = [{ suite: "late-node", reason: "no cloud controller" }];
    expect([exitOf([pass], { skipped }), exitOf([], { skipped })]).to.deep.equal([0, 2]);
  });

  it("is 2 for a shard whose suites were all skipped", () => {
    const skipped = [{ suite: "csr-race", reason: "no approver" }];
    expect(conclude({ startedAt: "", runs: [], planned: 0, isShard: true, skipped }).exitCode).to.equal(2);
  });

  it("is 0, with no verdict, for a shard that has no share of the runs", () => {
    const empty = { startedAt: "", runs: [], planned: 0, isShard: true };
    expect(conclude(empty)).to.include({ exitCode: 0, verdict: "unknown" });
    expect(conclude({ ...empty, planned: 1 }).exitCode).to.equal(3);
  });
});

describe("exposure", () => {
  const plan = { approver: "on-survivor", touch: ["machines"] };
  const facts = {
    approverWoke: true,
    processSurvived: true,
    revisionWentBack: true,
    createdInGap: true,
    listedAfresh: false,
    withoutQuorumMs: 1,
  };

  it("needs every condition", () =>
    expect(judgeExposure(plan, "unbumped", facts)).to.deep.include({ exposed: true, reasons: [] }));

  it("needs an audit log, unless probes have tried the subject", () => {
    const unlogged = { ...facts, listedAfresh: undefined };
    expect(judgeExposure(plan, "unbumped", unlogged).reasons.join()).to.include("no audit log shows");
    expect(judgeExposure(plan, "unbumped", { ...unlogged, subject: "the kubelet" }).exposed).to.equal(true);
  });

  for (const [fact, reason] of Object.entries({
    approverWoke: "started its caches",
    processSurvived: "did not survive",
    revisionWentBack: "did not go back",
    createdInGap: "nothing was created",
    listedAfresh: "relisted",
  })) {
    it(`is lost when ${fact} changes`, () => {
      const { exposed, reasons } = judgeExposure(plan, "unbumped", { ...facts, [fact]: !facts[fact] });
      expect(exposed).to.equal(false);
      expect(reasons.join()).to.include(reason);
    });
  }
});

describe("--rewind auto", () => {
  it("allows for churn above the idle write rate, between its floor and its cap", () => {
    expect([0, 6, 500].map((rate) => autoRewind(rate, DEADLINES.cloud))).to.deep.equal([400, 57_600, 100_000]);
  });
});
