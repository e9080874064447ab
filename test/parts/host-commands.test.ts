import { expect } from "chai";
import { mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { detachedState, startDetached } from "../../lib/access/detached.js";
import { hasQuorum } from "../../lib/engine/etcd.js";
import { gatherAuditLog, watchesBy } from "../../lib/engine/host-evidence.js";
import { listensOn } from "../../lib/scenarios/etcd-member-loss/steps.js";
import { reachableFrom } from "../../lib/scenarios/isolated-master/pod-network.js";
import { servicesAreStopped } from "../../lib/cluster/services.js";
import { DEADLINES } from "../../lib/config/deadlines.js";
import { NoVerdictError } from "../../lib/support/errors.js";
import { newFolder } from "../support/cli.js";
import { freePort, listen } from "../support/loopback.js";
import { rejection } from "../support/rejection.js";
import { SshRig } from "./access/ssh-rig.js";

const BROKEN = "echo broken >&2; exit 1";

describe("a question to a host on which a tool fails", () => {
  const rig = new SshRig();
  const server = createServer((socket) => socket.destroy());
  let port: number;
  before(async () => (port = await listen(server)));
  after(() => server.close());

  /** Access to the test's sshd, where these scripts stand for the tools of the same names. */
  async function withTools(tools: Record<string, string>) {
    const ssh = await rig.connect();
    const folder = mkdtempSync(rig.at("master", "tools-"));
    for (const [name, script] of Object.entries({ sudo: 'shift; exec "$@"', ...tools })) {
      writeFileSync(join(folder, name), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
    }
    const line = (command: string) => `PATH=${folder}:$PATH; ${command}`;
    return {
      deadlines: DEADLINES.lab,
      ssh: {
        run: (host, command, options) => ssh.run(host, line(command), options),
        download: (host, command, ...rest) => ssh.download(host, line(command), ...rest),
      },
    };
  }

  it("does not find a port closed", async () => {
    const access = await withTools({});
    expect([await listensOn(access, rig.host, [port]), await listensOn(access, rig.host, [await freePort()])]).to.eql([
      true,
      false,
    ]);
    await rejection(listensOn(await withTools({ cat: BROKEN }), rig.host, [port]), NoVerdictError);
  });

  it("does not find a peer out of reach", async () => {
    const pod = { host: rig.host, uid: "uid", name: "agent" };
    const peers = [port, await freePort()].map((one) => ({ address: "127.0.0.1", port: one }));
    const tools = { crictl: "echo 1", readlink: 'echo "$1"', nsenter: 'shift 3; exec "$@"' };
    expect(await reachableFrom(await withTools(tools), pod, peers)).to.eql([peers[0]]);
    await rejection(reachableFrom(await withTools({ ...tools, nsenter: BROKEN }), pod, peers), NoVerdictError);
  });

  it("does not find services running, or stopped", async () => {
    const tools = { systemctl: "echo inactive; exit 3", crictl: "" };
    expect(await servicesAreStopped(await withTools(tools), rig.host)).to.equal(true);
    for (const tool of Object.keys(tools)) {
      await rejection(servicesAreStopped(await withTools({ ...tools, [tool]: BROKEN }), rig.host), NoVerdictError);
    }
  });

  it("does not find quorum lost", async () => {
    const timedOut = '[ "$1" = ps ] && echo 0123456789ab || { echo "Error: context deadline exceeded" >&2; exit 1; }';
    expect(await hasQuorum(await withTools({ crictl: timedOut }), rig.host)).to.equal(false);
    await rejection(hasQuorum(await withTools({ crictl: BROKEN }), rig.host), NoVerdictError);
  });

  it("does not find an audit log empty", async () => {
    const access = await withTools({});
    const [empty, missing] = ["audit.log", "missing.log"].map((name) => ({
      ...rig.host,
      auditLog: rig.at("master", name),
    }));
    writeFileSync(empty.auditLog, "{}\n");
    const gatherer = { root: newFolder(), attempt: (_, work) => work() };
    expect(await watchesBy(access, empty, "someone")).to.eql([]);
    await gatherAuditLog(access, empty, gatherer);
    await rejection(watchesBy(access, missing, "someone"), NoVerdictError);
    expect((await rejection(gatherAuditLog(access, missing, gatherer), Error)).message).to.include("missing.log");
  });

  it("gathers from an audit log only the users and the time that were asked for", async () => {
    const line = (username: string, second: number) =>
      `${JSON.stringify({ requestURI: "/", verb: "list", user: { username }, requestReceivedTimestamp: `2026-01-01T00:00:${second}.000000Z` })}\n`;
    const host = { ...rig.host, auditLog: rig.at("master", "several.log") };
    writeFileSync(host.auditLog, line("first", 10) + line("first", 30) + line("other", 30) + line("second", 40));
    const gatherer = { root: newFolder(), attempt: (_, work) => work() };
    const wanted = { users: ["first", "second"], notBefore: "2026-01-01T00:00:20.000Z" };
    await gatherAuditLog(await withTools({}), host, gatherer, wanted);
    const file = join(gatherer.root, `audit_logs/kube-apiserver/${host.name}-audit.log.gz`);
    expect(gunzipSync(readFileSync(file)).toString()).to.equal(line("first", 30) + line("second", 40));
  });

  it("does not find a running command absent", async () => {
    await startDetached((await withTools({})).ssh, rig.host, { folder: "job", command: "sleep 600" });
    await rejection(detachedState((await withTools({ readlink: BROKEN })).ssh, rig.host, "job"), NoVerdictError);
  });
});
