import { replacesHosts } from "../../config/lab-options.js";
import { ETCD_NAMESPACE, MACHINE_ROLE_LABEL, SKIP_DRAIN_ANNOTATION } from "../../objects/names.js";
import { at, paths } from "../../objects/paths.js";
import { isDeleting, isMasterMachine, nameOf } from "../../objects/read.js";
import type { Machine, Node, Pod } from "../../objects/types.js";
import { ApiError, tolerate } from "../shared/api.js";
import type { Instance } from "../supervisor/cloud.js";
import type { World } from "../supervisor/world.js";
import { holds, type View } from "./view.js";

const FINALIZER = "machine.machine.openshift.io";
const ETCD_HOOK = { name: "EtcdQuorumOperator", owner: "clusteroperator/etcd" };

export function zoneOf(machine: Machine): string {
  const value = machine.spec?.providerSpec?.value as
    { zone?: string; placement?: { availabilityZone?: string } } | undefined;
  return value?.zone ?? value?.placement?.availabilityZone ?? "";
}

/** The machine controller and the node linker: a Machine boots a host, and its deletion ends the host and the Node. */
export async function reconcileMachines(world: World, { machines, nodes }: View): Promise<void> {
  const outcomes = await Promise.allSettled(
    machines.map((machine) => (isDeleting(machine) ? remove(world, machine, nodes) : provide(world, machine, nodes))),
  );
  const failure = outcomes.find((outcome) => outcome.status === "rejected");
  if (failure) throw failure.reason;
}

async function update({ api }: World, machine: Machine, changes: object, subresource?: string): Promise<void> {
  if (!holds(machine, changes)) await api.patch(at(paths.machines, nameOf(machine), subresource), changes);
}

const updateStatus = (world: World, machine: Machine, status: Machine["status"]): Promise<void> =>
  update(world, machine, { status }, "status");

async function provide(world: World, machine: Machine, nodes: Node[]): Promise<void> {
  if (machine.status?.phase === "Failed") return;
  if (!machine.spec?.providerID && !replacesHosts(world.spec.options)) {
    // It waits for a spare host, and there is none.
    return updateStatus(world, machine, { phase: "Provisioning" });
  }
  const instance = machine.spec?.providerID
    ? world.cloud.byProviderId(machine.spec.providerID)
    : await launch(world, machine);
  if (!instance) return updateStatus(world, machine, { phase: "Failed", errorMessage: "Can't find created instance." });
  // The hook goes in with the first write: a later one, past the revision gap, would heal a stale cache by accident.
  const hooks =
    world.flavor.guardsQuorum && isMasterMachine(machine) ? { lifecycleHooks: { preDrain: [ETCD_HOOK] } } : {};
  await update(world, machine, {
    metadata: { finalizers: [FINALIZER] },
    spec: { providerID: instance.providerID, ...hooks },
  });

  const node = nodes.find(({ spec }) => spec?.providerID === instance.providerID);
  if (node) await labelNode(world, node, machine);
  const addresses = [
    { type: "InternalIP", address: instance.host.address },
    { type: "Hostname", address: instance.host.name },
    ...instance.dnsNames.map((address) => ({ type: "InternalDNS", address })),
  ];
  const nodeRef = node ? { kind: "Node", name: nameOf(node), uid: node.metadata.uid } : machine.status?.nodeRef;
  await updateStatus(world, machine, { addresses, nodeRef, phase: nodeRef ? "Running" : "Provisioned" });
}

async function launch({ cloud }: World, machine: Machine): Promise<Instance> {
  const launched = cloud.instances.find(({ owner }) => owner === machine.metadata.uid);
  if (launched) return launched;
  const role = machine.metadata.labels?.[MACHINE_ROLE_LABEL] ?? "worker";
  const instance = await cloud.create({ machineName: nameOf(machine), role, zone: zoneOf(machine) });
  instance.owner = machine.metadata.uid;
  cloud.bootSoon(instance);
  return instance;
}

async function labelNode({ api }: World, node: Node, machine: Machine): Promise<void> {
  const metadata = {
    labels: { [`node-role.kubernetes.io/${machine.metadata.labels?.[MACHINE_ROLE_LABEL] ?? "worker"}`]: "" },
    annotations: { "machine.openshift.io/machine": `${machine.metadata.namespace}/${nameOf(machine)}` },
  };
  if (!holds(node.metadata, metadata)) await api.patch(at(paths.nodes, nameOf(node)), { metadata });
}

async function remove(world: World, machine: Machine, nodes: Node[]): Promise<void> {
  const { api, cloud } = world;
  const node = nodes.find((candidate) => nameOf(candidate) === machine.status?.nodeRef?.name);
  if (machine.metadata.annotations?.[SKIP_DRAIN_ANNOTATION] === undefined) {
    await updateStatus(world, machine, { phase: "Deleting" });
    if (machine.spec?.lifecycleHooks?.preDrain?.length) return;
    if (node && !(await drain(world, node))) return;
  }
  await cloud.byProviderId(machine.spec?.providerID)?.terminate();
  if (node) await api.delete(at(paths.nodes, nameOf(node)));
  await api.patch(at(paths.machines, nameOf(machine)), { metadata: { finalizers: null } }).catch(tolerate(404));
}

/** Evicts the guard pod, which the real disruption budget may forbid. Nothing else in the lab has a budget. */
async function drain({ api }: World, node: Node): Promise<boolean> {
  if (!node.spec?.unschedulable) await api.patch(at(paths.nodes, nameOf(node)), { spec: { unschedulable: true } });
  const pods = await api.list<Pod>(`${paths.pods(ETCD_NAMESPACE)}?fieldSelector=spec.nodeName%3D${nameOf(node)}`);
  try {
    for (const name of pods.filter((pod) => !isDeleting(pod)).map(nameOf)) {
      const eviction = { apiVersion: "policy/v1", kind: "Eviction", metadata: { name } };
      if (name.includes("guard")) await api.create(at(paths.pods(ETCD_NAMESPACE), name, "eviction"), eviction);
    }
    return true;
  } catch (error) {
    if (error instanceof ApiError && error.status === 429) return false;
    throw error;
  }
}
