import { generateKeyPairSync } from "node:crypto";
import { mkdirSync, writeFileSync } from "node:fs";
import { inspect } from "node:util";
import { expect } from "chai";
import { parsePrivateKey } from "../../../lib/access/ssh-key.js";
import { loadSshSettings, parseBastion } from "../../../lib/access/ssh-settings.js";
import { RefusedError } from "../../../lib/support/errors.js";
import { suiteFolder } from "../../support/loopback.js";
import { rejection } from "../../support/rejection.js";

const { privateKey, publicKey } = generateKeyPairSync("ed25519");
const PEM = privateKey.export({ type: "pkcs8", format: "pem" }).toString();
const encrypted = (passphrase: string): string =>
  privateKey.export({ type: "pkcs8", format: "pem", cipher: "aes-128-cbc", passphrase }).toString();

describe("parseBastion", () => {
  const good: [string, string, string, number][] = [
    ["bastion.example.com", "core", "bastion.example.com", 22],
    ["10.0.0.1:2222", "core", "10.0.0.1", 2222],
    ["ec2-user@bastion:22", "ec2-user", "bastion", 22],
    ["me@corp@bastion", "me@corp", "bastion", 22],
    ["me@[fd00::1]:2222", "me", "fd00::1", 2222],
    ["[fd00::1]", "core", "fd00::1", 22],
    ["fd00::1", "core", "fd00::1", 22],
  ];
  for (const [value, user, host, port] of good) {
    it(`reads ${value}`, () => expect(parseBastion(value, "core")).to.eql({ user, host, port }));
  }

  for (const value of [
    ":22",
    "me@",
    "@b",
    "b:",
    "b:0",
    "b:65536",
    "b:ssh",
    "a b",
    "[b]:22",
    "[]",
    "ssh://b",
    "<none>",
  ]) {
    it(`refuses ${value}`, () => {
      expect(() => parseBastion(value, "core")).to.throw(RefusedError, `KUBE_SSH_BASTION="${value}"`);
    });
  }

  it("does not repeat a password", () => {
    expect(() => parseBastion("me:hunter2@b", "core")).to.throw(RefusedError, /^(?!.*hunter2)/);
  });
});

describe("parsePrivateKey", () => {
  const forms = { plain: PEM, "one line": PEM.replaceAll("\n", "\\n"), "a BOM and blanks": `\uFEFF \n${PEM.trim()}` };
  for (const [form, text] of Object.entries(forms)) {
    it(`reads a key with the right public half: ${form}`, () => {
      const key = parsePrivateKey(text);
      if (typeof key === "string") expect.fail(key);
      expect(key.getPublicSSH().subarray(-32).toString("base64url")).to.equal(publicKey.export({ format: "jwk" }).x);
    });
  }

  it("says what is wrong", () => {
    expect(parsePrivateKey(publicKey.export({ type: "spki", format: "pem" }).toString())).to.equal("public");
    expect(parsePrivateKey(encrypted("sesame"))).to.equal("needs-passphrase");
    expect(parsePrivateKey(encrypted("sesame"), "barley")).to.equal("wrong-passphrase");
    expect(parsePrivateKey(PEM.slice(0, 60))).to.equal("unreadable");
    expect(parsePrivateKey("")).to.equal("unreadable");
  });
});

describe("loadSshSettings", () => {
  const at = suiteFolder();
  const load = (env: NodeJS.ProcessEnv, provider?: string): ReturnType<typeof loadSshSettings> =>
    loadSshSettings({ HOME: at(), USER: "me", ...env }, { provider });

  before(() => {
    mkdirSync(at(".ssh"));
    for (const name of ["id_rsa", "kube_aws_rsa", "google_compute_engine", "other"]) {
      writeFileSync(at(".ssh", name), PEM);
    }
    writeFileSync(at("id.pub"), "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5 me\n");
    writeFileSync(at("locked"), encrypted(" sesame "));
    writeFileSync(at("agent"), "");
  });

  const choices: [provider: string | undefined, env: NodeJS.ProcessEnv, file: string][] = [
    ["aws", {}, "kube_aws_rsa"],
    ["aws", { AWS_SSH_KEY: "other", KUBE_SSH_KEY_PATH: "" }, "other"],
    ["aws", { AWS_SSH_KEY: "id_rsa", KUBE_SSH_KEY_PATH: " ~/.ssh/other\n" }, "other"],
    ["gcp", { AWS_SSH_KEY: "other" }, "google_compute_engine"],
    ["gce", { GCE_SSH_PRIVATE_KEY_FILE: "~/.ssh/other" }, "other"],
    ["azure", { AZURE_SSH_KEY: "other" }, "other"],
    ["vsphere", { LOCAL_SSH_KEY: "other" }, "other"],
    ["skeleton", { KUBE_SSH_KEY: "other" }, "other"],
    [undefined, {}, "id_rsa"],
  ];
  for (const [provider, env, file] of choices) {
    it(`takes ${file} on ${provider} with ${JSON.stringify(env)}`, async () => {
      expect((await load(env, provider)).identity).to.contain(`${at(".ssh", file)} (`);
    });
  }

  it("falls back to USER, trims values, and shows no key when printed", async () => {
    expect((await load({ KUBE_SSH_USER: "" })).user).to.equal("me");
    const settings = await load({ KUBE_SSH_USER: "core\n", KUBE_SSH_BASTION: " b:22\n" });
    expect(settings).to.deep.include({ user: "core", bastion: { host: "b", port: 22, user: "core" } });
    expect(inspect(settings, { depth: 9, showHidden: true })).not.to.contain("PRIVATE");
  });

  it("keeps blanks that belong to a passphrase, and leaves a locked key to the agent", async () => {
    const methods = async (env: NodeJS.ProcessEnv): Promise<string[]> =>
      (await load({ KUBE_SSH_KEY_PATH: "~/locked", ...env })).authMethods("me").map(({ type }) => type);
    expect(await methods({ KUBE_SSH_KEY_PASSPHRASE: " sesame \n" })).to.eql(["publickey"]);
    expect(await methods({ SSH_AUTH_SOCK: at("agent") })).to.eql(["agent"]);
  });

  const refusals: [env: NodeJS.ProcessEnv, message: RegExp, provider?: string][] = [
    [{ USER: "" }, /KUBE_SSH_USER is not set/],
    [{ KUBE_SSH_KEY_PATH: "~/none", SSH_AUTH_SOCK: "~/agent" }, /\(KUBE_SSH_KEY_PATH\) does not exist/],
    [{ KUBE_SSH_KEY_PATH: "other" }, /key other \(KUBE_SSH_KEY_PATH\) does not exist/],
    [{ KUBE_SSH_KEY_PATH: "~/.ssh" }, /\(KUBE_SSH_KEY_PATH\) is a folder/],
    [{ KUBE_SSH_KEY_PATH: "~/id.pub" }, /\(KUBE_SSH_KEY_PATH\) holds a public key/],
    [{ KUBE_SSH_KEY_PATH: PEM }, /^KUBE_SSH_KEY_PATH holds a key itself, not the path of one$/],
    [{ KUBE_SSH_KEY_PATH: "~/key", HOME: "" }, /HOME is not set/],
    [{ AWS_SSH_KEY: "none" }, /\(AWS_SSH_KEY\) does not exist/, "aws"],
    [{ SSH_AUTH_SOCK: "~/gone" }, /no SSH key: KUBE_SSH_KEY_PATH.*SSH_AUTH_SOCK=.*does not exist/, "openstack"],
    [{ KUBE_SSH_KNOWN_HOSTS: "~/none" }, /KUBE_SSH_KNOWN_HOSTS=.* does not exist/],
    [{ KUBE_SSH_KNOWN_HOSTS: "~/id.pub" }, /KUBE_SSH_KNOWN_HOSTS=.* lists no host key/],
  ];
  for (const [env, message, provider] of refusals) {
    it(`refuses with ${message.source}`, async () => {
      const error = await rejection(load(env, provider), RefusedError);
      expect(error.message).to.match(message);
      expect(error.remedy).to.be.a("string");
    });
  }
});
