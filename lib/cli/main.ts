// --help waits for every static import here, so what only a command or a mistake needs is loaded on use.
// The build bundles those imports with this file, so they must share no state with the rest, and throw no class of ours.
import { parseCommandLine } from "./program.js";
import { respell } from "./spelling.js";

const argv = process.argv.slice(2);
const parsed = parseCommandLine(argv);
if (parsed) {
  const { invoke } = await import("./invoke.js");
  if ("spec" in parsed) await invoke(parsed.spec.load, parsed.args, parsed.flags);
  else {
    const { explainMisuse } = await import("./misuse.js");
    await invoke(
      () => Promise.reject(explainMisuse(parsed)),
      [],
      respell(argv).includes("--json") ? { json: ["true"] } : {},
    );
  }
}
