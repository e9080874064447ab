import { mkdirSync, writeFileSync } from "node:fs";
import { expect } from "chai";
import { type KubeTarget, loadKubeTarget } from "../../../lib/access/kubeconfig.js";
import { RefusedError } from "../../../lib/support/errors.js";
import { base64, selfSigned, writeKubeconfig } from "../../support/api-server.js";
import { suiteFolder } from "../../support/loopback.js";
import { rejection } from "../../support/rejection.js";

describe("loadKubeTarget", () => {
  const at = suiteFolder();
  const { signal } = new AbortController();
  const server = "https://api.drill.invalid:6443";
  const file = (name: string, text: string): string => {
    writeFileSync(at(name), text);
    return at(name);
  };
  const load = (cluster: object, user: object, env = {}): Promise<KubeTarget> =>
    loadKubeTarget({ KUBECONFIG: writeKubeconfig(at("config"), { server, ...cluster }, user), ...env });
  const refusal = async (call: Promise<KubeTarget>): Promise<string> => (await rejection(call, RefusedError)).message;

  it("merges as kubectl does, with paths relative to their own file", async () => {
    mkdirSync(at("sub"));
    file("sub/token", "second-token\n");
    const first = `{current-context: a, clusters: [{name: one, cluster: {server: "${server}/prefix/"}}], users: null}`;
    const second = [
      "current-context: b",
      "contexts: [{name: a, context: {cluster: one, user: u}}, {name: b, context: {cluster: two}}]",
      "clusters: [{name: one, cluster: {server: 'https://shadowed.invalid'}}, {name: two, cluster: {}}]",
      "users: [{name: u, user: {tokenFile: token, as: bob, as-groups: [ops]}}]",
    ].join("\n");
    const paths = [at("missing"), "", file("empty", ""), ` ${file("first", first)}`, file("sub/second", second)];
    const target = await loadKubeTarget({ KUBECONFIG: `${paths.join(":")}\n` });
    expect(target).to.deep.include({ server: `${server}/prefix`, clusterName: "one" });
    expect(target.impersonate).to.eql({ user: "bob", groups: ["ops"] });
    expect((await target.authenticate(signal)).authorization).to.equal("Bearer second-token");
  });

  it("never falls back to ~/.kube/config", async () => {
    mkdirSync(at(".kube"));
    writeKubeconfig(at(".kube", "config"), { server }, {});
    expect(await refusal(loadKubeTarget({ HOME: at(), KUBECONFIG: " " }))).to.equal("KUBECONFIG is not set");
    expect(await refusal(loadKubeTarget({ HOME: at(), KUBECONFIG: "~/none" }))).to.contain(`no file at ${at("none")}`);
  });

  it("says what the credential is and when it ends", async () => {
    const expiresAt = new Date("2040-01-02T03:04:05Z");
    const { cert, key } = await selfSigned("CN=admin", expiresAt);
    const byCertificate = { "client-certificate-data": base64(cert), "client-key": file("admin.key", key) };
    const token = `e30.${Buffer.from(JSON.stringify({ exp: expiresAt.getTime() / 1000 })).toString("base64url")}.x`;
    expect((await load({}, byCertificate)).credential).to.eql({ kind: "client-certificate", expiresAt });
    expect((await load({}, { token })).credential).to.eql({ kind: "token", expiresAt });
    expect((await load({}, { token: "sha256~opaque" })).credential).to.eql({ kind: "token", expiresAt: undefined });
    expect((await load({}, { exec: { command: "./plugin" } })).credential).to.eql({ kind: "exec" });
    expect((await load({}, { username: "a", password: "b" })).credential).to.eql({ kind: "other" });
  });

  it("prefers proxy-url to the environment", async () => {
    const env = { HTTPS_PROXY: "from-env:1", NO_PROXY: ".invalid" };
    expect((await load({ "proxy-url": "http://own:1" }, {}, env)).proxy?.url.host).to.equal("own:1");
    expect((await load({}, {}, env)).proxy).to.equal(undefined);
  });

  it("sends no credentials over plain http", async () => {
    const target = await load({ server: "http://127.0.0.1:1" }, { token: "secret" });
    expect((await target.authenticate(signal)).authorization).to.equal(undefined);
  });

  const broken: Record<string, string> = {
    "is not valid YAML at line": "users:\n- user:\n    token: secret\n  bad: [",
    "is not a kubeconfig": "secret",
    "users.0.user.token has the wrong type": "users: [{name: u, user: {token: [secret]}}]",
    "no current-context": "users: []",
    'the context "gone" is not defined': "current-context: gone",
    'the cluster "c" is not defined': "{current-context: a, contexts: [{name: a, context: {cluster: c}}]}",
  };
  for (const [problem, text] of Object.entries(broken)) {
    it(`refuses without quoting the file: ${problem}`, async () => {
      const message = await refusal(loadKubeTarget({ KUBECONFIG: file("broken", text) }));
      expect(message).to.match(/^KUBECONFIG/);
      expect(message).to.contain(problem).and.not.contain("secret");
    });
  }

  it("refuses unusable entries before any call", async () => {
    const [one, other] = [await selfSigned("CN=one"), await selfSigned("CN=other")];
    const cert = { "client-certificate-data": base64(one.cert) };
    expect(await refusal(load({}, cert))).to.contain("both a client certificate and its key");
    expect(await refusal(load({}, { ...cert, "client-key-data": base64(other.key) }))).to.contain("belong together");
    expect(await refusal(load({ "certificate-authority": "ca" }, {}))).to.contain(`${at("ca")}, which does not exist`);
    expect(await refusal(load({}, { token: "two\nlines" }))).to.contain("line break");
    expect(await refusal(load({ server: "ftp://x" }, {}))).to.contain("not an http or https URL");
    expect(await refusal(loadKubeTarget({ KUBECONFIG: "kind: Config\nusers:\n- secret" }))).not.to.contain("secret");
  });
});
