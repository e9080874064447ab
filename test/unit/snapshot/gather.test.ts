import { expect } from "chai";
import { load } from "js-yaml";
import { writeFile } from "node:fs/promises";
import { KubeError, type Kube, type Query } from "../../../lib/access/kube.js";
import { diagnose } from "../../../lib/diagnosis/diagnose.js";
import { APPROVER, MACHINE_NAMESPACE, REMEDIATION } from "../../../lib/objects/names.js";
import { at, paths } from "../../../lib/objects/paths.js";
import type { Pod } from "../../../lib/objects/types.js";
import type { Wanted } from "../../../lib/snapshot/gather-included.js";
import { CORE_COLLECTIONS, CRDS, OTHER_COLLECTIONS, pathOf } from "../../../lib/snapshot/gather-collections.js";
import { Gatherer } from "../../../lib/snapshot/gather.js";
import { readSnapshot } from "../../../lib/snapshot/read.js";
import { capture, filesIn, scratch } from "./files.js";

const SECRET = "hunter2";
const NODE = { metadata: { name: "a" }, status: { conditions: [{ type: "Ready", status: "True" }] } };

function pod(namespace: string, name: string, container: string, restartCount = 0): object {
  const containers = [{ name: container, args: [SECRET], env: [{ name: "KEY", value: SECRET }] }];
  return {
    metadata: { namespace, name, annotations: { applied: SECRET } },
    spec: { nodeName: "a", containers },
    status: { containerStatuses: [{ name: container, restartCount }] },
  };
}

const APPLIED = "kubectl.kubernetes.io/last-applied-configuration";
const SETTINGS = {
  name: "main",
  image: "example/main",
  command: [SECRET],
  args: [`--token=${SECRET}`],
  env: [
    { name: "API_TOKEN", value: SECRET },
    { name: "HTTP_PROXY", value: `bob:${SECRET}@proxy:3128` },
    { name: "HTTPS_PROXY", value: `http://bob@corp.example:${SECRET}@proxy` },
  ],
  livenessProbe: { httpGet: { httpHeaders: [{ name: "Authorization", value: SECRET }] } },
};

/** An object of no one kind, with a secret wherever some kind can hold one. */
function withSettings(name: string, namespace?: string): object {
  const podSpec = { containers: [SETTINGS], initContainers: [SETTINGS], ephemeralContainers: [SETTINGS] };
  const machineSpec = { providerSpec: { value: { password: SECRET } } };
  return {
    metadata: { name, namespace, annotations: { [APPLIED]: SECRET, "example.com/webhook": SECRET } },
    spec: {
      ...podSpec,
      ...machineSpec,
      template: { spec: { ...podSpec, ...machineSpec } },
      extra: { token: [SECRET] },
      observedConfig: { proxy: SECRET },
      upstream: `https://updates.example/?token=${SECRET}`,
      conversion: { webhook: { clientConfig: { url: SECRET } } },
    },
    status: {
      providerStatus: { key: SECRET },
      containerStatuses: [{ name: "main", state: { terminated: { message: SECRET } } }],
      conditions: [{ type: "Degraded", message: `cannot reach http://bob@corp.example:${SECRET}@proxy:3128/` }],
    },
  };
}

/** Gathers from an API that has only Kubernetes' own groups, apart from what `served` adds by path and selector. */
async function gather(
  served: Record<string, object[]>,
  definitions: string[] = [],
  work = (gatherer: Gatherer): Promise<void> => gatherer.gatherAll(),
) {
  const lists: Record<string, object[]> = { [paths.nodes]: [NODE], ...served };
  const list = (path: string, { labelSelector, fieldSelector = labelSelector }: Query = {}) => {
    const items = lists[fieldSelector ? `${path}?${fieldSelector}` : path];
    return Promise.resolve(
      !items && /(openshift|medik8s)\.io/.test(path) ? undefined : { items: items ?? [], resourceVersion: "1" },
    );
  };
  const kube = {
    options: {},
    with: () => kube,
    list,
    listIfServed: list,
    get: (path: string) => Promise.resolve(definitions.includes(path) ? withSettings("definition") : undefined),
    download: (_path: string, { previous }: Query, file: string) =>
      previous === "true"
        ? Promise.reject(new KubeError("no such container", { status: 400 }))
        : writeFile(file, "started\n"),
  };
  const gatherer = new Gatherer(kube as unknown as Kube, scratch());
  await work(gatherer);
  return { warnings: gatherer.warnings, files: filesIn(gatherer.root), snapshot: await readSnapshot(gatherer.root) };
}

describe("gathering", () => {
  it("passes a cluster that is not OpenShift, without a warning", async () => {
    const { warnings, snapshot } = await gather({});
    expect(warnings).to.eql([]);
    expect(diagnose(snapshot)).to.deep.include({ verdict: "pass", warnings: [] });
  });

  it("gives no verdict when the Machine API is defined, or named by a Node, but does not answer", async () => {
    const defined = await gather({}, [at(paths.crds, "machines.machine.openshift.io")]);
    const metadata = { name: "a", annotations: { "machine.openshift.io/machine": "a" } };
    const named = await gather({ [paths.nodes]: [{ ...NODE, metadata }] });
    for (const { snapshot } of [defined, named]) {
      expect(diagnose(snapshot).checks.find(({ id }) => id === "machines-have-nodes")?.status).to.equal("unknown");
    }
  });

  it("takes the components' pods and logs, without their settings", async () => {
    const { warnings, files, snapshot } = await gather({
      [paths.pods("kube-system")]: [
        pod("kube-system", "etcd-manager-events-a", "etcd-manager", 1),
        pod("kube-system", "aws-cloud-controller-manager-1", "aws-cloud-controller-manager"),
        pod("kube-system", "coredns-1", "coredns"),
      ],
      [`${paths.allPods}?${REMEDIATION.agentSelector}`]: [pod("fencing", "self-node-remediation-ds-1", "manager")],
    });
    expect(warnings).to.eql([]);
    expect(snapshot.signLogs.map(({ pod }) => pod)).to.have.members([
      "etcd-manager-events-a",
      "aws-cloud-controller-manager-1",
      "self-node-remediation-ds-1",
    ]);
    expect(snapshot.agentPods?.map(({ spec }) => spec?.nodeName)).to.eql(["a"]);
    expect(JSON.stringify(files)).not.to.include(SECRET).and.not.to.include("coredns");
  });

  it("writes no setting of any object", async () => {
    const collections = [...CORE_COLLECTIONS, ...OTHER_COLLECTIONS];
    const served = collections.map((collection): [string, object[]] => [
      pathOf(collection) + (collection.fieldSelector ? `?${collection.fieldSelector}` : ""),
      [withSettings("with-settings", collection.namespace ?? (collection.namespaced && "shop"))],
    ]);
    const { warnings, files } = await gather(
      Object.fromEntries(served),
      CRDS.map((name) => at(paths.crds, name)),
    );
    const holding = (text: string): string[] => Object.keys(files).filter((file) => files[file]?.includes(text));
    expect(warnings).to.eql([]);
    expect(holding("with-settings")).to.have.length.above(collections.length);
    expect(holding(SECRET)).to.eql([]);
  });

  it("writes all that the checks read", async () => {
    const folder = capture("stale-machine-cache");
    const itemsIn = (file: string): object[] => (JSON.parse(filesIn(folder)[file]!) as { items: object[] }).items;
    const { snapshot } = await gather({
      [paths.nodes]: itemsIn("nodes.json"),
      [paths.machines]: itemsIn("machines.json"),
      [paths.csrs]: itemsIn("csr.json"),
      [paths.pods(APPROVER.namespace)]: itemsIn("pods.json"),
    });
    const whole = await readSnapshot(folder);
    for (const kind of ["nodes", "machines", "csrs", "pods"] as const) {
      const [ours, theirs] = [snapshot, whole].map((one) => one[kind]?.map((object) => ({ ...object, source: 0 })));
      expect(ours, kind).to.eql(theirs).and.not.to.have.length(0);
    }
  });

  it("lists the pods of every namespace where omc looks for them", async () => {
    const served = {
      [paths.pods("kube-system")]: [pod("kube-system", "etcd-manager-main-a", "etcd-manager")],
      [paths.pods(MACHINE_NAMESPACE)]: [pod(MACHINE_NAMESPACE, "controllers", "machine")],
      [`${paths.allPods}?${REMEDIATION.agentSelector}`]: [
        pod("fencing", "self-node-remediation-ds-1", "manager"),
        pod(MACHINE_NAMESPACE, "self-node-remediation-ds-2", "manager"),
      ],
    };
    const { files } = await gather(served, [], async (gatherer) => {
      await gatherer.gatherAll();
      await gatherer.gatherPods([pod("kube-system", "pinned", "main")] as Pod[]);
    });
    const listed = (namespace: string): string[] =>
      (load(files[`namespaces/${namespace}/core/pods.yaml`] ?? "items: []") as { items: Pod[] }).items.map(
        ({ metadata, spec }) => `${metadata.name}/${spec?.containers?.[0]?.name}`,
      );
    expect(listed("kube-system")).to.have.members(["etcd-manager-main-a/etcd-manager", "pinned/main"]);
    expect(listed("fencing")).to.eql(["self-node-remediation-ds-1/manager"]);
    expect(listed(MACHINE_NAMESPACE)).to.have.members(["controllers/machine", "self-node-remediation-ds-2/manager"]);
  });

  describe("a resource that a suite includes", () => {
    async function include(plural: string, object: object, wanted: Wanted): Promise<unknown> {
      const resource = { apiVersion: "v1", plural, kind: "Any", namespaced: true };
      const { snapshot } = await gather({ [`/api/v1/${plural}`]: [object] }, [], (gatherer) =>
        gatherer.gatherResource(resource, wanted),
      );
      return snapshot.resources?.[plural]?.[0];
    }
    const metadata = { name: "a", labels: { app: "a" }, annotations: { [APPLIED]: SECRET, note: "kept" } };
    const workload = { metadata, spec: { replicas: 2, args: ["own"], template: { spec: { containers: [SETTINGS] } } } };

    it("is whole, except for its containers' settings and kubectl's copy of them", async () => {
      const kept = await include("things", workload, { whole: true, fields: [] });
      expect(JSON.stringify(kept)).not.to.include(SECRET);
      expect(kept).to.nested.include({
        "spec.replicas": 2,
        "spec.args[0]": "own",
        "metadata.annotations.note": "kept",
        "spec.template.spec.containers[0].image": "example/main",
        "spec.template.spec.containers[0].env[0].name": "API_TOKEN",
      });
    });

    it("has only the fields that the suite names, whatever they hold", async () => {
      const fields = ["spec.replicas", "spec.template.spec.containers.args", "status.absent"];
      expect(await include("things", workload, { whole: false, fields })).to.deep.include({
        metadata: { name: "a", labels: { app: "a" } },
        spec: { replicas: 2, template: { spec: { containers: [{ args: SETTINGS.args }] } } },
      });
    });

    it("has nothing of a Secret but its identity", async () => {
      const secret = { metadata, data: { key: SECRET } };
      const kept = await include("secrets", secret, { whole: true, fields: ["data", "metadata.annotations"] });
      expect(kept).to.nested.include({ "metadata.name": "a" });
      expect(JSON.stringify(kept)).not.to.include(SECRET);
    });
  });

  it("takes load balancers' addresses, Services' events and remediations", async () => {
    const status = { loadBalancer: { ingress: [{ hostname: "lb.example" }] } };
    const service = (name: string, type: string): object => ({
      metadata: { name, namespace: "shop", annotations: { key: SECRET } },
      spec: { type, externalName: SECRET },
      status,
    });
    const { files, snapshot } = await gather({
      [paths.allServices]: [service("inner", "ClusterIP"), service("web", "LoadBalancer")],
      "/api/v1/events?involvedObject.kind=Service": [
        { metadata: { name: "web.1", namespace: "shop" }, reason: "EnsuredLoadBalancer" },
      ],
      [`/apis/${REMEDIATION.apiVersion}/selfnoderemediations`]: [{ metadata: { name: "a", namespace: "fencing" } }],
    });
    expect(snapshot.services?.map((one) => one.status)).to.eql([undefined, status]);
    expect([snapshot.events?.length, snapshot.remediations?.length]).to.eql([1, 1]);
    expect(JSON.stringify(files)).not.to.include(SECRET);
  });
});
