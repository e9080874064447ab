// Each case gives one kubeconfig to kubectl and to our client, and compares what a server sees of the two.
import "reflect-metadata";
import { execFile } from "node:child_process";
import { once } from "node:events";
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import type { IncomingHttpHeaders, ServerResponse } from "node:http";
import { createServer, type Server } from "node:https";
import type { AddressInfo } from "node:net";
import { promisify } from "node:util";
import * as x509 from "@peculiar/x509";
import { expect } from "chai";
import { Kube, KubeError } from "../../../lib/access/kube.js";
import { loadKubeTarget } from "../../../lib/access/kubeconfig.js";
import { ensurePrograms } from "../../../lib/lab/programs.js";
import { generateKeys, KEY_ALGORITHM } from "../../../lib/support/certificate-request.js";
import { ExplainedError } from "../../../lib/support/errors.js";
import { base64, writeKubeconfig } from "../../support/api-server.js";
import { startSocksProxy, startTunnelProxy } from "../../support/http-front.js";
import { suiteFolder, until } from "../../support/loopback.js";
import { rejection } from "../../support/rejection.js";

const PATH = "/probe";
const PROXIES = { http: startTunnelProxy, socks5: startSocksProxy };

interface Issued {
  name: string;
  cert: string;
  key: string;
  signingKey: CryptoKey;
}

async function issue(name: string, issuer: Issued | undefined, extension: x509.Extension): Promise<Issued> {
  const { keys, pem } = await generateKeys();
  const certificate = await x509.X509CertificateGenerator.create({
    subject: name,
    issuer: issuer?.name ?? name,
    publicKey: keys.publicKey,
    signingKey: issuer?.signingKey ?? keys.privateKey,
    signingAlgorithm: KEY_ALGORITHM,
    notBefore: new Date(Date.now() - 60_000),
    extensions: [extension],
  });
  return { name, cert: `${certificate.toString("pem")}\n`, key: pem, signingKey: keys.privateKey };
}

describe("Kube beside kubectl", () => {
  const at = suiteFolder();
  const cleanUps: (() => unknown)[] = [];
  let kubectlPath: string;
  let root: Issued, intermediate: Issued, stranger: Issued, serving: Issued;
  let server: Server;
  let seen: { headers: IncomingHttpHeaders; atMs: number }[];
  let answer: (response: ServerResponse) => void;

  const portOf = (one: Server): number => (one.address() as AddressInfo).port;
  const trusting = ({ cert }: Issued): object => ({ "certificate-authority-data": base64(cert) });

  before(async () => {
    kubectlPath = (await ensurePrograms(process.env.QUORUM_DRILL_PROGRAMS || undefined)).paths.kubectl;
    const isAuthority = new x509.BasicConstraintsExtension(true, undefined, true);
    root = await issue("CN=root", undefined, isAuthority);
    stranger = await issue("CN=stranger", undefined, isAuthority);
    intermediate = await issue("CN=intermediate", root, isAuthority);
    const names = ["127.0.0.1", "::1"].map((value) => ({ type: "ip", value }) as const);
    serving = await issue("CN=api", intermediate, new x509.SubjectAlternativeNameExtension(names));
    server = await serve("127.0.0.1");
  });
  beforeEach(() => {
    seen = [];
    answer = (response) => response.end("{}");
  });
  afterEach(() => Promise.all(cleanUps.splice(0).map((cleanUp) => cleanUp())));
  after(() => server?.close());

  async function serve(address: string): Promise<Server> {
    const made = createServer({ cert: serving.cert + intermediate.cert, key: serving.key }, (request, response) => {
      if (request.url?.split("?")[0] !== PATH) return void response.writeHead(404).end();
      seen.push({ headers: request.headers, atMs: performance.now() });
      answer(response);
    });
    await once(made.listen(0, address), "listening");
    return made;
  }

  function configure(cluster: object, user: object = {}): { KUBECONFIG: string } {
    const address = `https://127.0.0.1:${portOf(server)}`;
    const credentials = "exec" in user ? user : { token: "any", ...user };
    return { KUBECONFIG: writeKubeconfig(at("kubeconfig"), { server: address, ...cluster }, credentials) };
  }

  async function open(env: NodeJS.ProcessEnv, retryForMs = 60_000): Promise<Kube> {
    const kube = new Kube(await loadKubeTarget(env), { requestTimeoutMs: 60_000, retryForMs, forbiddenGraceMs: 0 });
    cleanUps.push(() => kube.close());
    return kube;
  }

  const kubectl = (env: NodeJS.ProcessEnv): Promise<unknown> =>
    promisify(execFile)(kubectlPath, ["get", "--raw", PATH], { env: { ...env, HOME: at() }, timeout: 60_000 });
  const ours = async (env: NodeJS.ProcessEnv): Promise<unknown> => (await open(env, 0)).get(PATH);

  /** kubectl goes first, so that a case that it does not pass is seen to be wrong. */
  async function bothReach(env: NodeJS.ProcessEnv): Promise<void> {
    await kubectl(env);
    await ours(env);
    expect(seen).to.have.length(2);
  }

  async function neitherReaches(env: NodeJS.ProcessEnv): Promise<string> {
    await rejection(kubectl(env), Error);
    const { message } = await rejection(ours(env), ExplainedError);
    expect(seen).to.have.length(0);
    return message;
  }

  it("trusts an intermediate as the authority", () => bothReach(configure(trusting(intermediate))));

  it("trusts SSL_CERT_FILE where the kubeconfig names no authority, and only there", async () => {
    const SSL_CERT_FILE = at("bundle.pem");
    writeFileSync(SSL_CERT_FILE, stranger.cert + root.cert);
    expect(await neitherReaches({ ...configure(trusting(stranger)), SSL_CERT_FILE })).to.include("is not trusted");
    expect(await neitherReaches({ ...configure({}), SSL_CERT_FILE: at("absent") })).to.include("is not trusted");
    await bothReach({ ...configure({}), SSL_CERT_FILE });
  });

  for (const order of ["little", "big"]) {
    it(`reads a kubeconfig in ${order}-endian UTF-16`, async () => {
      const env = configure(trusting(root));
      const asYaml = Object.entries(JSON.parse(readFileSync(env.KUBECONFIG, "utf8")))
        .map(([key, value]) => `${key}: ${JSON.stringify(value)}\r\n`)
        .join("");
      const bytes = Buffer.from(`\ufeff${asYaml}`, "utf16le");
      writeFileSync(env.KUBECONFIG, order === "big" ? bytes.swap16() : bytes);
      await bothReach(env);
    });
  }

  it("impersonates with a UID and extra fields", async () => {
    const extra = { "example.com/Scopes (100%)": ["a", "b"], é: ["c"] };
    await bothReach(
      configure(trusting(root), { as: "bob", "as-uid": "7", "as-groups": ["g"], "as-user-extra": extra }),
    );
    const [theirs, mine] = seen.map(({ headers }) =>
      Object.entries(headers).filter(([name]) => name.startsWith("impersonate-")),
    );
    expect(mine).to.have.deep.members(theirs!).and.to.have.length(5);
  });

  it("does not act as the real user when the kubeconfig impersonates only in part", async () => {
    expect(await neitherReaches(configure(trusting(root), { "as-uid": "7" }))).to.include("as-uid");
  });

  it("tells a plugin of the cluster's authority and of its own config", async () => {
    writeFileSync(at("ca.pem"), root.cert);
    rmSync(at("told"), { force: true });
    const apiVersion = "client.authentication.k8s.io/v1";
    const reply = JSON.stringify({ apiVersion, kind: "ExecCredential", status: { token: "issued" } });
    const args = ["-c", `echo "$KUBERNETES_EXEC_INFO" >>${at("told")}; echo '${reply}'`];
    const extensions = [
      { name: "another-tool", extension: { private: true } },
      { name: "client.authentication.k8s.io/exec", extension: { audience: "drill" } },
    ];
    await bothReach(
      configure(
        { "certificate-authority": "ca.pem", "tls-server-name": "", extensions },
        { exec: { apiVersion, command: "/bin/sh", args, interactiveMode: "Never", provideClusterInfo: true } },
      ),
    );
    const told = readFileSync(at("told"), "utf8").trim().split("\n");
    expect(JSON.parse(told.at(-1)!)).to.eql(JSON.parse(told[0]!));
    expect(JSON.parse(told[0]!)).to.nested.include({ "spec.cluster.config.audience": "drill" });
  });

  for (const [scheme, start] of Object.entries(PROXIES)) {
    it(`checks the address in a certificate through a proxy of ${scheme}`, async () => {
      const proxy = await start(portOf(server));
      cleanUps.push(proxy.stop);
      const cluster = { ...trusting(root), "proxy-url": `${scheme}://127.0.0.1:${proxy.port}` };
      // The proxy leads every address to the one server.
      const another = `https://127.0.0.2:${portOf(server)}`;
      expect(await neitherReaches(configure({ ...cluster, server: another }))).to.include("127.0.0.2 is not in");
      await bothReach(configure(cluster));
    });
  }

  describe("Retry-After", () => {
    const busyFor = (seconds: number) => (response: ServerResponse) =>
      void response.writeHead(429, { "retry-after": seconds }).end("{}");

    it("is waited for", async () => {
      const env = configure(trusting(root));
      answer = (response) => (seen.length % 2 ? busyFor(1)(response) : response.end("{}"));
      await kubectl(env);
      await (await open(env)).get(PATH);
      for (const first of [0, 2]) expect(seen[first + 1]!.atMs - seen[first]!.atMs).to.be.above(900);
    });

    it("yields to the deadline, to the signal and to close", async () => {
      const env = configure(trusting(root));
      answer = busyFor(1e12);
      expect((await rejection((await open(env, 300)).get(PATH), KubeError)).status).to.equal(429);
      expect(seen.length).to.be.at.most(3);

      seen = [];
      const [kube, cancel] = [await open(env, Infinity), new AbortController()];
      const [cancelled, closed] = [kube.with({ signal: cancel.signal }).get(PATH), kube.get(PATH)];
      await until("both requests", () => seen.length >= 2);
      await rejection((await open(env, 300)).get(PATH), KubeError);
      cancel.abort(new RangeError("interrupted"));
      await rejection(cancelled, RangeError);
      kube.close();
      await rejection(closed, ExplainedError);
      expect(seen.length).to.be.at.most(5);
    });
  });

  describe("IPv6", () => {
    let onIpv6: Server;
    before(async function () {
      onIpv6 = await serve("::1").catch(() => {
        console.log("      skipped: this machine has no ::1");
        return this.skip();
      });
    });
    after(() => onIpv6?.close());

    it("reaches a server", () =>
      bothReach(configure({ ...trusting(root), server: `https://[::1]:${portOf(onIpv6)}` })));

    it("names the server in brackets to a proxy, and still checks its certificate", async () => {
      const proxy = await startTunnelProxy(portOf(server));
      cleanUps.push(proxy.stop);
      const target = `[::1]:${portOf(onIpv6)}`;
      const cluster = { ...trusting(root), server: `https://${target}`, "proxy-url": `http://127.0.0.1:${proxy.port}` };
      expect(await neitherReaches(configure({ ...cluster, "tls-server-name": "other.invalid" }))).to.include("trusted");
      await bothReach(configure(cluster));
      expect([...new Set(proxy.tunnels.map((tunnel) => tunnel.target))]).to.eql([target]);
    });

    for (const [scheme, start] of Object.entries(PROXIES)) {
      it(`reaches a proxy at ${scheme}://[::1]`, async () => {
        const proxy = await start(portOf(server), "::1");
        cleanUps.push(proxy.stop);
        await bothReach(configure({ ...trusting(root), "proxy-url": `${scheme}://[::1]:${proxy.port}` }));
        expect(proxy.tunnels).to.have.length(2);
      });
    }
  });
});
