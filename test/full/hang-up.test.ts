import { expect } from "chai";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { commandLine } from "../../lib/support/shell.js";
import { BIN, newFolder, start } from "../support/cli.js";
import { until } from "../support/loopback.js";

describe("a run whose terminal is closed", () => {
  it("writes its result and exits 129", async () => {
    const folder = newFolder();
    const at = (name: string) => join(folder, name);
    writeFileSync(at("micromamba"), '#!/bin/sh\n: >"$0.started"\nexec sleep 600\n', { mode: 0o755 });
    // As a login shell does, this passes the signal on.
    const shell = `${commandLine([process.execPath, BIN, "run", "--artifacts", "out"])} & run=$!
      trap 'kill -HUP $run' HUP; wait $run; wait $run; echo $? >code.new; mv code.new code`;
    const env = { PATH: folder + delimiter + process.env.PATH, XDG_CACHE_HOME: folder, QUORUM_DRILL_PROGRAMS: "" };
    const terminal = start(
      ["script", "--quiet", "--command", shell, "/dev/null"],
      { ...env, SHELL: "/bin/bash" },
      folder,
    );
    await terminal.when("the run waits for its programs", () => existsSync(at("micromamba.started")));
    terminal.child.kill("SIGKILL");
    await until("the run to end", () => existsSync(at("code")));
    expect(readFileSync(at("code"), "utf8")).to.equal("129\n");
    expect(JSON.parse(readFileSync(at("out/result.json"), "utf8")).error.message).to.equal("interrupted by SIGHUP");
  });
});
