import { componentsOf } from "../../config/lab-options.js";
import { APPROVER, ETCD_MANAGER } from "../../objects/names.js";
import { at, paths } from "../../objects/paths.js";
import { containerStatusOf, isIssued, isPending, isReady, isSettled, nameOf } from "../../objects/read.js";
import type { ClusterOperator, Csr, KubeObject, Machine, Pod } from "../../objects/types.js";
import { minutes } from "../../support/duration.js";
import { DeadlineError, messageOf, RefusedError } from "../../support/errors.js";
import { NotYet, notYet, waitFor } from "../../support/wait.js";
import { startControllers } from "../controllers/start.js";
import { serveOldCsrUsages } from "../openshift-nodes/csr-usages.js";
import { attachKubelet, detachKubelet } from "../openshift-nodes/kubelet.js";
import { findBrokenRealPart, nodeLogTail } from "../real/post-mortem.js";
import { Api, tolerate } from "../shared/api.js";
import { log } from "../shared/control-loop.js";
import { ownBinaryOf } from "../shared/images.js";
import { API_READY_FLAG, type Manifest } from "../shared/spec.js";
import { addOnsOf, countOf } from "./add-ons.js";
import type { Instance, InstanceRequest } from "./cloud.js";
import { createObject, installation } from "./cluster-objects.js";
import { installEtcd, installOperand, KUBERNETES_OPERANDS, peerUrlOf } from "./control-plane.js";
import { ZONES } from "./flavors.js";
import type { Host } from "./host.js";
import { installKops, labelKopsNodes } from "./kops.js";
import { installOwn } from "./own-install.js";
import { findBrokenPart, logTail } from "./post-mortem.js";
import { Seed } from "./seed.js";
import type { World } from "./world.js";

const STAGE_TIMEOUT_MS = minutes(2);
const POLL_MS = 80;
/** Long enough for a binary that rejects its flags to have exited. */
const OWN_BINARY_SETTLE_MS = 1000;

/** Installs a three-master cluster and returns when it is healthy. */
export async function bootstrap(
  world: World,
  bastion: Host,
  tell: (type: "progress" | "warning", text: string) => void,
): Promise<void> {
  const { cloud, api, spec, pki } = world;
  const isKops = spec.options.flavor === "kops";
  const instances = await Promise.all(firstHosts(world).map((request) => cloud.create(request)));
  const masters = instances.filter(({ role }) => role === "master");
  (isKops ? installKops : installOpenShift)(masters, world);
  if (spec.nodePrograms && world.flavor.hasOldCsrUsages) await serveOldCsrUsages(pki);
  await Promise.all([
    ...instances.map((instance) => cloud.boot(instance)),
    bastion.install().then(() => bastion.powerOn()),
  ]);

  const { foundation, contents } = installation(world);
  const etcd = { host: masters[0]?.host.address ?? "", port: isKops ? ETCD_MANAGER.ports.main.client : 2379 };
  const seeded = [...foundation, ...contents].filter(({ apiVersion }) =>
    /^(rbac|apiextensions)/.test(apiVersion ?? ""),
  );
  const seed = new Seed(spec, seeded, new Api({ ...etcd, ca: pki.etcd.pair.cert, ...pki.etcdClient }));
  seed.sow().catch((error: unknown) => log(`the store was not seeded: ${messageOf(error)}`));

  const hosts = instances.map(({ host }) => host);
  const stage = async (
    what: string,
    container: string,
    probe: () => Promise<unknown> | NotYet | undefined,
  ): Promise<void> => {
    tell("progress", `waiting for ${what}`);
    log(`waiting for ${what}`);
    await waitFor({ what, timeoutMs: STAGE_TIMEOUT_MS, intervalMs: POLL_MS }, () => {
      const broken = (spec.nodePrograms ? findBrokenRealPart : findBrokenPart)([bastion, ...hosts]);
      if (broken) throw new Error(broken);
      return Promise.resolve(probe()).catch((error: unknown) => {
        if (error instanceof RefusedError) throw error;
        return notYet(messageOf(error));
      });
    }).catch((error: unknown) => {
      const suspect = (masters.find(({ host }) => !host.has(API_READY_FLAG)) ?? masters[0])?.host ?? bastion;
      if (!(error instanceof DeadlineError)) throw error;
      throw new Error(`${error.message}. ${spec.nodePrograms ? nodeLogTail(suspect) : logTail(suspect, container)}`);
    });
  };

  await stage("etcd and the API servers", "kube-apiserver", () =>
    hosts.some((host) => host.has(API_READY_FLAG)) ? undefined : notYet("no API server is ready"),
  );
  const install = (objects: Manifest[]): Promise<void> => {
    const left = new Set(objects);
    return stage("the cluster's objects", "kube-apiserver", async () => {
      const outcomes = await Promise.allSettled(
        [...left].map((one) => createObject(api, one).then(() => left.delete(one))),
      );
      const failure = outcomes.find((outcome) => outcome.status === "rejected");
      return failure && notYet(messageOf(failure.reason));
    });
  };
  await Promise.all([
    install(foundation)
      .then(() => Promise.all([install(contents), ...masters.map(({ host }) => attachKubelet(host))]))
      .then(async () => {
        if (isKops) return stage("the Nodes", "kube-apiserver", () => labelKopsNodes(world));
        if (spec.options.platform === "none") await stage("the Nodes", "kube-apiserver", () => labelRoles(world));
        startControllers(world);
      }),
    stage("the Nodes to join", "kube-controller-manager", () => admitFirstNodes(world, instances.length)),
  ]);
  await stage("the pods and the operators", APPROVER.container, () => becomesHealthy(world, contents));
  for (const addOn of addOnsOf(spec)) await stage(addOn.namespace, "", () => addOn.finish(api, instances));
  // A user's binary may have made roles or definitions of its own.
  const replaced = componentsOf(spec.options).some((one) => one.program && ownBinaryOf(one, spec.options));
  if (!replaced) await seed.keep().catch((error: unknown) => log(`no seed was kept: ${messageOf(error)}`));
  await installOwn(
    world,
    (what, probe) => stage(what, "kube-apiserver", probe),
    (text) => tell("warning", text),
  );
  if (Object.keys(spec.options.binaries).length > 0) await stage("your binaries", "", () => ownBinariesSettle(world));
}

function firstHosts({ spec }: World): InstanceRequest[] {
  const zones = ZONES[spec.options.platform];
  const some = (role: string, length: number): InstanceRequest[] =>
    Array.from({ length }, (_, index) => ({
      machineName: `${role}-${index}`,
      role,
      zone: zones[index % zones.length] ?? "",
    }));
  return [
    ...some("master", zones.length),
    ...some("worker", countOf(spec, "workers")),
    ...some("windows", countOf(spec, "windowsHosts")),
  ];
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
    const wanted = { Deployment: (spec as { replicas?: number } | undefined)?.replicas, DaemonSet: linuxHosts }[
      kind ?? ""
    ];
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

const firstSeenAt = new Map<string | undefined, number>();

export async function ownBinariesSettle({ api, spec: { options } }: World): Promise<NotYet | undefined> {
  const pods = await api.list<Pod>(paths.allPods);
  if (!pods.every(isReady)) return notYet("a binary has exited");
  const processes = componentsOf(options)
    .filter((component) => ownBinaryOf(component, options))
    .flatMap(({ namespace, container }) =>
      pods
        .filter(({ metadata }) => metadata.namespace === namespace)
        .flatMap((pod) => containerStatusOf(pod, container)?.containerID ?? []),
    );
  for (const id of processes) if (!firstSeenAt.has(id)) firstSeenAt.set(id, Date.now());
  const settled = processes.every((id) => Date.now() - (firstSeenAt.get(id) ?? 0) >= OWN_BINARY_SETTLE_MS);
  return settled ? undefined : notYet("a binary is starting");
}
