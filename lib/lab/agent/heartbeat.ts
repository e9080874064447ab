import { readFileSync } from "node:fs";
import { KUBELET_PORT } from "../../objects/names.js";
import { at, paths } from "../../objects/paths.js";
import { isReady } from "../../objects/read.js";
import type { Node } from "../../objects/types.js";
import { tolerate, type Api } from "../shared/api.js";
import type { HostConfig } from "../shared/spec.js";
import { now } from "./container.js";

const LEASES = paths.leases("kube-node-lease");

export const CAPACITY = { cpu: "4", memory: "16Gi", pods: "250" };

const readLine = (path: string): string => readFileSync(path, "utf8").trim();

export const ownerReferenceTo = (node: Node): object => ({
  apiVersion: "v1",
  kind: "Node",
  name: node.metadata.name,
  uid: node.metadata.uid,
});

const readBootId = (): string => readLine("/proc/sys/kernel/random/boot_id");

/** Renews the Node's Lease. Status is written only when it is wrong. */
export async function heartbeat(api: Api, host: HostConfig): Promise<void> {
  const bootID = readBootId();
  const node = await api.send<Node>("GET", at(paths.nodes, host.nodeName));
  if (!isReady(node) || node.status?.nodeInfo?.bootID !== bootID) {
    await api.patch(at(paths.nodes, host.nodeName, "status"), { status: statusOf(host, bootID) });
  }
  const renewTime = new Date().toISOString().replace("Z", "000Z");
  const lease = {
    metadata: { name: host.nodeName, ownerReferences: [ownerReferenceTo(node)] },
    spec: { holderIdentity: host.nodeName, leaseDurationSeconds: 40, renewTime },
  };
  if (!(await api.patch(at(LEASES, host.nodeName), lease).catch(tolerate(404)))) await api.create(LEASES, lease);
}

export async function register(api: Api, host: HostConfig): Promise<Node> {
  const known = await api.get<Node>(at(paths.nodes, host.nodeName));
  if (known) return known;
  return api.create(paths.nodes, {
    // NodeRestriction lets no kubelet name its own role, so the machine controller adds that label.
    metadata: {
      name: host.nodeName,
      labels: {
        "kubernetes.io/hostname": host.nodeName,
        "kubernetes.io/os": "linux",
        "kubernetes.io/arch": process.arch.replace("x64", "amd64"),
        ...host.labels,
      },
    },
    spec: { providerID: host.providerID, taints: host.taints },
    status: statusOf(host, readBootId()),
  });
}

function statusOf(host: HostConfig, bootID: string): object {
  const times = { lastHeartbeatTime: now(), lastTransitionTime: now() };
  return {
    capacity: CAPACITY,
    allocatable: CAPACITY,
    addresses: [
      { type: "InternalIP", address: host.address },
      { type: "Hostname", address: host.nodeName },
      ...host.dnsNames.map((address) => ({ type: "InternalDNS", address })),
    ],
    daemonEndpoints: { kubeletEndpoint: { Port: KUBELET_PORT } },
    nodeInfo: {
      bootID,
      machineID: readLine("/etc/machine-id"),
      operatingSystem: "linux",
      osImage: host.osImage,
      kubeletVersion: "simulated",
    },
    conditions: [{ type: "Ready", status: "True", reason: "KubeletReady", ...times }],
  };
}
