// What an exploration and its lab's one host agree on.

/** In that host. Unix sockets cross network namespaces, and only the lab's owner can reach its folder. */
export const SOCKETS = "/run/explore";
/** The exploration listens on `proxy`, and the host on the others. */
export type SocketName = "control" | "api" | "etcd" | "proxy";

export const EXPLORED_NODE = { name: "lab", address: "10.0.130.10" };

/** On each volume that the lab makes for a claim. */
export const PROVISIONED_LABEL = "lab/provisioned";

export interface Pulse {
  /** A thread on the host is running, or is waiting for a core. */
  busy: boolean;
  /** The exit codes of the pinned containers that ended by themselves, since the pods were last removed. */
  exits: number[];
}

/** The orders that the host takes, each with its answer. */
export interface HostOrders {
  /** Once, before any `start`. */
  place: void;
  /** Starts whichever of the user's pods and containers do not run. */
  start: void;
  /** Kills the pinned containers, and keeps them down until `start`. Their volumes stay. */
  kill: void;
  /** Kills all the user's pods, and deletes their volumes and logs. */
  remove: void;
  pulse: Pulse;
  /** Of the pinned containers, in the order of time. */
  log: string[];
  backUp: void;
  /** Restores the last backup, and restarts the control plane. */
  restore: void;
  restartControllerManager: void;
}
