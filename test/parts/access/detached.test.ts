import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { expect } from "chai";
import { awaitDetached, detachedState, startDetached } from "../../../lib/access/detached.js";
import { DeadlineError, NoVerdictError } from "../../../lib/support/errors.js";
import { sleep } from "../../../lib/support/wait.js";
import { until } from "../../support/loopback.js";
import { rejection } from "../../support/rejection.js";
import { PATIENT, SshRig } from "./ssh-rig.js";

describe("detached commands against OpenSSH", () => {
  const rig = new SshRig();
  const WAIT = { what: "the restore", intervalMs: 20, ...PATIENT };
  const read = (name: string): string => readFileSync(rig.at("master", name), "utf8");

  it("keeps the exit code and both streams, whatever needs quoting", async () => {
    const [ssh, folder] = [await rig.connect(), "it's a/$folder"];
    expect(await detachedState(ssh, rig.host, folder)).to.eql({ state: "absent", output: "" });
    await startDetached(ssh, rig.host, { folder, command: `echo "a 'b' \\$c"\necho é >&2; exit 7` });
    const ended = { code: 7, output: "a 'b' $c\né\n" };
    expect(await awaitDetached(ssh, rig.host, folder, WAIT)).to.eql(ended);
    expect(await detachedState(ssh, rig.host, folder)).to.eql({ state: "exited", ...ended });
  });

  it("leads a session of its own, which no signal to the login's reaches", async () => {
    const ssh = await rig.connect();
    await startDetached(ssh, rig.host, { folder: "session", command: "echo $PPID; cut -d' ' -f6 /proc/$$/stat" });
    const [runner, session] = (await awaitDetached(ssh, rig.host, "session", WAIT)).output.split("\n");
    expect(session).to.equal(runner);
  });

  it("starts once for callers at the same time and after the end", async () => {
    const [ssh, job] = [await rig.connect(), { folder: "raced", command: "echo ran >>raced.count" }];
    await Promise.all(Array.from({ length: 8 }, () => startDetached(ssh, rig.host, job)));
    await awaitDetached(ssh, rig.host, job.folder, WAIT);
    await startDetached(ssh, rig.host, job);
    await awaitDetached(ssh, rig.host, job.folder, WAIT);
    expect(read("raced.count")).to.equal("ran\n");
  });

  it("starts once wherever the connection is cut", async () => {
    const ssh = await rig.connect({ KUBE_SSH_BASTION: "" });
    await ssh.run(rig.host, "true", PATIENT);
    for (const delayMs of [0, 2, 5, 10, 20, 40]) {
      const job = { folder: `cut-${delayMs}`, command: `sleep 0.05; echo ran >>cut-${delayMs}.count` };
      const starting = startDetached(ssh, rig.host, job);
      await sleep(delayMs);
      rig.toMaster.dropAll();
      await starting;
      expect(await awaitDetached(ssh, rig.host, job.folder, WAIT)).to.include({ code: 0 });
      expect(read(`${job.folder}.count`)).to.equal("ran\n");
    }
  });

  it("reattaches after the bastion was away, and reports each piece of output once", async () => {
    const ssh = await rig.connect({}, { retryForMs: 0 });
    const command = String.raw`printf 'one \303'; until [ -e go ]; do sleep 0.02; done; printf '\251 two'`;
    await startDetached(ssh, rig.host, { folder: "away", command });
    const pieces: string[] = [];
    const waiting = awaitDetached(ssh, rig.host, "away", { ...WAIT, onOutput: (text) => pieces.push(text) });
    await until("the first output", () => pieces.length > 0);
    rig.toBastion.mode = "hang-up";
    rig.toBastion.dropAll();
    await until("three attempts", () => rig.toBastion.accepted > 3);
    writeFileSync(rig.at("master", "go"), "");
    await until("the end", () => existsSync(rig.at("master", "away", "exit")));
    rig.toBastion.mode = "relay";
    expect(await waiting).to.eql({ code: 0, output: "one é two" });
    expect(pieces).to.eql(["one ", "é two"]);
  });

  it("calls a command lost after a reboot, and does not start it again", async () => {
    const [ssh, job] = [await rig.connect(), { folder: "rebooted", command: "echo begun; sleep 600" }];
    await startDetached(ssh, rig.host, job);
    await until("output", async () => (await detachedState(ssh, rig.host, job.folder)).output !== "");
    expect(await detachedState(ssh, rig.host, job.folder)).to.include({ state: "running" });
    await rejection(awaitDetached(ssh, rig.host, job.folder, { ...WAIT, timeoutMs: 200 }), DeadlineError);

    await rig.master.reboot();
    await startDetached(ssh, rig.host, job);
    expect(await detachedState(ssh, rig.host, job.folder)).to.eql({ state: "lost", output: "begun\n" });
    const error = await rejection(awaitDetached(ssh, rig.host, job.folder, WAIT), NoVerdictError);
    expect(error.message).to.contain("no exit status");
  });

  it("does not take another process with the same PID for the command", async () => {
    const ssh = await rig.connect();
    await ssh.run(rig.host, 'mkdir reused && ln -s "1:0:$(cat /proc/sys/kernel/random/boot_id)" reused/owner', PATIENT);
    expect(await detachedState(ssh, rig.host, "reused")).to.include({ state: "lost" });
  });

  it("says so when it cannot start, or nothing was started", async () => {
    const ssh = await rig.connect();
    await ssh.run(rig.host, "mkdir -m 500 read-only", PATIENT);
    const start = startDetached(ssh, rig.host, { folder: "read-only", command: "true" });
    expect((await rejection(start, NoVerdictError)).message).to.contain("read-only on master-0: cannot write");
    const wait = awaitDetached(ssh, rig.host, "read-only", WAIT);
    expect((await rejection(wait, NoVerdictError)).message).to.contain("never started");
  });
});
