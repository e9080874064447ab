import { expect } from "chai";
import { mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { readJson, unpack } from "../../contract/released.js";
import { writeKubeconfig } from "../../support/api-server.js";
import { BIN, newFolder, quorumDrill, start } from "../../support/cli.js";
import { listen } from "../../support/loopback.js";

describe("the recover command", () => {
  /** An API that has only a lock, and answers nothing else. */
  const api = createServer(({ url }, response) => {
    if (url.endsWith("/leases/quorum-drill")) response.end('{"metadata":{},"spec":{"holderIdentity":"a1b2c3"}}');
  });
  let both: ReturnType<typeof start>[] = [];
  let server: string;
  let KUBECONFIG: string;
  before(async () => {
    server = `http://127.0.0.1:${await listen(api)}`;
    KUBECONFIG = writeKubeconfig(join(newFolder(), "kubeconfig"), { server }, {});
  });
  after(() => {
    for (const { child } of both) child.kill("SIGKILL");
    api.close().closeAllConnections();
  });

  it("refuses one of two that start together, and the other names what is left when it is interrupted", async () => {
    const folder = newFolder();
    const journal = readJson(unpack("runs"), "crashed-csr-race/runs/1/journal.json");
    Object.assign(journal.facts, { server, kubeconfigCluster: "test" });
    writeFileSync(join(folder, "journal.json"), JSON.stringify(journal));
    const command = [process.execPath, BIN, "recover", folder, "--confirm", journal.facts.name];
    both = [start(command, { KUBECONFIG }), start(command, { KUBECONFIG })];

    const refused = await Promise.race(both.map(({ ended }) => ended));
    const other = both.find(({ child }) => child.exitCode === null)!;
    await other.when("it has begun", () => other.output.all.includes("Target"));
    other.child.kill("SIGHUP");
    expect([refused.code, (await other.ended).code]).to.deep.equal([2, 129]);
    expect(refused.stderr).to.include(
      `another recover of run ${journal.runId} is running, as process ${other.child.pid}`,
    );
    expect(other.output.stderr).to.include("left of the drill: lock, renewal-csr");
    expect(readdirSync(folder)).to.deep.equal(["journal.json"]);
  });

  it("with no journal does not say that all is well while a result or the lock says otherwise", async () => {
    const [stranded, locked] = [newFolder(), newFolder()];
    const run = { recover: "quorum-drill recover x", clusterState: "API down" };
    writeFileSync(join(stranded, "result.json"), JSON.stringify({ runs: [run] }));
    mkdirSync(join(locked, "runs"));
    const ends = await Promise.all([
      quorumDrill(["recover", stranded]),
      quorumDrill(["recover", locked], { KUBECONFIG }),
    ]);
    expect(ends.map(({ code }) => code)).to.deep.equal([3, 3]);
    expect(ends[0].stderr).to.include("needs recovery: API down");
    expect(ends[1].stderr).to.include("run a1b2c3");
  });
});
