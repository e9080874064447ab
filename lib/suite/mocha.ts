/// <reference types="mocha" preserve="true" />
import { Assertion } from "chai";
import type { Judgement } from "../checks/types.js";
import type { Body } from "../engine/drill.js";
import type { SuiteNeeds } from "../engine/preflight.js";
import { NoVerdictError } from "../support/errors.js";
import { DRILL } from "./declared.js";

/** Resolves to false for a suite that is not the one which this process runs. */
type Runner = <Found>(needs: SuiteNeeds<Found>, body: Body<Found>) => Promise<boolean>;

/** On the global object, so that a suite and the fixture meet even if they load two copies of this package. */
const RUNNER = Symbol.for("quorum-drill.runner");
const shared = globalThis as { [RUNNER]?: Runner };

export function provideRunner(run: Runner): void {
  shared[RUNNER] = run;
}

/** Makes a Mocha test of a runbook. Preflight, consent, the lock, the journal and putting the cluster back come with it. */
export function drill<Found>(needs: SuiteNeeds<Found>, body: Body<Found>): Mocha.AsyncFunc {
  const test = async function (this: Mocha.Context): Promise<void> {
    // Every wait has its own deadline, and a test that Mocha timed out would go on changing the cluster.
    this.timeout(0);
    const run = shared[RUNNER];
    if (!run) {
      throw new NoVerdictError(
        "the quorum-drill fixture is not loaded",
        "Use quorum-drill run, or this project's .mocharc.yml.",
      );
    }
    if (!(await run(needs, body))) this.skip();
  };
  return Object.assign(test, { [DRILL]: { needs, body } });
}

declare global {
  // eslint-disable-next-line @typescript-eslint/no-namespace -- chai's types are extended this way
  namespace Chai {
    interface Assertion {
      /** Asserts that a judgement passed. */
      hold(): Assertion;
    }
  }
}

Assertion.addMethod("hold", function (this: Chai.AssertionStatic) {
  const { verdict, checks } = this._obj as Judgement;
  const broken = checks
    .filter(({ status }) => status === verdict)
    .map(({ id, promise, saw }) => `${id}: ${promise}; saw ${saw.join("; ")}`);
  this.assert(
    verdict === "pass",
    broken.join("\n").replaceAll("#{", "# {"),
    "expected a check to fail",
    "pass",
    verdict,
  );
});
