// What the harness's API client would cost each program inside a lab, beside the lab's own.
import { build } from "esbuild";
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { packagePath } from "../lib/support/package-root.js";
import { startApiServer } from "../test/support/api-server.js";

const ROUNDS = 9;
const REQUESTS = 200;
const CLIENTS = {
  "the lab's": `import { Api } from "./lib/lab/shared/api.ts";
    const api = new Api({ host: "127.0.0.1", port, ca, token });`,
  "the harness's": `import { Kube } from "./lib/access/kube.ts";
    const authenticate = async () => ({ tls: { ca }, authorization: "Bearer " + token, renewAt: Infinity });
    const api = new Kube({ server: "https://127.0.0.1:" + port, authenticate }, { requestTimeoutMs: 5000, retryForMs: 0 });`,
};

const folder = mkdtempSync(join(tmpdir(), "quorum-drill-bench-"));
const server = await startApiServer(folder);
try {
  const input = JSON.stringify({ port: server.port, ca: server.serving.cert, token: server.adminToken });
  for (const [name, setup] of Object.entries(CLIENTS)) {
    const outfile = join(folder, "client.cjs");
    const contents = `const { port, ca, token } = JSON.parse(require("node:fs").readFileSync(0, "utf8"));
      ${setup}
      (async () => {
        for (let count = 0; count < ${REQUESTS}; count++) await api.get("/api/v1/namespaces/default");
        const { user, system } = process.cpuUsage();
        console.log((user + system) / 1000);
        process.exit(0);
      })();`;
    await build({ stdin: { contents, resolveDir: packagePath() }, bundle: true, platform: "node", outfile });
    const times = Array.from({ length: ROUNDS }, () => Number(execFileSync(process.execPath, [outfile], { input })));
    const median = times.sort((a, b) => a - b)[ROUNDS >> 1] ?? NaN;
    console.log(`${name}: ${Math.round(median)} ms of CPU to start and make ${REQUESTS} requests`);
  }
} finally {
  await server.stop();
  rmSync(folder, { recursive: true, force: true });
}
