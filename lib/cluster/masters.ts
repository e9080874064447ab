import type { EtcdHost, KnownHost } from "../engine/hosts.js";
import type { Machine } from "../objects/types.js";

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
