import type { SshHost } from "../access/ssh.js";
import type { EtcdClusterName, Plan } from "../config/plan.js";
import { MACHINE_NAMESPACE } from "../objects/names.js";
import { addressesOf, nameOf } from "../objects/read.js";
import type { Machine, Node } from "../objects/types.js";
import { RefusedError } from "../support/errors.js";
import type { DistributionName } from "./distributions/profile.js";
import { draw } from "./draw.js";

/** A host as its Node described it before the drill, which is enough to tell it from any other. */
export interface KnownHost extends SshHost {
  nodeUid: string;
  internalAddresses: string[];
  machineId?: string;
  bootId?: string;
}

/** A master, and which of its etcd members is meant. Where that is not said, it is OpenShift's only one. */
export interface EtcdHost extends SshHost {
  etcd?: { distribution: DistributionName; cluster: EtcdClusterName };
}

export type KnownMaster = KnownHost & Required<Pick<EtcdHost, "etcd">>;

/** What the manifests of a kubeadm master say. */
export interface StaticLayout {
  /** Its name in etcd. */
  member: string;
  dataDir: string;
  peerUrl: string;
  apiAddress: string;
  apiPort: string;
}

/** A master as it was before the drill: all that is needed to reach and to replace it with no API to ask. */
export interface Master extends KnownHost, EtcdHost {
  providerID?: string;
  /** Empty for a master that has no Machine. */
  machineName: string;
  machineUid: string;
  /** The Machine that would replace it. */
  replacement: Machine;
  /** The file on the host, if its API server writes one. */
  auditLog?: string;
  layout?: StaticLayout;
}

export interface MasterRoles {
  survivor: Master;
  victims: Master[];
}

export function sshHostOf(node: Node): SshHost {
  return {
    name: nameOf(node),
    address: [...addressesOf(node, "ExternalIP"), ...addressesOf(node, "InternalIP")][0] ?? "",
  };
}

/** A copy of the master's own Machine, since that holds its zone and subnet, without anything that the cluster set. */
function copyOf(machine: Machine, name: string): Machine {
  const spec = { ...machine.spec };
  delete spec.providerID;
  delete spec.lifecycleHooks;
  const metadata = { name, namespace: MACHINE_NAMESPACE, labels: machine.metadata.labels };
  return { apiVersion: "machine.openshift.io/v1beta1", kind: "Machine", metadata, spec };
}

export function knownHostOf(node: Node): KnownHost {
  return {
    ...sshHostOf(node),
    nodeUid: node.metadata.uid ?? "",
    internalAddresses: addressesOf(node, "InternalIP"),
    machineId: node.status?.nodeInfo?.machineID,
    bootId: node.status?.nodeInfo?.bootID,
  };
}

export function describeMaster(node: Node, machine: Machine = { metadata: { name: "" } }): Master {
  return {
    ...knownHostOf(node),
    providerID: machine.spec?.providerID ?? node.spec?.providerID,
    machineName: nameOf(machine),
    machineUid: machine.metadata.uid ?? "",
    replacement: copyOf(machine, nameOf(machine)),
  };
}

/** `bastionHosts` are the masters that the bastion runs on. Killing one would cut the way to the survivor. */
export function chooseRoles(masters: Master[], plan: Plan, bastionHosts: string[]): MasterRoles {
  const sorted = masters.toSorted((left, right) => left.name.localeCompare(right.name));
  const wanted = plan.survivor ?? bastionHosts[0] ?? draw(plan.seed, "survivor", masters, ({ name }) => name)?.name;
  const survivor = sorted.find(({ name }) => name === wanted?.toLowerCase());
  if (!survivor) {
    throw new RefusedError(
      `--survivor ${wanted} is not a master of this cluster`,
      `Use one of: ${sorted.map(({ name }) => name).join(", ")}.`,
    );
  }
  const exposed = bastionHosts.find((name) => name !== survivor.name);
  if (exposed !== undefined) {
    throw new RefusedError(
      `KUBE_SSH_BASTION runs on ${exposed}, which the drill would kill, and then nothing could reach the survivor`,
      `Use --survivor ${exposed}, or a bastion that is not on a master.`,
    );
  }
  const victims = sorted.filter((master) => master !== survivor);
  const keepsNames = plan.replaceNames === "same" || survivor.machineName === "";
  return { survivor, victims: keepsNames ? victims : withNewNames(victims, masters) };
}

/** Numbers go on from the highest in use: master-3 and master-4 follow master-2. */
function withNewNames(victims: Master[], masters: Master[]): Master[] {
  const highest = Math.max(
    masters.length - 1,
    ...masters.map(({ machineName }) => Number(/-(\d+)$/.exec(machineName)?.[1] ?? 0)),
  );
  return victims.map((victim, index) => {
    const name = `${victim.machineName.replace(/-\d+$/, "")}-${highest + 1 + index}`;
    return { ...victim, replacement: copyOf(victim.replacement, name) };
  });
}

export const namesOf = (hosts: readonly SshHost[]): string => hosts.map(({ name }) => name).join(" and ");
