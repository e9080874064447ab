// A process that loads a suite file without running it, and tells its parent which drills it holds.
import Mocha from "mocha";
import { messageOf } from "../support/errors.js";
import type { ProbeReport } from "./inspect.js";
import { loadOwnSuite } from "./load.js";
import { suiteOfTest } from "./mocha.js";

const [file = ""] = process.argv.slice(2);
const mocha = new Mocha();
mocha.suite.emit("pre-require", globalThis, file, mocha);

const report: ProbeReport = { suites: [] };
try {
  await loadOwnSuite(file);
  mocha.suite.eachTest((test) => {
    const suite = test.isPending() ? undefined : suiteOfTest(test);
    if (suite !== undefined) report.suites.push(suite);
  });
} catch (error) {
  report.problem = messageOf(error);
}
process.send?.(report, () => process.exit(0));
