import { expect } from "chai";
import type { Plan } from "../../../lib/config/plan.js";
import { junitXml } from "../../../lib/report/junit.js";
import type { Result } from "../../../lib/report/result.js";
import { parseJunit, type ParsedCase } from "./parse-junit.js";
import { at, brokenRun, failedRun, passedRun, refusal, resultOf, unexposedRun } from "./samples.js";

const casesOf = (result: Result): ParsedCase[] => parseJunit(junitXml(result)).cases;
const namesOf = (result: Result): string[] => casesOf(result).map(({ name }) => name);
const failuresOf = (result: Result): ParsedCase[] => casesOf(result).filter(({ outcome }) => outcome === "failure");

describe("JUnit", () => {
  it("has a case for each check, and totals that match", () => {
    const { suite, cases } = parseJunit(junitXml(resultOf([failedRun()])));
    expect(cases.map(({ name, outcome }) => `${outcome} ${name}`)).to.deep.equal([
      "passed [quorum-restore, approver on-survivor] the drill reaches a verdict",
      "passed [quorum-restore, approver on-survivor] victims-gone",
      "failure [quorum-restore, approver on-survivor] machines-have-nodes",
      "skipped [quorum-restore, approver on-survivor] etcd-members",
      "failure [quorum-drill] every run ends as expected",
    ]);
    expect(suite).to.include({ tests: "5", failures: "2", skipped: "1", errors: "0", time: "45" });
  });

  it("puts what went wrong, the promise, the evidence and the rerun command in a failure", () => {
    const [failure] = failuresOf(resultOf([failedRun()]));
    expect(failure?.message).to.equal("master-3 has no Node; master-4 too");
    expect(failure?.text).to.include("every provisioned Machine becomes a Node");
    expect(failure?.text).to.include("current.log:412").and.include(failedRun().rerun);
  });

  it("is green for passing runs", () => {
    expect(failuresOf(resultOf([passedRun(), unexposedRun()]))).to.deep.equal([]);
  });

  it("keeps its names whatever the seed, nodes, time and outcome", () => {
    const plan: Plan = { ...failedRun().plan, seed: 99, survivor: "other", touch: ["nodes", "machines"] };
    expect(namesOf(resultOf([passedRun({ plan, startedAt: at(500) })]))).to.deep.equal(
      namesOf(resultOf([failedRun()])),
    );
  });

  it("names each variant differently", () => {
    const variants: Partial<Plan>[] = [
      {},
      { approver: "off-survivor" },
      { kill: "ec2-stop" },
      { restore: "quorum" },
      { rewind: 0 },
      { touch: [] },
      { touch: ["csrs"] },
      { replaceNames: "same" },
      { backupAgeMs: 75_000 },
      { outageMs: 75_000 },
    ];
    const names = namesOf(resultOf(variants.map((each) => passedRun({ plan: { ...passedRun().plan, ...each } }))));
    expect(new Set(names).size).to.equal(variants.length * 4 + 1);
  });

  const neverGreen: Record<string, Result> = {
    "a refusal": refusal(),
    "zero runs, even if called a pass": resultOf([]),
    "zero runs, even if the expectation is called met": resultOf([], { expected: { cause: "no-csr", met: true } }),
    "a run that broke": resultOf([brokenRun()]),
    "a run with no verdict and no error": resultOf([passedRun({ verdict: "unknown" })]),
    "a run with no checks": resultOf([passedRun({ checks: [] })]),
    "an interruption after a pass": resultOf([passedRun()], { error: { kind: "interrupted", message: "SIGTERM" } }),
    "a pass when a failure was expected": resultOf([passedRun()], { expected: { cause: "no-csr", met: false } }),
  };
  for (const [name, result] of Object.entries(neverGreen)) {
    it(`fails for ${name}`, () => expect(failuresOf(result)).to.not.be.empty);
  }

  it("has a failure that Prow cannot take for a flake when repeats disagree", () => {
    const result = resultOf([failedRun(), passedRun()]);
    const passed = casesOf(result).flatMap(({ name, outcome }) => (outcome === "passed" ? [name] : []));
    expect(failuresOf(result).filter(({ name }) => !passed.includes(name))).to.have.length(1);
  });

  it("does not fail when the expected cause was met", () => {
    const result = resultOf([failedRun()], { exitCode: 0, expected: { cause: "stale-cache", met: true } });
    expect(failuresOf(result)).to.deep.equal([]);
    expect(casesOf(result)[2]?.message).to.match(/^failed as expected/);
  });
});
