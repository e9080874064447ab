import { expect } from "chai";
import { checkVariables, variables } from "../../../lib/cli/variables.js";
import { RefusedError } from "../../../lib/support/errors.js";
import { packagePath } from "../../../lib/support/package-root.js";
import { quorumDrill, start } from "../../support/cli.js";

const SECRET = "hunter2";

function answerTo(env: NodeJS.ProcessEnv): string {
  let warnings = "";
  try {
    checkVariables(env, { write: (text: string) => (warnings += text) } as unknown as NodeJS.WriteStream);
  } catch (error) {
    if (error instanceof RefusedError) return `refused: ${error.message} ${error.remedy}`;
    throw error;
  }
  return warnings;
}

describe("a QUORUM_DRILL_ variable", () => {
  for (const [typed, meant] of [
    ["QUORUM_DRILL_LAB_BUGS", "LAB_BUG"],
    ["QUORUM_DRILL_BUG", "LAB_BUG"],
    ["QUORUM_DRILL_SEDE", "SEED"],
    ["QUORUM_DRILL_DRYRUN", "DRY_RUN"],
    ["QUORUM_DRILL_ETCD_MIROR", "ETCD_MIRROR"],
    ["quorum_drill_kill", "KILL"],
    ["QUORUM_DRIL_KILL", "KILL"],
  ] as const) {
    it(`is refused as ${typed}`, () => {
      expect(answerTo({ [typed]: SECRET }))
        .to.match(new RegExp(`^refused: ${typed} .* Did you mean QUORUM_DRILL_${meant}\\?`))
        .and.not.include(SECRET);
    });
  }

  it("gets a warning when it is near nothing, as those that Kubernetes makes for a Service are", () => {
    const answer = answerTo({ QUORUM_DRILL_PORT: SECRET, QUORUM_DRILL_SERVICE_HOST: SECRET });
    expect(answer)
      .to.match(/^WARN QUORUM_DRILL_PORT .*\nWARN QUORUM_DRILL_SERVICE_HOST /)
      .and.not.include(SECRET);
  });

  it("passes in silence when it is known, empty or another program's", () => {
    const known = Object.fromEntries([...variables(), "QUORUM_DRILL_ASSIGNMENT"].map((name) => [name, "x"]));
    expect(answerTo({ ...known, QUORUM_DRILL_LAB_BUGS: " ", SEED: "1", CARGO_TARGET: "x" })).to.equal("");
  });

  // The bad seed is refused next, so that no lab boots should the check be missing.
  const env = { QUORUM_DRILL_LAB_BUGS: SECRET, QUORUM_DRILL_SEED: "bad" };
  for (const [program, run] of Object.entries({
    "the command line": () => quorumDrill(["run", "--json"], env),
    "plain mocha": () => start([process.execPath, "node_modules/mocha/bin/mocha.js"], env, packagePath()).ended,
  })) {
    it(`stops ${program} when it is mistyped`, async () => {
      const { code, all } = await run();
      expect(all).to.include("Did you mean QUORUM_DRILL_LAB_BUG?").and.not.include(SECRET);
      expect(code).to.equal(2);
    });
  }
});
