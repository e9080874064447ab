import { expect } from "chai";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { runUserProgram } from "../../lib/providers/user-program.js";
import { readConfig } from "../../lib/config/config.js";
import { Settings } from "../../lib/config/settings.js";
import { DeadlineError, NoVerdictError, RefusedError } from "../../lib/support/errors.js";
import { newFolder } from "../support/cli.js";
import { until } from "../support/loopback.js";
import { commandOf } from "../support/processes.js";
import { rejection } from "../support/rejection.js";

describe("the programs of --kill command", () => {
  const victim = { name: "a; touch $HOME/b", address: "10.0.0.1" };
  let folder: string;
  beforeEach(() => (folder = newFolder()));
  const run = (command: string, { timeoutMs = 60_000, signal = new AbortController().signal } = {}) =>
    runUserProgram({ env: process.env, signal }, { flag: "--kill-command", command, folder, timeoutMs }, victim);
  const planOf = (flags: object) =>
    readConfig(new Settings(Object.fromEntries(Object.entries(flags).map(([flag, one]) => [flag, [one]])), {}))
      .plans[0];

  it("get the victim as text, by a path with spaces too", async () => {
    const path = join(folder, "power off.sh");
    writeFileSync(path, '#!/bin/sh\necho "$DRILL_NODE|$DRILL_ADDRESS|${DRILL_PROVIDER_ID-unset}" >out', {
      mode: 0o755,
    });
    await run(planOf({ kill: "command", "kill-command": path }).killCommand);
    expect(readFileSync(join(folder, "out"), "utf8")).to.equal(`${victim.name}|10.0.0.1|\n`);
  });

  it("fail with their status and the end of their errors, and none of their output", async () => {
    const { message } = await rejection(run("echo token; echo no BMC >&2; exit 7"), NoVerdictError);
    expect(message).to.equal(`--kill-command for ${victim.name} exited 7: no BMC`);
  });

  it("have a deadline", () => rejection(run("sleep 600", { timeoutMs: 50 }), DeadlineError));

  it("end, with what they started, when the run is cancelled", async () => {
    const controller = new AbortController();
    const running = run("sleep 600 & echo $! >draft; mv draft pid; wait", { signal: controller.signal });
    await until("the program", () => existsSync(join(folder, "pid")));
    controller.abort(new NoVerdictError("cancelled"));
    await rejection(running, NoVerdictError);
    const pid = Number(readFileSync(join(folder, "pid"), "utf8"));
    await until("its child to end", () => commandOf(pid) === undefined);
  });

  it("are refused when they are missing, unused or not executable", () => {
    writeFileSync(join(folder, "plain"), "");
    expect(() => planOf({ kill: "command" })).to.throw(RefusedError, "needs a program");
    expect(() => planOf({ "replace-command": "true" })).to.throw(RefusedError, "is for --kill command");
    expect(() => planOf({ kill: "command", "kill-command": join(folder, "plain") })).to.throw(
      RefusedError,
      "executable",
    );
  });
});
