// Makes a cluster with the real `kubeadm init` and `kubeadm join`.
import { createPublicKey } from "node:crypto";
import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { paths } from "../../objects/paths.js";
import { isDeleting, isReady, nameOf } from "../../objects/read.js";
import type { Node, Pod } from "../../objects/types.js";
import { minutes } from "../../support/duration.js";
import { notYet, type NotYet } from "../../support/wait.js";
import { RealHost } from "../real/host.js";
import { BOOTED_FLAG } from "../real/paths.js";
import { API_READY_FLAG } from "../shared/spec.js";
import type { Instance } from "../supervisor/cloud.js";
import { bootFirstHosts, createFirstHosts, type Tell } from "../supervisor/first-hosts.js";
import type { Host } from "../supervisor/host.js";
import { installOwn } from "../supervisor/own-install.js";
import { Authority } from "../supervisor/pki.js";
import type { World } from "../supervisor/world.js";
import { fitAddOns } from "./add-ons.js";
import {
  AUDIT_POLICY,
  initConfiguration,
  INSTALLER,
  installerFiles,
  joinConfiguration,
  newBootstrapToken,
} from "./configuration.js";

const PACE = { timeoutMs: minutes(4), intervalMs: 200 };
const MASTERS = 3;
const STATIC_PODS = 4;
const DNS_REPLICAS = 2;

/** Returns when the cluster is healthy. */
export async function installKubeadm(world: World, bastion: Host, tell: Tell): Promise<void> {
  const instances = await createFirstHosts(world);
  const hosts = instances.map(({ host }) => host).filter((host) => host instanceof RealHost);
  const [first, ...others] = hosts as [RealHost, ...RealHost[]];
  await writeInstallerFiles(world, instances);
  const stage = await bootFirstHosts(world, bastion, tell, PACE);

  const kubeadm = async (verb: string, targets: RealHost[], ...flags: string[]): Promise<void> => {
    const command = ["kubeadm", verb, `--config=${INSTALLER}/kubeadm.yaml`, ...flags];
    let ended = false;
    const work = Promise.all(targets.map((host) => host.run(command, "kubeadm.log"))).finally(() => (ended = true));
    await Promise.all([work, stage(`kubeadm ${verb}`, () => (ended ? undefined : notYet("it is still running")))]);
  };

  await stage("containerd", () =>
    hosts.every((host) => host.has(BOOTED_FLAG)) ? undefined : notYet("it is starting"),
  );
  await kubeadm("init", [first], "--skip-token-print");
  await stage("kube-proxy and CoreDNS to be configured", () => fitAddOns(world.api));
  await kubeadm("join", others);
  await stage("the Nodes and their pods", () => becomesHealthy(world));
  for (const host of hosts) rmSync(host.path(INSTALLER), { recursive: true });
  await installOwn(world, stage, tell);
}

/** The masters are handed their authorities, as in kubeadm's "manual certificate distribution". */
async function writeInstallerFiles({ spec, pki }: World, instances: Instance[]): Promise<void> {
  const token = newBootstrapToken();
  const authorities = { ca: pki.kube, "etcd/ca": pki.etcd, "front-proxy-ca": await Authority.create("front-proxy-ca") };
  for (const [index, { host, role, providerID }] of instances.entries()) {
    const configuration = index === 0 ? initConfiguration(spec, token) : joinConfiguration(token, role === "master");
    for (const [file, text] of Object.entries(installerFiles(configuration, pki.kube.pair.cert)))
      host.write(file, text);
    if (providerID) host.write("/etc/default/kubelet", `KUBELET_EXTRA_ARGS=--provider-id=${providerID}\n`);
    if (role !== "master") continue;

    host.write(AUDIT_POLICY, readFileSync(join(spec.folder, "opt/audit-policy.yaml"), "utf8"));
    for (const [name, { pair }] of Object.entries(authorities)) {
      host.write(`/etc/kubernetes/pki/${name}.crt`, pair.cert);
      host.write(`/etc/kubernetes/pki/${name}.key`, pair.key);
    }
    const publicKey = createPublicKey(pki.serviceAccountKey).export({ type: "spki", format: "pem" });
    host.write("/etc/kubernetes/pki/sa.key", pki.serviceAccountKey);
    host.write("/etc/kubernetes/pki/sa.pub", publicKey.toString());
  }
}

async function becomesHealthy({ api, cloud }: World): Promise<NotYet | undefined> {
  const [nodes, pods] = await Promise.all([api.list<Node>(paths.nodes), api.list<Pod>(paths.allPods)]);
  // etcd's pod is first probed ten seconds after its start. Each API server's readiness vouches for its own member.
  const isUp = (pod: Pod): boolean =>
    pod.metadata.labels?.component === "etcd" ? pod.status?.phase === "Running" : isReady(pod);
  const waiting = [...nodes.filter((node) => !isReady(node)), ...pods.filter((pod) => !isUp(pod) || isDeleting(pod))];
  if (waiting.length > 0) return notYet(`not ready: ${waiting.map(nameOf).join(", ")}`);
  const expected = MASTERS * STATIC_PODS + cloud.instances.length + DNS_REPLICAS;
  if (pods.length !== expected) return notYet(`${pods.length} of ${expected} pods`);
  return cloud.runningMasters.every((host) => host.has(API_READY_FLAG))
    ? undefined
    : notYet("an API server is not ready");
}
