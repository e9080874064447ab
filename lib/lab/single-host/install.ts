// The lab of an exploration: etcd, an API server and a controller manager on one host.
import { at, paths } from "../../objects/paths.js";
import { minutes } from "../../support/duration.js";

import { CAPACITY } from "../agent/heartbeat.js";
import { EXPLORED_NODE } from "../shared/explored.js";
import type { LabSpec } from "../shared/spec.js";
import { controllersOf, flags, installEtcd, installOperand, peerUrlOf } from "../supervisor/control-plane.js";
import { bootFirstHosts, type Tell } from "../supervisor/first-hosts.js";
import { installOwn } from "../supervisor/own-install.js";
import type { World } from "../supervisor/world.js";
import { bindClaims } from "./claims.js";
import { simulatePods } from "./pods.js";

const PACE = { timeoutMs: minutes(2), intervalMs: 80 };
/** No kubelet renews a Lease or asks for a certificate here. */
const NEED_A_KUBELET = ["csrapproving", "csrcleaner", "csrsigning", "nodelifecycle", "taint-eviction-controller"];
const FOR_OPERATORS = ["clusterrole-aggregation", "cronjob", "pv-protection", "pvc-protection"];

export async function installSingleHost(world: World, tell: Tell): Promise<void> {
  const { api, cloud, spec } = world;
  const { host } = await cloud.create({ machineName: EXPLORED_NODE.name, role: "master", zone: "" });
  installEtcd(host, [`${host.name}=${peerUrlOf(host)}`], "new", { "unsafe-no-fsync": "true" });
  // As JSON, every object can be read straight from etcd, in the one order in which all changes were made.
  installOperand(host, "kube-apiserver", [], flags({ "storage-media-type": "application/json", "audit-log-path": "" }));
  installOperand(host, "kube-controller-manager", [], flags({ controllers: controllers(spec), "leader-elect": false }));

  const stage = await bootFirstHosts(world, undefined, tell, PACE);
  await stage("etcd and the API server", () => api.send("GET", "/readyz"));
  await api.create(paths.nodes, nodeObject());
  // Nothing else would lift the taint that a new Node gets.
  await api.patch(at(paths.nodes, EXPLORED_NODE.name), { spec: { taints: null } });
  simulatePods(api);
  bindClaims(api);
  await installOwn(world, stage, tell);
}

function controllers(spec: LabSpec): string {
  const without = [...NEED_A_KUBELET, ...(spec.options.explored?.withoutControllers ?? [])];
  return [...controllersOf(spec), ...FOR_OPERATORS].filter((name) => !without.includes(name)).join();
}

function nodeObject(): object {
  const { name, address } = EXPLORED_NODE;
  return {
    metadata: { name, labels: { "kubernetes.io/hostname": name, "kubernetes.io/os": "linux" } },
    status: {
      capacity: CAPACITY,
      allocatable: CAPACITY,
      addresses: [{ type: "InternalIP", address }],
      conditions: [{ type: "Ready", status: "True", reason: "KubeletReady" }],
    },
  };
}
