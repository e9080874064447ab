// One first install in a process of its own, by the route that the argument names. Prints the real prefix.
import { realpathSync } from "node:fs";
import { onInterrupt } from "../../dist/lib/engine/outcome.js";
import { condaRoute, releaseRoute } from "../../dist/lib/lab/install/routes.js";

const stop = new globalThis.AbortController();
onInterrupt((reason) => stop.abort(reason));
const route = process.argv[2] === "conda" ? condaRoute() : releaseRoute();
try {
  console.log(realpathSync(await route.install({ signal: stop.signal })));
} catch (error) {
  console.error(`${error.message}\n${error.remedy}`);
  process.exitCode = error.exitCode ?? 2;
}
