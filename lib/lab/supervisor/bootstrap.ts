import { componentsOf, isReplaced } from "../../config/lab-options.js";
import { APPROVER, ETCD_MANAGER } from "../../objects/names.js";
import { at, paths } from "../../objects/paths.js";
import { isIssued, isPending, isReady, isSettled, nameOf } from "../../objects/read.js";
import type { ClusterOperator, Csr, KubeObject, Machine, Pod } from "../../objects/types.js";
import { minutes } from "../../support/duration.js";
import { messageOf } from "../../support/errors.js";
import { notYet, type NotYet } from "../../support/wait.js";
import { startControllers } from "../controllers/start.js";
import { serveOldCsrUsages } from "../openshift-nodes/csr-usages.js";
import { attachKubelet, detachKubelet } from "../openshift-nodes/kubelet.js";
import { Api, tolerate } from "../shared/api.js";
import { log } from "../shared/control-loop.js";
import { API_PORT, API_READY_FLAG, type Manifest } from "../shared/spec.js";
import { addOnsOf } from "./add-ons.js";
import type { Instance } from "./cloud.js";
import { createObject, installation } from "./cluster-objects.js";
import { installEtcd, installOperand, KUBERNETES_OPERANDS, peerUrlOf } from "./control-plane.js";
import { bootFirstHosts, createFirstHosts, type Tell } from "./first-hosts.js";
import type { Host } from "./host.js";
import { installKops, labelKopsNodes } from "./kops.js";
import { installOwn } from "./own-install.js";
import { Seed } from "./seed.js";
import type { World } from "./world.js";

const PACE = { timeoutMs: minutes(2), intervalMs: 80 };

/** Installs a three-master cluster and returns when it is healthy. */
export async function bootstrap(world: World, bastion: Host, tell: Tell): Promise<void> {
  const { api, spec, pki } = world;
  const isKops = spec.options.flavor === "kops";
  const instances = await createFirstHosts(world);
  const masters = instances.filter(({ role }) => role === "master");
  (isKops ? installKops : installOpenShift)(masters, world);
  if (spec.nodePrograms && world.flavor.hasOldCsrUsages) await serveOldCsrUsages(pki);
  const stage = await bootFirstHosts(world, bastion, tell, PACE);

  const { foundation, contents } = installation(world);
  const etcd = { host: masters[0]?.host.address ?? "", port: isKops ? ETCD_MANAGER.ports.main.client : 2379 };
  const seeded = [...foundation, ...contents].filter(({ apiVersion }) =>
    /^(rbac|apiextensions)/.test(apiVersion ?? ""),
  );
  const seed = new Seed(spec, seeded, new Api({ ...etcd, ca: pki.etcd.pair.cert, ...pki.etcdClient }));
  seed.sow().catch((error: unknown) => log(`the store was not seeded: ${messageOf(error)}`));

  // An API server takes writes a second before it is ready, and so before the load balancer leads to it.
  const first = new Api({ host: etcd.host, port: API_PORT, ca: pki.kube.pair.cert, ...pki.admin });
  await stage("etcd and the API servers", () => first.send("GET", "/version"));
  const install = (objects: Manifest[]): Promise<void> => {
    const left = new Set(objects);
    return stage("the cluster's objects", async () => {
      const outcomes = await Promise.allSettled(
        [...left].map((one) => createObject(first, one).then(() => left.delete(one))),
      );
      const failure = outcomes.find((outcome) => outcome.status === "rejected");
      return failure && notYet(messageOf(failure.reason));
    });
  };
  await install(foundation);
  await Promise.all([install(contents), stage("the load balancer", () => api.send("GET", "/readyz"))]);
  await Promise.all([
    Promise.all(masters.map(({ host }) => attachKubelet(host))).then(async () => {
      if (isKops) return stage("the Nodes", () => labelKopsNodes(world));
      if (spec.options.platform === "none") await stage("the Nodes", () => labelRoles(world));
      startControllers(world);
    }),
    stage("the Nodes to join", () => admitFirstNodes(world, instances.length), "kube-controller-manager"),
  ]);
  await stage("the pods and the operators", () => becomesHealthy(world, contents), APPROVER.container);
  for (const addOn of addOnsOf(spec)) await stage(addOn.namespace, () => addOn.finish(api, instances), "");
  // A user's binary may have made roles or definitions of its own.
  const replaced = componentsOf(spec.options).some((one) => one.program && isReplaced(one, spec.options));
  if (!replaced) await seed.keep().catch((error: unknown) => log(`no seed was kept: ${messageOf(error)}`));
  await installOwn(world, stage, tell);
}

function installOpenShift(masters: Instance[]): void {
  const members = masters.map(({ host }) => `${host.name}=${peerUrlOf(host)}`);
  for (const { host } of masters) {
    detachKubelet(host);
    installEtcd(host, members, "new");
    for (const operand of KUBERNETES_OPERANDS) installOperand(host, operand);
  }
}

/** Where there are Machines, their controller does this. */
async function labelRoles({ api, cloud }: World): Promise<void> {
  for (const { host, role } of cloud.instances.filter((instance) => instance.role !== "windows")) {
    await api.patch(at(paths.nodes, host.name), { metadata: { labels: { [`node-role.kubernetes.io/${role}`]: "" } } });
  }
}

/** The bootstrap approver. It ends before the lab is ready, so it admits no replacement. */
async function admitFirstNodes({ api }: World, count: number): Promise<NotYet | undefined> {
  const csrs = await api.list<Csr>(paths.csrs);
  const conditions = [
    { type: "Approved", status: "True", reason: "KubectlApprove", message: "Approved at installation" },
  ];
  for (const csr of csrs.filter(isPending)) {
    await api
      .send("PUT", at(paths.csrs, nameOf(csr), "approval"), { ...csr, status: { conditions } })
      .catch(tolerate(409));
  }
  const issued = csrs.filter(isIssued).length;
  return issued >= 2 * count ? undefined : notYet(`${issued} of ${2 * count} certificates issued`);
}

async function becomesHealthy(world: World, installed: Manifest[]): Promise<NotYet | undefined> {
  const { api, cloud, spec } = world;
  const isKops = spec.options.flavor === "kops";
  const [pods, operators, machines] = await Promise.all([
    api.list<Pod>(paths.allPods),
    isKops ? [] : api.list<ClusterOperator>(paths.clusterOperators),
    isKops ? [] : api.list<Machine>(paths.machines),
  ]);
  const linuxHosts = cloud.instances.filter(({ role }) => role !== "windows").length;
  const lacksPods = ({ kind, metadata, spec }: Manifest): boolean => {
    const { replicas } = (spec ?? {}) as { replicas?: number };
    const wanted = { Deployment: replicas, DaemonSet: linuxHosts }[kind ?? ""];
    return pods.filter((pod) => nameOf(pod).startsWith(`${metadata.name}-`)).length < (wanted ?? 0);
  };
  const waiting: KubeObject[] = [
    ...installed.filter(lacksPods),
    ...pods.filter((pod) => !isReady(pod)),
    ...operators.filter((one) => !isSettled(one)),
    ...machines.filter(({ status }) => status?.phase !== "Running"),
  ];
  if (waiting.length > 0) return notYet(`not ready: ${waiting.map(nameOf).join(", ")}`);
  const apiServers = pods.filter(({ metadata }) => metadata.labels?.["k8s-app"] === "kube-apiserver");
  const serving = cloud.runningMasters.filter((host) => host.has(API_READY_FLAG));
  return Math.min(apiServers.length, serving.length) < 3 ? notYet("not every API server is ready") : undefined;
}
