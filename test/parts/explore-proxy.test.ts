import { expect } from "chai";
import { once } from "node:events";
import { connect as connectHttp2 } from "node:http2";
import { request } from "node:https";
import { buffer } from "node:stream/consumers";
import { connect } from "node:tls";
import { ExploredLab, newLabName } from "../../lib/explore/lab.js";
import { readExploreOptions } from "../../lib/explore/options.js";
import { Framer } from "../../lib/explore/proxy/wire.js";
import { applyStep } from "../../lib/explore/workload.js";
import { startLab } from "../../lib/lab/start.js";
import { exampleFlags } from "../support/explore.js";
import { until } from "../support/loopback.js";
import { flagsOf, settingsOf } from "../unit/config/settings.js";

const TYPES = { json: "application/json", protobuf: "application/vnd.kubernetes.protobuf" };
const SECRETS = "/api/v1/namespaces/shop/secrets";
const EVENTS = "/api/v1/namespaces/shop/events";

describe("the lab of an exploration", () => {
  let lab: ExploredLab;
  let options, started;
  let token: string;
  const closers: (() => void)[] = [];

  before(async () => {
    options = await readExploreOptions(settingsOf(flagsOf(exampleFlags().join(" "))));
    started = await startLab(newLabName(), options.lab);
    lab = new ExploredLab(started.record.name, new AbortController().signal);
    await lab.prepare();
    ({ token } = (await lab.api.create("/api/v1/namespaces/shop/serviceaccounts/operator/token", { spec: {} })).status);
  });
  afterEach(async () => {
    for (const close of closers.splice(0)) close();
    await lab.reset();
  });
  after(() => {
    lab?.close();
    return started?.stop();
  });

  async function open(http: string, encoding: string, method: string, path: string, body?: object) {
    const tls = { ...lab.proxy["upstream"], path: lab["socket"]("proxy") };
    const headers = { authorization: `Bearer ${token}`, accept: TYPES[encoding], "content-type": TYPES.json };
    const text = body ? JSON.stringify(body) : "";
    if (http === "1.1") {
      const call = request({ method, path, headers, createConnection: () => connect(tls) }).end(text);
      closers.push(() => call.on("error", () => undefined).destroy());
      const [stream] = await once(call, "response");
      return { status: stream.statusCode, stream: stream.on("error", () => undefined) };
    }
    const session = connectHttp2("https://127.0.0.1", {
      createConnection: () => connect({ ...tls, ALPNProtocols: ["h2"] }),
    });
    closers.push(() => session.destroy());
    const stream = session.request({ ":method": method, ":path": path, ...headers }, { endStream: false }).end(text);
    return { status: (await once(stream, "response"))[0][":status"], stream };
  }

  async function allowAll() {
    const roleRef = { apiGroup: "rbac.authorization.k8s.io", kind: "ClusterRole", name: "cluster-admin" };
    const subjects = [{ kind: "ServiceAccount", namespace: "shop", name: "operator" }];
    await lab.api.create("/apis/rbac.authorization.k8s.io/v1/clusterrolebindings", {
      metadata: { name: "all" },
      roleRef,
      subjects,
    });
    await until("the binding", async () => (await open("1.1", "json", "GET", EVENTS)).status === 200);
  }

  for (const http of ["1.1", "2.0"]) {
    for (const encoding of ["json", "protobuf"] as const) {
      describe(`has a proxy that, for ${encoding} over HTTP/${http},`, () => {
        const send = async (method: string, path: string, body?: object) => {
          const { status, stream } = await open(http, encoding, method, path, body);
          return { status, body: await buffer(stream), request: lab.proxy.requests.at(-1)! };
        };
        const watch = async (path: string) => {
          const { stream } = await open(http, encoding, "GET", path);
          const [framer, frames] = [new Framer(encoding), [] as string[]];
          stream.on("data", (chunk) => frames.push(...framer.push(chunk).map((frame) => frame.toString("latin1"))));
          return {
            frames,
            ended: new Promise((resolve) => stream.on("end", resolve)),
            held: lab.proxy.watches.at(-1)!,
          };
        };
        const typesOf = (frames: string[]) =>
          frames.map((frame) => /ADDED|MODIFIED|DELETED|BOOKMARK|ERROR/.exec(frame)![0]);

        it("keeps the caller's RBAC, and knows which writes change something", async () => {
          await until(
            "the role alone",
            async () => (await send("GET", "/api/v1/namespaces/default/secrets")).status === 403,
          );
          const created = await send("POST", SECRETS, { metadata: { generateName: "key-" } });
          expect(created.request).to.include({ verb: "create", status: 201, wire: `HTTP/${http} ${encoding}` });
          expect(created.request.change).to.include({ by: "controller", before: undefined, resource: "secrets" });
          const { name } = created.request;
          expect(created.body.includes(name!)).to.equal(true);

          await allowAll();
          expect(
            (await send("PUT", `${SECRETS}/${name}`, { metadata: { name, generateName: "key-" } })).request,
          ).to.include({
            status: 200,
            change: undefined,
          });
          expect(
            (await send("PUT", `${SECRETS}/${name}`, { metadata: { name }, data: { a: "" } })).request.change,
          ).to.have.nested.property("after.data");
          expect((await send("DELETE", `${SECRETS}/${name}`)).request.change).to.include({ after: undefined });
        });

        it("applies a write whose reply it loses", async () => {
          lab.proxy.rules.afterWrite = () => "timeout";
          expect((await send("POST", SECRETS, { metadata: { name: "key" } })).status).to.equal(504);
          expect(await lab.api.get(`${SECRETS}/key`)).to.have.nested.property("metadata.name", "key");
        });

        it("holds events back in their order, and loses them only with a 410", async () => {
          await allowAll();
          const { frames, held, ended } = await watch(`${SECRETS}?watch=true&resourceVersion=0`);
          held.hold();
          await lab.api.create(SECRETS, { metadata: { name: "key" } });
          await lab.api.patch(`${SECRETS}/key`, { data: { a: "" } });
          await lab.api.delete(`${SECRETS}/key`);
          await until("three held events", () => held.behind === 3);
          expect(frames).to.eql([]);
          held.release();
          held.hold();
          await lab.api.create(SECRETS, { metadata: { name: "unseen" } });
          await until("one more", () => held.behind === 1);
          held.expire();
          await ended;
          expect(typesOf(frames)).to.eql(["ADDED", "MODIFIED", "DELETED", "ERROR"]);
        });

        // With an etcd before 3.4.31, the API server has watch-lists only for what it does not cache.
        it("counts a watch-list as a watch only after its first events", async () => {
          await allowAll();
          const event = (name: string) =>
            lab.api.create(EVENTS, { metadata: { name }, involvedObject: { namespace: "shop" } });
          await event("earlier");
          const query = "watch=true&sendInitialEvents=true&resourceVersionMatch=NotOlderThan&allowWatchBookmarks=true";
          const { frames, held } = await watch(`${EVENTS}?${query}`);
          await until("the first events", () => held.isSynced);
          expect(lab.proxy.delivered.get("events")).to.equal(undefined);
          await event("later");
          await until("the later one", () => frames.at(-1)?.includes("later") === true);
          expect(typesOf(frames).slice(-3)).to.eql(["ADDED", "BOOKMARK", "ADDED"]);
          expect(lab.proxy.delivered.get("events")).to.equal(1);
        });
      });
    }
  }

  it("passes a WebSocket through", async () => {
    await allowAll();
    const tls = { ...lab.proxy["upstream"], path: lab["socket"]("proxy") };
    const headers = {
      authorization: `Bearer ${token}`,
      connection: "Upgrade",
      upgrade: "websocket",
      origin: "https://localhost",
      "sec-websocket-version": "13",
      "sec-websocket-key": btoa("sixteen letters!"),
    };
    const [response, socket] = await once(
      request({ path: `${SECRETS}?watch=true`, headers, createConnection: () => connect(tls) }).end(),
      "upgrade",
    );
    socket.destroy();
    expect([response.statusCode, lab.proxy.requests.at(-1)!.verb]).to.eql([101, "connect"]);
  });

  it("makes a controller's pods Ready, binds their claims, and leaves nothing of them after a reset", async () => {
    await lab.order("start");
    await applyStep(lab, options.workload[0]);
    await until(
      "the StatefulSet",
      async () => (await lab.api.get("/apis/apps/v1/namespaces/shop/statefulsets/db"))?.status.readyReplicas === 1,
    );
    await until(
      "the claim",
      async () =>
        (await lab.api.get("/api/v1/namespaces/shop/persistentvolumeclaims/data-db-0"))?.status.phase === "Bound",
    );
    await lab.api.create(SECRETS, { metadata: { name: "held", finalizers: ["example.com/never"] } });
    await lab.api.delete("/apis/rbac.authorization.k8s.io/v1/namespaces/shop/roles/operator");

    await lab.reset();
    await lab.store.follow();
    expect(lab.store.changes.map(({ key }) => key)).to.eql([]);
    expect(await lab.order("log")).to.eql([]);
    expect(await lab.api.list(SECRETS)).to.eql([]);
    expect(await lab.api.get("/apis/rbac.authorization.k8s.io/v1/namespaces/shop/roles/operator")).to.have.property(
      "rules",
    );
  });
});
