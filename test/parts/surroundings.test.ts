import { expect } from "chai";
import { pauseHealthChecks } from "../../lib/cluster/health-checks.js";
import { undoChanges } from "../../lib/engine/undo.js";
import { CLOUD_CONTROLLER, MACHINE_NAMESPACE } from "../../lib/objects/names.js";
import { at, paths } from "../../lib/objects/paths.js";
import { nameOf } from "../../lib/objects/read.js";
import { balancerService } from "../../lib/scenarios/late-node/balancers.js";
import {
  findCloudLeader,
  requireUnexpiredCache,
  restartCloudController,
} from "../../lib/scenarios/late-node/cloud-controller.js";
import { requireBalancers } from "../../lib/scenarios/late-node/needs.js";
import { agentPods } from "../../lib/snapshot/gather-components.js";
import { minutes } from "../../lib/support/duration.js";
import { NoVerdictError, UnmetNeedError } from "../../lib/support/errors.js";
import { useBareCluster } from "../support/bare-cluster.js";
import { until } from "../support/loopback.js";
import { rejection } from "../support/rejection.js";

describe("what real clusters have around a drill, against kube-apiserver", () => {
  const bare = useBareCluster();
  before(() => bare.kube.create(paths.core("kube-system", "serviceaccounts"), { metadata: { name: "default" } }));

  async function createPod(name: string, labels: object = {}) {
    const pods = paths.pods("kube-system");
    await bare.kube.create(pods, { metadata: { name, labels }, spec: { containers: [{ name: "main", image: "a" }] } });
    await bare.kube.patch(at(pods, name, "status"), { status: { conditions: [{ type: "Ready", status: "True" }] } });
  }

  /** Defines the resource at this path, and returns what creates its objects. */
  async function define(path: string, kind: string) {
    const [, , group, version] = path.split("/");
    const plural = path.split("/").at(-1);
    const schema = { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } };
    await bare.kube.create(paths.crds, {
      metadata: { name: `${plural}.${group}` },
      spec: {
        group,
        names: { plural, kind },
        scope: path.includes("/namespaces/") ? "Namespaced" : "Cluster",
        versions: [{ name: version, served: true, storage: true, schema }],
      },
    });
    await until(`${plural} to be served`, async () => Boolean(await bare.kube.listIfServed(path)));
    return (object: object) => bare.kube.create(path, { apiVersion: `${group}/${version}`, kind, ...object });
  }

  it("pauses the health checks that cover a master, and takes back only its own pauses", async () => {
    const { kube } = bare;
    await kube.create(paths.namespaces, { metadata: { name: MACHINE_NAMESPACE } });
    const [machine, ofMachines, ofNodes] = await Promise.all([
      define(paths.machines, "Machine"),
      define(paths.machineHealthChecks, "MachineHealthCheck"),
      define(paths.nodeHealthChecks, "NodeHealthCheck"),
    ]);
    const metadata = { name: "a", labels: { role: "master" } };
    const check = (name: string, selector: object, more = {}) => ({ metadata: { name }, spec: { selector, ...more } });
    const role = (operator: string, ...values: string[]) => ({ matchExpressions: [{ key: "role", operator, values }] });
    await Promise.all([
      kube.create(paths.nodes, { metadata }),
      machine({ metadata, status: { nodeRef: { name: "a" } } }),
      ofMachines(check("masters", { matchLabels: { role: "master" } })),
      ofMachines(check("workers", role("NotIn", "master"))),
      ofMachines({ metadata: { name: "paused", annotations: { "cluster.x-k8s.io/paused": "" } } }),
      ofNodes(check("masters", role("Exists"), { pauseRequests: ["upgrade"] })),
      ofNodes(check("workers", role("In", "worker"))),
    ]);
    const pauses = async () => [
      ...(await kube.list(paths.machineHealthChecks)).items.filter(({ metadata }) => metadata.annotations).map(nameOf),
      ...(await kube.list(paths.nodeHealthChecks)).items.map(({ spec }) => spec.pauseRequests?.join()),
    ];

    const cluster = bare.cluster();
    await pauseHealthChecks(cluster, [{ name: "a" }]);
    expect(await pauses()).to.eql(["masters", "paused", "upgrade,quorum-drill", undefined]);
    await kube.patch(at(paths.nodeHealthChecks, "masters"), { spec: { pauseRequests: ["quorum-drill", "repair"] } });
    await undoChanges(cluster);
    expect(await pauses()).to.eql(["paused", "repair", undefined]);
  });

  it("finds remediation agents by their old label and by their new ones, each once", async () => {
    const old = { app: "self-node-remediation-agent" };
    const current = { "app.kubernetes.io/name": "self-node-remediation", "app.kubernetes.io/component": "agent" };
    await Promise.all([createPod("old", old), createPod("new", current), createPod("both", { ...old, ...current })]);
    expect((await agentPods(bare.kube)).map(nameOf).sort()).to.eql(["both", "new", "old"]);
  });

  it("skips a cloud whose controller has made no load balancer, and asks IBM for a private one", async () => {
    const cluster = bare.cluster();
    const lookAt = (platform: string) => requireBalancers({ access: cluster, facts: { platform } });
    await lookAt("ibmcloud");
    const { metadata } = await balancerService.apply(cluster, { name: "web" });
    expect(metadata.annotations["service.kubernetes.io/ibm-load-balancer-cloud-provider-ip-type"]).to.equal("private");
    for (const platform of ["nutanix", "vsphere"]) await rejection(lookAt(platform), UnmetNeedError);
    const finalizers = [CLOUD_CONTROLLER.finalizer];
    await bare.kube.patch(at(paths.core("default", "services"), "web"), { metadata: { finalizers } });
    await lookAt("vsphere");
  });

  it("counts a cloud controller's cache from when it took the Lease, and for 15 minutes on Azure", async () => {
    const { kube } = bare;
    const leases = paths.leases("kube-system");
    await Promise.all([createPod("cloud-controller-1"), createPod("cloud-controller-2")]);
    await kube.create(leases, {
      metadata: { name: CLOUD_CONTROLLER.lease },
      spec: { holderIdentity: "cloud-controller-1_a" },
    });
    const reportedAtMs: number[] = [];
    const cluster = { ...bare.cluster(), report: () => reportedAtMs.push(Date.now()) };
    const restarting = restartCloudController(cluster, await findCloudLeader(kube, "kube-system"));
    await until("the old Lease to be waited for", () => reportedAtMs.length >= 2);
    await kube.patch(at(leases, CLOUD_CONTROLLER.lease), { spec: { holderIdentity: "cloud-controller-2_b" } });
    const takenAtMs = Date.now();
    expect((await restarting).cachesEmptyAtMs).to.be.within(reportedAtMs[0], takenAtMs);

    const after = (age: number, platform: string) => () =>
      requireUnexpiredCache(bare.cluster({ facts: { platform } }), { cachesEmptyAtMs: Date.now() - minutes(age) });
    expect(after(12, "azure")).not.to.throw();
    expect(after(12, "aws")).to.throw(NoVerdictError);
    expect(after(15, "azure")).to.throw(NoVerdictError);
  });
});
