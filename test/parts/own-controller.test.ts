import { inspect } from "node:util";
import { expect } from "chai";
import { Kube, KubeError } from "../../lib/access/kube.js";
import { loadKubeTarget } from "../../lib/access/kubeconfig.js";
import { Journal } from "../../lib/engine/journal.js";
import { createObject, patchObject } from "../../lib/cluster/own-objects.js";
import { findResource } from "../../lib/engine/resources.js";
import { chooseTouches } from "../../lib/subjects/pinned/auto-touch.js";
import { createSample } from "../../lib/subjects/pinned/samples.js";
import { findPinned } from "../../lib/subjects/pinned/find.js";
import { paths } from "../../lib/objects/paths.js";
import { NoVerdictError, RefusedError } from "../../lib/support/errors.js";
import { type ApiServer, base64, startApiServer, writeKubeconfig } from "../support/api-server.js";
import { suiteFolder, until } from "../support/loopback.js";
import { rejection } from "../support/rejection.js";

describe("a team's own controller, against kube-apiserver", () => {
  const inFolder = suiteFolder();
  let api: ApiServer;
  let kube: Kube;

  before(async () => {
    api = await startApiServer(inFolder());
    const cluster = { server: api.url, "certificate-authority-data": base64(api.serving.cert) };
    const KUBECONFIG = writeKubeconfig(inFolder("kubeconfig"), cluster, { token: api.adminToken });
    kube = new Kube(await loadKubeTarget({ KUBECONFIG }), { requestTimeoutMs: 60_000, retryForMs: 60_000 });
    await kube.text("/readyz");
    await until("the default namespace", async () => (await kube.get(`${paths.namespaces}/default`)) !== undefined);
  });
  after(async () => {
    kube?.close();
    await api?.stop();
  });

  describe("--pin", () => {
    const master = (...taints: object[]) => ({
      metadata: { name: "m", labels: { zone: "a", cores: "4" } },
      spec: { taints },
    });

    /** A Deployment of one replica in a new namespace, with that many Ready pods under its selector. */
    async function install(namespace: string, { pods = 1, selector = "", placement = {} } = {}) {
      const annotations = { "openshift.io/node-selector": selector };
      await kube.create(paths.namespaces, { metadata: { name: namespace, annotations } });
      await kube.create(paths.core(namespace, "serviceaccounts"), { metadata: { name: "default" } });
      const [labels, spec] = [{ app: "web" }, { containers: [{ name: "web", image: "web" }], ...placement }];
      await kube.create(paths.deployments(namespace), {
        metadata: { name: "web" },
        spec: { selector: { matchLabels: labels }, template: { metadata: { labels }, spec } },
      });
      for (let index = 0; index < pods; index++) {
        await kube.create(paths.pods(namespace), { metadata: { name: `web-${index}`, labels }, spec });
        const status = { conditions: [{ type: "Ready", status: "True" }] };
        await kube.patch(`${paths.pods(namespace)}/web-${index}/status`, { status });
      }
      return `${namespace}/web`;
    }
    const refusalOf = async (title: string, node = master()) =>
      (await rejection(findPinned(kube, title, [node]), RefusedError)).message;

    it("refuses a taint beside the role's", async () => {
      const title = await install("tainted");
      const role = { key: "node-role.kubernetes.io/master", effect: "NoSchedule" };
      expect(await findPinned(kube, title, [master(role)])).to.include({ tolerationsToExtend: null });
      expect(await refusalOf(title, master(role, { key: "infra", effect: "NoSchedule" }))).to.include("a taint");
    });

    it("compares a toleration's value with the taint's", async () => {
      const tolerations = [{ key: "team", value: "a" }, { key: "bare" }, { key: "any", operator: "Exists" }];
      const title = await install("valued", { placement: { tolerations } });
      const taint = (key: string, value?: string) => ({ key, value, effect: "NoSchedule" });
      const tolerated = master(taint("team", "a"), taint("bare"), taint("any", "b"));
      expect(await findPinned(kube, title, [tolerated])).to.include({ tolerationsToExtend: undefined });
      for (const other of [taint("team", "b"), taint("team"), taint("bare", "b")]) {
        expect(await refusalOf(title, master(other))).to.include("a taint");
      }
    });

    it("compares the values of every kind of nodeAffinity", async () => {
      const requiring = (namespace: string, term: object): Promise<string> => {
        const nodeAffinity = { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: [term] } };
        return install(namespace, { placement: { affinity: { nodeAffinity } } });
      };
      const cores = (operator: string, value: string) => ({ key: "cores", operator, values: [value] });
      const named = (name: string) => [{ key: "metadata.name", operator: "In", values: [name] }];
      const met = { matchExpressions: [cores("Gt", "3"), cores("Lt", "10")], matchFields: named("m") };
      expect(await findPinned(kube, await requiring("met", met), [master()])).to.include({ replicas: 1 });
      for (const [namespace, term] of Object.entries({
        more: { matchExpressions: [cores("Gt", "4")] },
        fewer: { matchExpressions: [cores("Lt", "4")] },
        named: { matchFields: named("another") },
      })) {
        expect(await refusalOf(await requiring(namespace, term))).to.include("nodeAffinity");
      }
    });

    it("refuses a volume that the master it would land on cannot mount", async () => {
      const volumes = [{ name: "data", persistentVolumeClaim: { claimName: "data" } }];
      const title = await install("stored", { placement: { volumes } });
      const [accessModes, capacity] = [["ReadWriteOnce"], { storage: "1Gi" }];
      const required = { nodeSelectorTerms: [{ matchExpressions: [{ key: "zone", operator: "In", values: ["a"] }] }] };
      const spec = { accessModes, capacity, local: { path: "/data" }, nodeAffinity: { required } };
      await kube.create("/api/v1/persistentvolumes", { metadata: { name: "disk" }, spec });
      await kube.create(paths.core("stored", "persistentvolumeclaims"), {
        metadata: { name: "data" },
        spec: { accessModes, volumeName: "disk", resources: { requests: capacity } },
      });
      const [near, far] = [master(), { ...master(), metadata: { name: "far", labels: { zone: "b" } } }];
      expect(await findPinned(kube, title, [near, far], [near])).to.include({ replicas: 1 });
      const { message } = await rejection(findPinned(kube, title, [near, far], [far]), RefusedError);
      expect(message).to.include("the volume data, which far cannot mount");
    });

    it("refuses a selector that takes in another's pods", async () => {
      expect(await refusalOf(await install("shared", { pods: 2 }))).to.include("selects more than its 1 pods");
    });

    it("refuses a namespace that keeps its pods off the masters, and no other", async () => {
      const title = await install("workers", { selector: "zone=a, node-role.kubernetes.io/worker=" });
      expect(await refusalOf(title)).to.include("namespace that selects Nodes with node-role.kubernetes.io/worker=,");
      const zoned = await install("zoned", { selector: "zone=a" });
      expect(await findPinned(kube, zoned, [master()])).to.include({ replicas: 1 });
    });
  });

  describe("--touch auto", () => {
    const clusterOf = (target: string) => {
      const outage = { survivor: { name: "m", machineName: "" }, victims: [], plan: { touch: ["auto"] } };
      const journal = new Journal({ runId: "a1b2c3", target, copies: [], entries: [], ...outage } as never);
      return { kube, journal, signal: new AbortController().signal };
    };
    const watchOf = (name: string, scope: object = {}) => {
      const [resource, ...group] = name.split(".");
      return { user: "", process: "", resource, group: group.join("."), ...scope };
    };
    const touchesIn = ({ journal }) => (journal.data.touches ?? []).map(({ name }) => name);

    it("finds an object within each watch's selectors", async () => {
      await kube.create(paths.namespaces, { metadata: { name: "typed" } });
      for (const type of ["a", "b"])
        await kube.create(paths.core("typed", "secrets"), { metadata: { name: type }, type: `example.com/${type}` });
      const cluster = clusterOf("cluster");
      const watches = ["a", "b", "c"].map((type) => watchOf("secrets", { fieldSelector: `type=example.com/${type}` }));
      const obstacles = await chooseTouches(cluster, [...watches, watchOf("nodes", { labelSelector: "gpu" })], "typed");
      expect([touchesIn(cluster), [...obstacles.keys()].map(({ resource }) => resource)]).to.eql([
        ["a", "b"],
        ["secrets", "nodes"],
      ]);
    });

    it("makes on a lab one of each built-in kind that the API server accepts, and no Node", async () => {
      await kube.create(paths.namespaces, { metadata: { name: "made" } });
      await kube.create(paths.core("made", "serviceaccounts"), { metadata: { name: "default" } });
      const kinds = `configmaps secrets services endpoints pods persistentvolumeclaims endpointslices.discovery.k8s.io
        ingresses.networking.k8s.io ingressclasses.networking.k8s.io networkpolicies.networking.k8s.io jobs.batch cronjobs.batch
        poddisruptionbudgets.policy deployments.apps replicasets.apps statefulsets.apps daemonsets.apps controllerrevisions.apps nodes`;
      const watches = kinds.split(/\s+/).map((name) => watchOf(name, { labelSelector: "tier in (gold),paid,!free" }));
      const obstacles = await chooseTouches(clusterOf("lab"), watches, "made");
      expect([...obstacles.keys()].map(({ resource }) => resource)).to.eql(["nodes"]);
      const { items } = await kube.list(paths.pods("made"), { labelSelector: "tier=gold,paid" });
      expect(items).to.have.length(1);
    });

    it("makes on a cluster no endpoint for a real Service, and nothing that a cloud acts on", async () => {
      const cluster = clusterOf("cluster");
      const wanted = {
        "endpointslices.discovery.k8s.io": "kubernetes.io/service-name=checkout",
        "ingresses.networking.k8s.io": undefined,
      };
      for (const [name, labelSelector] of Object.entries(wanted)) {
        const made = await createSample(cluster, await findResource(kube, name, ""), watchOf(name, { labelSelector }), {
          home: "default",
          role: "removed",
        });
        expect(made).to.be.a("string");
      }
      expect(cluster.journal.data.entries).to.eql([]);
    });
  });

  it("does not journal a patch that is rejected, whose undo might be too", async () => {
    const journal = new Journal({ runId: "a1b2c3", copies: [], entries: [] } as never);
    const cluster = { kube, journal, signal: new AbortController().signal } as never;
    const patching = patchObject(
      cluster,
      `${paths.namespaces}/default`,
      { metadata: { labels: { "no way": "" } } },
      {},
    );
    expect((await rejection(patching, KubeError)).status).to.equal(422);
    expect(journal.data.entries).to.eql([]);
  });

  it("keeps the data of a rejected Secret out of the error and the journal", async () => {
    const journal = new Journal({ runId: "a1b2c3", copies: [], entries: [] } as never);
    const cluster = { kube, journal, signal: new AbortController().signal } as never;
    const secret = { apiVersion: "v1", kind: "Secret", metadata: { name: "key" }, stringData: { "sesame!": "a" } };
    const error = await rejection(createObject(cluster, secret), NoVerdictError);
    expect(error.message).to.include("rejects the Secret key");
    expect(inspect([error, journal.data], { depth: null })).not.to.include("sesame");
  });
});
