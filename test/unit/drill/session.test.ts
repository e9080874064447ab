import { expect } from "chai";
import { once } from "node:events";
import { readdirSync } from "node:fs";
import { readConfigs } from "../../../lib/config/config.js";
import { Interrupted } from "../../../lib/engine/outcome.js";
import { Recorder } from "../../../lib/engine/recorder.js";
import { assign } from "../../../lib/engine/run-folder.js";
import { Session } from "../../../lib/engine/session.js";
import { NoVerdictError, randomFaults, RefusedError } from "../../../lib/index.js";
import { suiteFolder } from "../../support/loopback.js";
import { rejection } from "../../support/rejection.js";
import { settingsOf } from "../config/settings.js";

describe("a session", () => {
  const at = suiteFolder();

  function newSession(changes = {}) {
    const [config] = readConfigs(settingsOf(), ["random-faults"]);
    const assignment = assign({ ...config, ...changes }, config.plans[0], at());
    return new Session(assignment, new Recorder(() => undefined), () => ({ intervals: [], revisions: [] }));
  }
  const runWithoutCluster = (session: Session) =>
    session.run(
      { KUBECONFIG: at("missing") },
      () => undefined,
      randomFaults,
      () => expect.fail("the body ran"),
    );

  it("in which no drill ran is no pass", async () => {
    expect(await newSession().result()).to.nested.include({ verdict: "unknown", "error.message": "no drill ran" });
  });

  it("that preflight refuses runs no body, writes no journal, and asks for no recovery", async () => {
    const session = newSession();
    await rejection(runWithoutCluster(session), RefusedError);
    const { error, recover } = await session.result();
    expect([error.kind, error.step, recover]).to.eql(["refused", "check that the cluster is healthy", undefined]);
    expect(readdirSync(session.assignment.folder)).to.eql([]);
  });

  it("runs one drill only", async () => {
    const session = newSession();
    await rejection(runWithoutCluster(session), RefusedError);
    expect((await rejection(runWithoutCluster(session), NoVerdictError)).message).to.include("runs one drill");
  });

  it("keeps the first reason for its end, and the later errors as warnings", async () => {
    const session = newSession();
    session.abort(new Interrupted("SIGTERM"));
    session.abort(new Interrupted("SIGINT"));
    session.fail(session.signal.reason);
    session.fail(new NoVerdictError("an undo failed"));
    const { error, warnings } = await session.result();
    expect([error.kind, warnings]).to.eql(["interrupted", ["afterwards: an undo failed"]]);
  });

  it("cancels its waits when --timeout runs out", async () => {
    const session = newSession({ timeoutMs: 1 });
    await once(session.signal, "abort");
    expect((await session.result()).error.message).to.match(/--timeout .* ran out/);
  });
});
