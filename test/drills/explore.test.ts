import { expect } from "chai";
import { exampleFlags, explore, oneStep, withBugs } from "../support/explore.js";

describe("explore", () => {
  it("fails the one plan that reaches a bug, after a repeat, and passes the others", async () => {
    const flags = [...exampleFlags({ workload: oneStep() }), ...withBugs("crash-unsafe"), "--perturb", "crash"];
    const { result, findings } = await explore(1, [...flags, "--settle", "1s"]);
    expect(findings.map(({ cause, story }) => `${cause}: ${story}`)).to.eql([
      "crash-unsafe: killed after it created Secret shop/db-ssl; after its restart it never created Secret shop/db-ssl-internal, which every undisturbed run has",
    ]);
    const runsOf = (verdict: string) =>
      result.runs.flatMap((run) => (run.verdict === verdict ? run.measured!.runs : []));
    expect([runsOf("fail"), runsOf("pass")]).to.eql([[2], [1, 1, 1, 1, 1]]);
  });
});
