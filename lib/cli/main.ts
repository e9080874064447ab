// --help waits for every static import here, so what only a command or a mistake needs is loaded on use.
// The build bundles those imports with this file, so they must share no state with the rest, and throw no class of ours.
import { SCENARIOS } from "../config/scenario.js";
import { isSuiteFile } from "../config/suites.js";
import { parseCommandLine, suitesNamedIn } from "./program.js";
import { respell } from "./spelling.js";

const argv = process.argv.slice(2);
// A suite file may bring flags of its own, so it is loaded first.
const suites = argv.some(isSuiteFile) ? suitesNamedIn(argv) : [];
if (suites.some(isSuiteFile)) {
  const [{ ownScenariosIn }] = await Promise.all([import("../suite/load.js"), import("./invoke.js")]);
  SCENARIOS.push(...(await ownScenariosIn(suites)).filter((one) => !SCENARIOS.includes(one)));
}

const parsed = parseCommandLine(argv);
if (parsed) {
  const { invoke } = await import("./invoke.js");
  if ("spec" in parsed) await invoke(parsed.spec.load, parsed.args, parsed.flags, parsed.spec.flags.includes("suite"));
  else {
    const { explainMisuse } = await import("./misuse.js");
    await invoke(
      () => Promise.reject(explainMisuse(parsed)),
      [],
      respell(argv).includes("--json") ? { json: ["true"] } : {},
    );
  }
}
