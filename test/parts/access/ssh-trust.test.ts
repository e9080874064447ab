import { execFileSync } from "node:child_process";
import { generateKeyPairSync, type KeyObject } from "node:crypto";
import { appendFileSync, readFileSync, writeFileSync } from "node:fs";
import { expect } from "chai";
import { parsePrivateKey } from "../../../lib/access/ssh-key.js";
import { SshError } from "../../../lib/access/ssh.js";
import { RefusedError } from "../../../lib/support/errors.js";
import { startDaemon } from "../../support/loopback.js";
import { rejection } from "../../support/rejection.js";
import { makeSshKey, openSshTool, startSshd } from "../../support/sshd.js";
import { PATIENT, SshRig } from "./ssh-rig.js";

describe("SSH keys against OpenSSH", () => {
  const rig = new SshRig();
  const authorize = (line: string): void => appendFileSync(rig.at("authorized_keys"), `${line}\n`);
  const login = async (env: NodeJS.ProcessEnv): Promise<string> =>
    (await (await rig.connect(env)).run(rig.host, "echo in", PATIENT)).stdout;

  describe("the user's key", () => {
    const pkcs8: Record<string, () => KeyObject> = {
      ed25519: () => generateKeyPairSync("ed25519").privateKey,
      ecdsa: () => generateKeyPairSync("ec", { namedCurve: "P-384" }).privateKey,
      rsa: () => generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey,
    };
    for (const [type, generate] of Object.entries(pkcs8)) {
      it(`may be ${type} in encrypted PKCS#8 with CRLF`, async () => {
        const pem = generate().export({ type: "pkcs8", format: "pem", cipher: "aes-256-cbc", passphrase: "sesame" });
        writeFileSync(rig.at(type), pem.toString().replaceAll("\n", "\r\n"));
        const key = parsePrivateKey(pem.toString(), "sesame");
        if (typeof key === "string") expect.fail(key);
        authorize(`${key.type} ${key.getPublicSSH().toString("base64")}`);
        expect(await login({ KUBE_SSH_KEY_PATH: rig.at(type), KUBE_SSH_KEY_PASSPHRASE: "sesame\n" })).to.equal("in\n");
      });
    }

    it("may be OpenSSH's own with a passphrase, which must be the right one", async () => {
      authorize(await makeSshKey(rig.at("locked"), "-N", "sesame", "-a", "1"));
      const env = { KUBE_SSH_KEY_PATH: rig.at("locked") };
      expect(await login({ ...env, KUBE_SSH_KEY_PASSPHRASE: "sesame" })).to.equal("in\n");
      expect((await rejection(login(env), RefusedError)).message).to.contain("KUBE_SSH_KEY_PASSPHRASE is not set");
      const wrong = await rejection(login({ ...env, KUBE_SSH_KEY_PASSPHRASE: "barley" }), RefusedError);
      expect(wrong.message).to.contain("cannot be decrypted").and.not.contain("barley");
    });

    it("is named as the cause where a host takes no Ed25519 key, as in FIPS mode", async () => {
      authorize(await makeSshKey(rig.at("approved"), "-t", "ecdsa"));
      const strict = await startSshd(rig.at("fips"), rig.at("authorized_keys"), "PubkeyAcceptedAlgorithms -*ed25519*");
      const KUBE_SSH_BASTION = `127.0.0.1:${strict.port}`;
      try {
        expect((await rejection(login({ KUBE_SSH_BASTION }), SshError)).remedy).to.match(/FIPS.*Ed25519.*ECDSA/);
        expect(await login({ KUBE_SSH_BASTION, KUBE_SSH_KEY_PATH: rig.at("approved") })).to.equal("in\n");
      } finally {
        await strict.stop();
      }
    });

    it("may be in an agent, alone or after a file that is refused", async () => {
      const socket = rig.at("agent");
      const agent = await startDaemon([await openSshTool("ssh-agent"), "-D", "-a", socket], socket);
      const env = { SSH_AUTH_SOCK: socket, KUBE_SSH_KEY_PATH: "" };
      try {
        expect((await rejection(login(env), SshError)).message).to.contain("SSH_AUTH_SOCK");
        execFileSync(await openSshTool("ssh-add"), ["-q", rig.at("id")], { env });
        expect(await login(env)).to.equal("in\n");
        await makeSshKey(rig.at("stranger"));
        expect(await login({ ...env, KUBE_SSH_KEY_PATH: rig.at("stranger") })).to.equal("in\n");
      } finally {
        await agent.stop();
      }
      const error = await rejection(login(env), SshError);
      expect(error.problem).to.equal("login");
      expect(error.message).to.contain("the agent failed");
    });
  });

  describe("host keys pinned on first use", () => {
    it("hold in a later process, but not for a replacement under another name", async () => {
      const first = await rig.connect();
      await first.run(rig.host, "true", PATIENT);
      const later = await rig.connect({}, { pinnedKeys: JSON.parse(JSON.stringify(first.hostKeys())) });
      rig.toMaster.targetPort = rig.bastion.port;

      const error = await rejection(later.run(rig.host, "true", PATIENT), SshError);
      expect(error).to.include({ hop: "host", problem: "host-key" });
      expect(rig.toMaster.accepted).to.equal(2);
      expect(await later.run({ ...rig.host, name: "master-3" }, "true", PATIENT)).to.include({ code: 0 });
      const moved = { ...rig.host, port: rig.bastion.port };
      expect(await later.run(moved, "true", PATIENT)).to.include({ code: 0 });
    });

    it("cover the bastion", async () => {
      const ssh = await rig.connect();
      await ssh.run(rig.host, "true", PATIENT);
      rig.toBastion.targetPort = rig.master.port;
      rig.toBastion.dropAll();
      const error = await rejection(ssh.answers(rig.host, 60_000), SshError);
      expect(error).to.include({ hop: "bastion", problem: "host-key" });
    });
  });

  describe("KUBE_SSH_KNOWN_HOSTS", () => {
    const masterLine = (key: string): string => `[127.0.0.1]:${rig.toMaster.port} ${key}`;
    const listing = (...lines: string[]): NodeJS.ProcessEnv => {
      const bastionLine = `[127.0.0.1]:${rig.toBastion.port} ${rig.bastion.hostKeys.ed25519}`;
      writeFileSync(rig.at("known_hosts"), `${[bastionLine, ...lines].join("\n")}\n`);
      return { KUBE_SSH_KNOWN_HOSTS: rig.at("known_hosts") };
    };

    it("may be hashed, and list a key that is not the server's first choice", async () => {
      const env = listing(masterLine(rig.master.hostKeys.ecdsa));
      execFileSync(await openSshTool("ssh-keygen"), ["-H", "-f", rig.at("known_hosts")], { stdio: "ignore" });
      expect(readFileSync(rig.at("known_hosts"), "utf8")).not.to.contain("127.0.0.1");
      expect(await login(env)).to.equal("in\n");
    });

    it("refuses another key, and a revoked one", async () => {
      const other = await rejection(login(listing(masterLine(rig.bastion.hostKeys.ed25519))), SshError);
      expect(other).to.include({ hop: "host", problem: "host-key" });
      expect(other.message).to.match(/SHA256:.*KUBE_SSH_KNOWN_HOSTS.*lists another/);
      const key = rig.master.hostKeys.ed25519;
      const revoked = await rejection(login(listing(masterLine(key), `@revoked * ${key}`)), SshError);
      expect(revoked.message).to.contain("revokes");
    });

    it("refuses an unlisted host without calling it dead", async () => {
      const error = await rejection((await rig.connect(listing())).answers(rig.host, 60_000), SshError);
      expect(error.message).to.contain("is not listed in KUBE_SSH_KNOWN_HOSTS");
    });
  });
});
