import { expect } from "chai";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { inspect } from "node:util";
import { hasStatus, Kube, KubeError, PermissionError, type KubeOptions } from "../../../lib/access/kube.js";
import { loadKubeTarget } from "../../../lib/access/kubeconfig.js";
import { readFacts } from "../../../lib/engine/read-facts.js";
import type { KubeObject } from "../../../lib/objects/types.js";
import { ExplainedError } from "../../../lib/support/errors.js";
import { sleep } from "../../../lib/support/wait.js";
import {
  base64,
  PROXIED_NAME,
  selfSigned,
  startApiServer,
  writeKubeconfig,
  type ApiServer,
} from "../../support/api-server.js";
import { answerStatus, HttpFront, startSocksProxy, startTunnelProxy, type Fault } from "../../support/http-front.js";
import { suiteFolder, until } from "../../support/loopback.js";
import { rejection } from "../../support/rejection.js";
import { TcpProxy } from "../../support/tcp-proxy.js";

type ConfigMap = KubeObject & { data?: Record<string, string> };
const MAPS = "/api/v1/namespaces/default/configmaps";
const DEFAULT = "/api/v1/namespaces/default";

describe("Kube against kube-apiserver", () => {
  let api: ApiServer;
  let front: HttpFront;
  let wire: TcpProxy;
  let kube: Kube;
  const cleanUps: (() => unknown)[] = [];
  const pass: Fault = (_, forward) => forward();
  const hang: Fault = () => undefined;

  async function client(cluster = {}, user: object = { token: api.adminToken }, env = {}): Promise<Kube> {
    const trust = { "certificate-authority-data": base64(api.serving.cert) };
    const KUBECONFIG = writeKubeconfig(at("kubeconfig"), { server: api.url, ...trust, ...cluster }, user);
    const options: KubeOptions = { requestTimeoutMs: 60_000, retryForMs: 60_000 };
    const made = new Kube(await loadKubeTarget({ KUBECONFIG, ...env }), options);
    cleanUps.push(() => made.close());
    return made;
  }

  async function whoAmI(caller: Kube): Promise<{ username: string; groups: string[] }> {
    const review = await caller.create<{ status: { userInfo: { username: string; groups: string[] } } }>(
      "/apis/authentication.k8s.io/v1/selfsubjectreviews",
      {},
    );
    return review.status.userInfo;
  }

  before(async () => {
    api = await startApiServer(at());
    front = await HttpFront.start({ upstream: api.url, tls: api.serving, upstreamTls: { ca: api.serving.cert } });
    const direct = await client();
    await direct.text("/readyz");
    await until("the default namespace", async () => (await direct.get(DEFAULT)) !== undefined);
  });
  beforeEach(async () => {
    front.reset();
    wire = await TcpProxy.start(front.port);
    cleanUps.push(() => wire.stop());
    kube = await client({ server: `https://127.0.0.1:${wire.port}` });
  });
  afterEach(() => Promise.all(cleanUps.splice(0).map((cleanUp) => cleanUp())));
  after(() => Promise.all([front?.stop(), api?.stop()]));
  const at = suiteFolder();

  describe("verbs", () => {
    it("creates, patches, replaces and deletes", async () => {
      const path = `${MAPS}/life`;
      const made = await kube.create<ConfigMap>(MAPS, { metadata: { name: "life" }, data: { a: "é", b: "2" } });
      expect((await kube.patch<ConfigMap>(path, { data: { b: null, c: "3" } })).data).to.eql({ a: "é", c: "3" });
      const conflict = await rejection(kube.replace(path, made), KubeError);
      expect(conflict).to.include({ status: 409, reason: "Conflict" });
      expect([hasStatus(conflict, 404, 409), hasStatus(conflict, 404)]).to.eql([true, false]);
      await kube.replace(path, { metadata: { name: "life" }, data: { d: "4" } });
      expect((await kube.get<ConfigMap>(path))?.data).to.eql({ d: "4" });
      expect((await rejection(kube.delete(path, { preconditions: { uid: "other" } }), KubeError)).status).to.equal(409);
      expect([await kube.delete(path), await kube.delete(path), await kube.get(path)]).to.eql([true, false, undefined]);
      expect(front.seen).to.have.length(9);
    });

    it("watches from a revision, and rejects with the status of an error or on a lost connection", async () => {
      const made = await kube.create<ConfigMap>(MAPS, { metadata: { name: "watched" } });
      await kube.patch(`${MAPS}/watched`, { data: { a: "é".repeat(100_000) } });
      await kube.delete(`${MAPS}/watched`);
      const seen: unknown[] = [];
      const query = { fieldSelector: "metadata.name=watched", resourceVersion: made.metadata.resourceVersion };
      const watching = rejection(
        kube.watch<ConfigMap>(MAPS, query, ({ type, object }) => seen.push([type, object.data.a.length])),
        KubeError,
      );
      await until("both changes", () => seen.length === 2);
      expect(seen).to.eql([
        ["MODIFIED", 100_000],
        ["DELETED", 100_000],
      ]);
      await wire.stop();
      expect((await watching).status).to.equal(undefined);

      // Events have no watch cache, which might still hold the first revision.
      const body = JSON.stringify({ revision: made.metadata.resourceVersion });
      expect((await fetch(`${api.etcdUrl}/v3/kv/compaction`, { method: "POST", body })).status).to.equal(200);
      const tooOld = (await client()).watch("/api/v1/events", { resourceVersion: "1" }, () => undefined);
      expect((await rejection(tooOld, KubeError)).status).to.equal(410);
    });

    it("lists every page, types the items, and starts again if a page has expired", async () => {
      const names = ["p1", "p2", "p3", "p4", "p5"];
      for (const name of names) await kube.create(MAPS, { metadata: { name, labels: { paged: "yes" } } });
      front.next = [pass, answerStatus(410, "Expired")];
      const { items, resourceVersion } = await kube.list<ConfigMap>(MAPS, { labelSelector: "paged=yes", limit: "2" });
      expect(items.map((item) => item.metadata.name)).to.eql(names);
      expect(items[4]).to.include({ apiVersion: "v1", kind: "ConfigMap" });
      expect(resourceVersion).to.match(/^\d+$/);
    });

    it("tells a kind that is not served from an empty list", async () => {
      const machines = "/apis/machine.openshift.io/v1beta1/machines";
      expect(await kube.listIfServed(machines)).to.equal(undefined);
      expect((await rejection(kube.list(machines), KubeError)).status).to.equal(404);
      expect((await kube.listIfServed("/api/v1/nodes"))?.items).to.eql([]);
    });

    it("keeps its connections, also for copies made by with", async () => {
      const writer = async (): Promise<void> => {
        for (let n = 0; n < 5; n++) await kube.with({}).patch(DEFAULT, { metadata: { labels: { n: `${n}` } } });
      };
      await Promise.all(Array.from({ length: 16 }, writer));
      expect(wire.accepted).to.be.at.most(16);
    });

    it("downloads for longer than the timeout while data flows, and starts afresh after a stall", async () => {
      const drip: Fault = async (response) => {
        for (let n = 0; n < 30; n++) await sleep(50).then(() => response.write("."));
        response.end();
      };
      front.next = [(response) => response.write("x".repeat(100))];
      front.fault = drip;
      await kube.with({ requestTimeoutMs: 1000 }).download("/log", {}, at("logs", "a.log"));
      expect(readFileSync(at("logs", "a.log"), "utf8")).to.equal(".".repeat(30));
    });
  });

  describe("faults", () => {
    it("retries 5xx, 429, cuts and silence, and a denial after them", async () => {
      const cut: Fault = (response) => response.write("{", () => response.destroy());
      front.next = [answerStatus(503), answerStatus(429), cut, hang, answerStatus(403)];
      const impatient = kube.with({ requestTimeoutMs: 1000, forbiddenGraceMs: 900 });
      expect(await impatient.get(DEFAULT)).to.include({ kind: "Namespace" });
    });

    it("makes first contact although a balancer holds the first call, and then cuts it", async () => {
      front.next = [(response) => void setTimeout(() => response.destroy(), 3200)];
      expect((await readFacts(kube)).uid).to.have.length(36);
    });

    it("makes first contact although a balancer cuts every call for as long as an election takes", async () => {
      front.fault = (response) => response.destroy();
      setTimeout(() => (front.fault = undefined), 5000);
      expect((await readFacts(kube)).uid).to.have.length(36);
    });

    it("makes one attempt with retryForMs 0, and gives up on a lasting fault", async () => {
      front.fault = answerStatus(503, "ServiceUnavailable", "etcd is away");
      const error = await rejection(kube.with({ retryForMs: 0 }).get(DEFAULT), KubeError);
      expect(error.message).to.equal(`GET ${DEFAULT} failed with 503 ServiceUnavailable: etcd is away`);
      expect(front.seen).to.have.length(1);
      expect((await rejection(kube.with({ retryForMs: 200 }).get(DEFAULT), KubeError)).status).to.equal(503);
    });

    it("ends a lasting denial early, with the verb, the path and the reason", async () => {
      const stranger = kube.with({ impersonate: { user: "bob" }, retryForMs: Infinity, forbiddenGraceMs: 200 });
      const error = await rejection(stranger.list("/api/v1/nodes"), PermissionError);
      expect(error.message).to.contain("GET /api/v1/nodes").and.contain('User "bob" cannot list');
      expect(front.seen.length).to.be.above(1);
    });

    it("does not fail a single read on a connection that closed while idle", async () => {
      await kube.get(DEFAULT);
      wire.dropAll();
      expect(await kube.with({ retryForMs: 0 }).get(DEFAULT)).to.include({ kind: "Namespace" });
    });

    it("gives up all idle connections when one is silent", async () => {
      await Promise.all([1, 2, 3].map(() => kube.get(DEFAULT)));
      wire.silenceAll();
      const error = await rejection(kube.with({ requestTimeoutMs: 100, retryForMs: 0 }).get(DEFAULT), KubeError);
      expect(error).to.include({ reason: "Timeout", status: undefined });
      expect(await kube.with({ retryForMs: 0 }).get(DEFAULT)).to.include({ kind: "Namespace" });
    });

    it("rejects with the signal's reason, and on close", async () => {
      const [cancel, reason] = [new AbortController(), new RangeError("interrupted")];
      front.fault = hang;
      const [cancelled, closed] = [kube.with({ signal: cancel.signal }).get(DEFAULT), kube.get(DEFAULT)];
      await until("both requests", () => front.seen.length === 2);
      cancel.abort(reason);
      expect(await rejection(cancelled, RangeError)).to.equal(reason);
      kube.close();
      expect((await rejection(closed, ExplainedError)).message).to.contain("is closed");
      await until("the connections to end", () => wire.isIdle);
    });

    it("keeps the token out of errors, even if the server repeats it", async () => {
      front.fault = (response, _, request) => response.writeHead(400).end(`bad: ${request.headers.authorization}`);
      const error = await rejection(kube.get(DEFAULT), KubeError);
      expect(inspect([error, kube], { depth: 9 }))
        .to.contain("bad: Bearer")
        .and.not.contain(api.adminToken);
    });

    it("says when the server is no API server, or not the trusted one", async () => {
      front.fault = (response) => response.end("<html>");
      expect((await rejection(kube.get(DEFAULT), KubeError)).message).to.contain("did not return JSON");
      const wary = await client({ "certificate-authority-data": base64((await selfSigned("CN=other")).cert) });
      const error = await rejection(wary.with({ forbiddenGraceMs: 0, retryForMs: Infinity }).get(DEFAULT), KubeError);
      expect(error.message).to.contain("is not trusted by KUBECONFIG");
    });
  });

  describe("credentials", () => {
    const plugin = (script: string): object => ({
      exec: { apiVersion: "client.authentication.k8s.io/v1", command: "/bin/sh", args: ["-c", script] },
    });

    it("logs in by certificate, and impersonates", async () => {
      const user = { "client-certificate-data": base64(api.admin.cert), "client-key-data": base64(api.admin.key) };
      const admin = await client({}, user);
      expect((await whoAmI(admin)).username).to.equal("admin");
      const seen = await whoAmI(admin.with({ impersonate: { user: "bob", groups: ["a", "b"] } }));
      expect(seen).to.deep.include({ username: "bob", groups: ["a", "b", "system:authenticated"] });
    });

    it("reads a token file again after a 401", async () => {
      writeFileSync(at("token"), "stale\n");
      const rotated = await client({}, { tokenFile: "token" });
      expect((await rejection(whoAmI(rotated.with({ retryForMs: 0 })), PermissionError)).status).to.equal(401);
      writeFileSync(at("token"), `${api.adminToken}\n`);
      expect((await whoAmI(rotated)).username).to.equal("token-admin");
    });

    it("runs a plugin once for many calls", async () => {
      const script = `echo "$KUBERNETES_EXEC_INFO" >>${at("runs")}; echo '{"status":{"token":"${api.adminToken}"}}'`;
      const viaPlugin = await client({}, plugin(script));
      await Promise.all([whoAmI(viaPlugin), whoAmI(viaPlugin)]);
      expect((await whoAmI(viaPlugin)).username).to.equal("token-admin");
      expect(JSON.parse(readFileSync(at("runs"), "utf8"))).to.include({ kind: "ExecCredential" });
    });

    it("reports a plugin that fails, and ends one that hangs", async () => {
      const failing = await client({}, plugin("echo please log in >&2; exit 1 # secret"));
      const error = await rejection(whoAmI(failing), ExplainedError);
      expect(error.message).to.contain("failed: please log in").and.not.contain("secret");

      const hanging = await client({}, plugin(`echo $$ >${at("pid")}; exec /bin/sleep 600`));
      const call = whoAmI(hanging);
      await until("the plugin", () => existsSync(at("pid")) && readFileSync(at("pid"), "utf8") !== "");
      hanging.close();
      await rejection(call, ExplainedError);
      await until("its end", () => !existsSync(`/proc/${readFileSync(at("pid"), "utf8").trim()}`));
    });
  });

  describe("proxies", () => {
    const server = `https://${PROXIED_NAME}:6443`;

    it("keeps one tunnel through HTTPS_PROXY, and names it when it fails, without its password", async () => {
      const proxy = await startTunnelProxy(api.port);
      cleanUps.push(proxy.stop);
      const proxied = await client({ server }, undefined, {
        HTTPS_PROXY: `http://me:hunter2@127.0.0.1:${proxy.port}\n`,
      });
      await proxied.get(DEFAULT);
      expect(await proxied.get(DEFAULT)).to.include({ kind: "Namespace" });
      expect(proxy.tunnels).to.eql([
        { target: `${PROXIED_NAME}:6443`, authorization: `Basic ${base64("me:hunter2")}` },
      ]);
      proxy.stop();
      const error = await rejection(proxied.with({ retryForMs: 0 }).get(DEFAULT), KubeError);
      expect(error.message).to.contain("(HTTPS_PROXY)").and.not.contain("hunter2");
    });

    it("leaves no connection to a proxy that never answers", async () => {
      wire.mode = "silent";
      const proxied = await client({ server, "proxy-url": `http://127.0.0.1:${wire.port}` });
      const call = proxied.with({ requestTimeoutMs: 3_600_000 }).get(DEFAULT);
      await until("the connection", () => !wire.isIdle);
      proxied.close();
      await rejection(call, ExplainedError);
      await until("its end", () => wire.isIdle);
    });

    it("lets a SOCKS proxy-url resolve the name", async () => {
      const socks = await startSocksProxy(api.port);
      cleanUps.push(socks.stop);
      const proxied = await client({ server, "proxy-url": `socks5://127.0.0.1:${socks.port}` });
      await proxied.get(DEFAULT);
      expect(await proxied.get(DEFAULT)).to.include({ kind: "Namespace" });
      expect(socks.tunnels).to.eql([{ target: PROXIED_NAME }]);
    });
  });
});
