import { existsSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { expect } from "chai";
import { OutcomeUnknownError, SshError } from "../../../lib/access/ssh.js";
import { DeadlineError, ExplainedError } from "../../../lib/support/errors.js";
import { until } from "../../support/loopback.js";
import { rejection } from "../../support/rejection.js";
import { startSshd } from "../../support/sshd.js";
import { PATIENT, SshRig } from "./ssh-rig.js";

describe("Ssh against OpenSSH", () => {
  const rig = new SshRig();
  const appears = (name: string): Promise<void> => until(name, () => existsSync(rig.at("master", name)));
  const NOWHERE = { name: "master-1", address: "127.0.0.1", port: 1 };

  describe("run", () => {
    for (const [route, env, bastionConnections] of [
      ["through the bastion", {}, 1],
      ["directly", { KUBE_SSH_BASTION: "" }, 0],
    ] as const) {
      it(`returns output and exit codes over one connection, ${route}`, async () => {
        const ssh = await rig.connect(env);
        const result = await ssh.run(rig.host, "cat; echo err >&2; exit 3", { ...PATIENT, stdin: "héllo" });
        expect(result).to.eql({ code: 3, stdout: "héllo", stderr: "err\n" });
        expect(await ssh.with({ retryForMs: 0 }).run(rig.host, "cat", PATIENT)).to.include({ code: 0, stdout: "" });
        expect([rig.toBastion.accepted, rig.toMaster.accepted]).to.eql([bastionConnections, 1]);
      });
    }

    it("reports death by a signal as a shell does", async () => {
      expect(await (await rig.connect()).run(rig.host, "kill -TERM $$", PATIENT)).to.include({ code: 143 });
    });

    it("queues commands beyond sshd's ten sessions", async () => {
      const ssh = await rig.connect({}, { retryForMs: 0 });
      const numbers = Array.from({ length: 60 }, (_, index) => `${index}\n`);
      const results = await Promise.all(numbers.map((n) => ssh.run(rig.host, `sleep 0.05; echo ${n}`, PATIENT)));
      expect(results.map(({ stdout }) => stdout)).to.eql(numbers);
      expect(rig.toMaster.accepted).to.equal(1);
    });

    it("is not starved of sessions by commands that timed out", async () => {
      const ssh = await rig.connect({}, { retryForMs: 0 });
      const hung = Array.from({ length: 10 }, () => ssh.run(rig.host, "sleep 600", { timeoutMs: 300 }));
      const [error] = await Promise.all(hung.map((call) => rejection(call, DeadlineError)));
      expect(error?.message).to.contain("`sleep 600` on master-0");
      expect(await ssh.run(rig.host, "true", PATIENT)).to.include({ code: 0 });
    });

    it("cancels one caller with its reason and leaves the others alone", async () => {
      const [ssh, cancel, reason] = [await rig.connect(), new AbortController(), new RangeError("interrupted")];
      const other = ssh.run(rig.host, "until [ -e go ]; do sleep 0.02; done; echo done", PATIENT);
      const cancelled = ssh.with({ signal: cancel.signal }).run(rig.host, "touch cancel-me; sleep 600", PATIENT);
      await appears("cancel-me");
      cancel.abort(reason);
      expect(await rejection(cancelled, RangeError)).to.equal(reason);
      writeFileSync(rig.at("master", "go"), "");
      expect(await other).to.include({ stdout: "done\n" });
    });

    it("ends its calls and connections on close", async () => {
      const ssh = await rig.connect();
      const running = ssh.run(rig.host, "touch close-me; sleep 600", { ...PATIENT, repeatable: true });
      await appears("close-me");
      ssh.close();
      expect((await rejection(running, ExplainedError)).message).to.contain("closed");
      await until("the connections to end", () => rig.toBastion.isIdle && rig.toMaster.isIdle);
    });
  });

  describe("when a connection is lost", () => {
    for (const hop of ["toBastion", "toMaster"] as const) {
      it(`does not run a command twice (${hop})`, async () => {
        const ssh = await rig.connect();
        const running = ssh.run(rig.host, `echo ran >>once-${hop}; sleep 600`, PATIENT);
        await appears(`once-${hop}`);
        rig[hop].dropAll();
        expect((await rejection(running, OutcomeUnknownError)).message).to.contain("master-0");
        expect(await ssh.run(rig.host, `cat once-${hop}`, PATIENT)).to.include({ stdout: "ran\n" });
      });

      it(`notices silence and repeats a repeatable command (${hop})`, async () => {
        const ssh = await rig.connect({}, { connectTimeoutMs: 500 });
        const command = `if [ -e twice-${hop} ]; then echo second; else echo first; touch twice-${hop}; sleep 600; fi`;
        const running = ssh.with({ connectTimeoutMs: 60_000 }).run(rig.host, command, { ...PATIENT, repeatable: true });
        await appears(`twice-${hop}`);
        rig[hop].silenceAll();
        expect(await running).to.include({ code: 0, stdout: "second\n" });
      });
    }

    it("finds out before it sends a command that cannot be repeated", async () => {
      const ssh = await rig.connect({}, { retryForMs: 0 });
      await ssh.run(rig.host, "true", PATIENT);
      rig.toBastion.dropAll();
      expect(await ssh.with({ retryForMs: 60_000 }).run(rig.host, "echo sent", PATIENT)).to.include({ code: 0 });
    });

    it("waits for a bastion that has worked before to come back", async () => {
      const ssh = await rig.connect();
      await ssh.run(rig.host, "true", PATIENT);
      rig.toBastion.mode = "hang-up";
      rig.toBastion.dropAll();
      const running = ssh.run(rig.host, "echo back", PATIENT);
      await until("three attempts", () => rig.toBastion.accepted > 3);
      rig.toBastion.mode = "relay";
      expect(await running).to.include({ stdout: "back\n" });
    });
  });

  describe("when it cannot connect", () => {
    it("gives up at once on a bastion that accepts and closes", async () => {
      rig.toBastion.mode = "hang-up";
      const error = await rejection((await rig.connect()).run(rig.host, "true", PATIENT), SshError);
      expect(error).to.include({ hop: "bastion", problem: "unreachable" });
      expect(error.message).to.match(/KUBE_SSH_BASTION.*accepted the connection and closed it/);
      expect(rig.toBastion.accepted).to.equal(1);
    });

    it("names a bastion that never speaks", async () => {
      rig.toBastion.mode = "silent";
      const ssh = await rig.connect({}, { connectTimeoutMs: 200, retryForMs: 0 });
      const error = await rejection(ssh.run(rig.host, "true", PATIENT), SshError);
      expect(error).to.include({ hop: "bastion", problem: "unreachable" });
      expect(error.message).to.contain("no login within 0.2s");
    });

    it("names a bastion that forbids forwarding, and does not take the host for dead", async () => {
      const strict = await startSshd(rig.at("strict"), rig.at("authorized_keys"), "AllowTcpForwarding no");
      try {
        rig.toBastion.targetPort = strict.port;
        const error = await rejection((await rig.connect()).answers(rig.host, 60_000), SshError);
        expect(error.hop).to.equal("bastion");
        expect(error.remedy).to.contain("AllowTcpForwarding");
      } finally {
        await strict.stop();
      }
    });

    it("names a host that refuses, after one attempt if so told", async () => {
      const ssh = await rig.connect({}, { retryForMs: 0 });
      const error = await rejection(ssh.run(NOWHERE, "true", PATIENT), SshError);
      expect(error).to.include({ hop: "host", problem: "unreachable" });
      expect(error.message).to.match(/master-1 \(127.0.0.1:1\).*refused/);
    });

    it("never retries a refused login, on either hop", async () => {
      const atBastion = await rig.connect({ KUBE_SSH_USER: "alice" });
      const first = await rejection(atBastion.run(rig.host, "true", PATIENT), SshError);
      expect(first).to.include({ hop: "bastion", problem: "login" });
      expect(first.message).to.contain("alice (KUBE_SSH_USER)").and.contain("KUBE_SSH_KEY_PATH");

      const env = { KUBE_SSH_USER: "alice", KUBE_SSH_BASTION: `core@127.0.0.1:${rig.toBastion.port}` };
      const second = await rejection((await rig.connect(env)).run(rig.host, "true", PATIENT), SshError);
      expect(second).to.include({ hop: "host", problem: "login" });
      expect([rig.toBastion.accepted, rig.toMaster.accepted]).to.eql([2, 1]);
    });
  });

  describe("answers", () => {
    it("logs in afresh, and a dead host costs the others nothing", async () => {
      const ssh = await rig.connect();
      const other = { name: "master-2", address: "127.0.0.1", port: rig.master.port };
      await ssh.run(rig.host, "true", PATIENT);
      const running = ssh.run(other, "until [ -e probed ]; do sleep 0.02; done", PATIENT);
      expect(await ssh.answers(rig.host, 60_000)).to.equal(true);
      rig.toMaster.mode = "silent";
      expect(await ssh.answers(rig.host, 200)).to.equal(false);
      expect(await ssh.answers(NOWHERE, 60_000)).to.equal(false);
      writeFileSync(rig.at("master", "probed"), "");
      expect(await running).to.include({ code: 0 });
      expect(rig.toBastion.accepted).to.equal(1);
    });

    it("is false for another machine at the same address, and true for a host that refuses the login", async () => {
      const ssh = await rig.connect({ KUBE_SSH_USER: "alice", KUBE_SSH_BASTION: "" });
      expect(await ssh.answers(rig.host, 60_000)).to.equal(true);
      rig.toMaster.targetPort = rig.bastion.port;
      expect(await ssh.answers(rig.host, 60_000)).to.equal(false);
    });

    it("does not take a bastion that fell silent for a dead host", async () => {
      const ssh = await rig.connect({}, { connectTimeoutMs: 1000 });
      await ssh.with({ connectTimeoutMs: 60_000 }).run(rig.host, "true", PATIENT);
      rig.toBastion.mode = "silent";
      rig.toBastion.silenceAll();
      const error = await rejection(ssh.with({ retryForMs: 0 }).answers(rig.host, 100), SshError);
      expect(error).to.include({ hop: "bastion", problem: "unreachable" });
    });
  });

  describe("download", () => {
    it("streams more than a channel's window, and keeps stderr apart", async () => {
      const command = "head -c 6000000 /dev/zero; echo warned >&2; exit 2";
      const result = await (await rig.connect()).download(rig.host, command, rig.at("new", "big"), PATIENT);
      expect(result).to.eql({ code: 2, stderr: "warned\n" });
      expect(statSync(rig.at("new", "big")).size).to.equal(6_000_000);
    });

    it("starts the file afresh after a cut", async () => {
      const command = "if [ -e cut ]; then echo whole; else touch cut; echo a longer first part; sleep 600; fi";
      const running = (await rig.connect()).download(rig.host, command, rig.at("log"), PATIENT);
      await until("the first part", () => existsSync(rig.at("log")) && statSync(rig.at("log")).size > 0);
      rig.toBastion.dropAll();
      await running;
      expect(readFileSync(rig.at("log"), "utf8")).to.equal("whole\n");
    });

    it("names a file that it cannot write", async () => {
      const call = (await rig.connect()).download(rig.host, "echo text", rig.at("master"), PATIENT);
      expect((await rejection(call, ExplainedError)).message).to.contain(`cannot write ${rig.at("master")}`);
    });
  });
});
