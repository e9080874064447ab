import type { SshHost } from "../access/ssh-pool.js";
import type { EtcdClusterName } from "../objects/names.js";
import { addressesOf, nameOf } from "../objects/read.js";
import type { Node } from "../objects/types.js";

/** A host as its Node described it before the drill, which is enough to tell it from any other. */
export interface KnownHost extends SshHost {
  nodeUid: string;
  internalAddresses: string[];
  machineId?: string;
  bootId?: string;
}

/** A master, and which of its etcd members is meant. Where that is not said, it is the first distribution's main one. */
export interface EtcdHost extends SshHost {
  etcd?: { distribution: string; cluster: EtcdClusterName };
}

export type KnownMaster = KnownHost & Required<Pick<EtcdHost, "etcd">>;

export function sshHostOf(node: Node): SshHost {
  return {
    name: nameOf(node),
    address: [...addressesOf(node, "ExternalIP"), ...addressesOf(node, "InternalIP")][0] ?? "",
  };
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

export const namesOf = (hosts: readonly SshHost[]): string => hosts.map(({ name }) => name).join(" and ");
