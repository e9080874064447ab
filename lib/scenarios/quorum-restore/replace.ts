import {
  createMachine,
  deleteMachine,
  deleteNode,
  hasActiveMachineSet,
  skipDrain,
  suspendMachineSet,
} from "../../cluster/machines.js";
import type { Master } from "../../cluster/masters.js";
import { outageOf } from "../../cluster/outage.js";
import { waitOn, type Cluster } from "../../engine/cluster.js";
import { perform, revert } from "../../engine/operation.js";
import { BOOTSTRAPPER, CLIENT_SIGNER, NODE_USER_PREFIX, SERVING_SIGNER } from "../../objects/names.js";
import { paths } from "../../objects/paths.js";
import {
  addressesOf,
  isDeleting,
  isIssued,
  isMasterMachine,
  isMasterNode,
  isReady,
  nameOf,
} from "../../objects/read.js";
import type { Csr, Machine, Node } from "../../objects/types.js";
import { parseCertificateRequest } from "../../snapshot/pkcs10.js";
import { notYet } from "../../support/wait.js";
import { evictStranded } from "./stranded.js";

async function removeMachines(cluster: Cluster, uids: string[], meanwhile?: () => Promise<void>): Promise<void> {
  const isListed = ({ metadata }: Machine): boolean => uids.includes(metadata.uid ?? "");
  const remaining = async (): Promise<Machine[]> =>
    (await cluster.kube.list<Machine>(paths.machines)).items.filter(isListed);
  for (const { metadata } of await remaining()) {
    await perform(cluster, skipDrain, { name: metadata.name });
    await perform(cluster, deleteMachine, { name: metadata.name, uid: metadata.uid ?? "" });
  }
  await waitOn(cluster, "the old Machines to go", cluster.deadlines.machines, async () => {
    const left = await remaining();
    if (left.length === 0) return;
    await meanwhile?.();
    return notYet(`${left.map(nameOf).join(" and ")} not deleted yet`);
  });
}

/** Deletes the Machines of dead masters, then any Node that is left. The other order would stall a machine set. */
export async function deleteMasters(cluster: Cluster, dead: Master[]): Promise<void> {
  await revert(cluster, suspendMachineSet);
  const uids = dead.map(({ machineUid }) => machineUid);
  await removeMachines(cluster, uids, () => evictStranded(cluster, dead));
  for (const { name, nodeUid } of dead) await perform(cluster, deleteNode, { name, uid: nodeUid });
}

/** Failed is final, so such a Machine has to make room for another try. */
export async function deleteFailedReplacements(cluster: Cluster): Promise<void> {
  const failed = (await newMachines(cluster)).filter(({ status }) => status?.phase === "Failed");
  const uids = failed.map(({ metadata }) => metadata.uid ?? "");
  await removeMachines(cluster, uids);
}

/** The master Machines that did not exist before the drill, whoever made them and whatever their names. */
export async function newMachines({ kube, journal }: Cluster): Promise<Machine[]> {
  const original = [outageOf(journal).survivor, ...outageOf(journal).victims].map(({ machineUid }) => machineUid);
  const { items } = await kube.list<Machine>(paths.machines);
  return items.filter(
    (machine) => isMasterMachine(machine) && !isDeleting(machine) && !original.includes(machine.metadata.uid ?? ""),
  );
}

/** Returns once each replacement has addresses, or has failed. An active ControlPlaneMachineSet makes them itself. */
export async function createMasters(cluster: Cluster, dead: Master[]): Promise<Machine[]> {
  if (!(await hasActiveMachineSet(cluster))) {
    const existing = await newMachines(cluster);
    const missing = dead.filter(({ replacement }) => !existing.map(nameOf).includes(nameOf(replacement)));
    // Someone may have made a replacement by hand, under another name.
    for (const { replacement } of missing.slice(0, Math.max(dead.length - existing.length, 0))) {
      await perform(cluster, createMachine, { machine: replacement });
    }
  }
  if (cluster.dryRun) return [];
  return waitOn(cluster, "the new Machines' instances", cluster.deadlines.machines, async () => {
    const machines = await newMachines(cluster);
    const placed = machines.filter(({ status }) => status?.phase === "Failed" || (status?.addresses ?? []).length > 0);
    return placed.length >= dead.length
      ? machines
      : notYet(`${placed.length} of ${dead.length} new Machines have an instance`);
  });
}

/** How far one new Machine has come. */
export interface Joiner {
  machine: Machine;
  /** Only its own: from the right requester, for its name and addresses, and no older than itself. */
  csrs: Csr[];
  joined: boolean;
}

export function isOwnCsr(csr: Csr, machine: Machine): boolean {
  if ((csr.metadata.creationTimestamp ?? "") < (machine.metadata.creationTimestamp ?? "")) return false;
  const request = parseCertificateRequest(csr.spec?.request ?? "");
  const plain = (name: string): string => name.toLowerCase().replace(/\.$/, "");
  const nodeUsers = addressesOf(machine, "InternalDNS").map((name) => NODE_USER_PREFIX + plain(name));
  if (!request?.commonName || !nodeUsers.includes(request.commonName)) return false;
  if (String(request.organizations) !== "system:nodes") return false;

  const asked = [...request.dnsNames, ...request.ipAddresses, ...request.emails];
  const { signerName, username } = csr.spec ?? {};
  if (signerName === CLIENT_SIGNER) return username === BOOTSTRAPPER && asked.length === 0;
  const owned = (machine.status?.addresses ?? []).map(({ address }) => plain(address));
  return (
    signerName === SERVING_SIGNER &&
    username === request.commonName &&
    asked.every((name) => owned.includes(plain(name)))
  );
}

export async function readJoiners(cluster: Cluster): Promise<Joiner[]> {
  const [machines, nodes, allCsrs] = await Promise.all([
    newMachines(cluster),
    cluster.kube.list<Node>(paths.nodes),
    cluster.kube.list<Csr>(paths.csrs),
  ]);
  return machines.map((machine) => {
    const node = nodes.items.find((candidate) => nameOf(candidate) === machine.status?.nodeRef?.name);
    const csrs = allCsrs.items.filter((csr) => isOwnCsr(csr, machine));
    // With no CSR left at all, the hourly sweep has taken the issued ones.
    const serves = csrs.length === 0 || csrs.some((csr) => csr.spec?.signerName === SERVING_SIGNER && isIssued(csr));
    return { machine, csrs, joined: node !== undefined && isMasterNode(node) && isReady(node) && serves };
  });
}

export function describeJoiners(joiners: Joiner[]): string {
  const states = joiners.map(({ machine, csrs, joined }) => {
    const waiting = csrs.filter((csr) => !isIssued(csr)).map(nameOf);
    if (joined) return `${nameOf(machine)} has joined`;
    return waiting.length > 0
      ? `${nameOf(machine)} waits for ${waiting.join(", ")}`
      : `${nameOf(machine)} is ${machine.status?.phase ?? "new"}`;
  });
  return states.join(", ") || "there is no new Machine";
}
