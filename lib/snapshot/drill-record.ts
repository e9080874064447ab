import type { EtcdClusterName, Plan, RestoreEffect } from "../config/plan.js";

export interface Revisions {
  backup: number;
  /** The last revision read before the kill. A few more can be written before quorum goes. */
  beforeKill: number;
  /** The first revision read from the restored etcd. */
  afterRestore: number;
  /** No watch saw a revision above this before the restore. The first release did not record it. */
  gapEnd?: number;
}

/** A Deployment of `--pin`. */
export interface PinnedRecord {
  /** `namespace/deployment` */
  name: string;
  user: string;
  /** The resources that it watched before the kill, by their full names. */
  watched: string[];
  /** Whether its pods were Ready in time after the restore. Absent if the drill did not get that far. */
  ready?: boolean;
}

/** An object that was made for one component of one node to act on. */
export interface Probe {
  kind: "pod" | "service" | "deployment";
  /** Made after the backup, for the restore to remove; inside the revision gap; or past it. */
  round: "removed" | "gap" | "later";
  name: string;
  revision: number;
  /** A pod's UID, or a Service's `address/port`. */
  target: string;
  component: string;
  node: string;
  address: string;
  /** Absent until the drill has waited for it. */
  actedOn?: boolean;
}

export interface BehaviourRecord {
  /** Absent if the drill did not get as far as trying the nodes. */
  probes?: Probe[];
  /** New masters whose host keys were not trusted. */
  untried?: string[];
}

/** What `etcd-member-loss` saw. `etcd_info/` describes this etcd cluster. */
export interface MemberLossRecord {
  etcdCluster: EtcdClusterName;
  /** The victim's Node, and its name in etcd. */
  node: string;
  member: string;
  /** IDs are decimal text, as in `etcd_info/`. */
  membersBefore: { name: string; id: string }[];
  /** When the victim was left to come back on its empty volume, and when all members were first seen healthy. */
  emptiedAt: string;
  rejoinedAt?: string;
  /** Asked on the victim itself. Absent where it could not be asked. */
  readsEarlierData?: boolean;
  apiServerReady?: boolean;
}

/** What `csr-race` saw. The approver's log is in `followed-logs/`. */
export interface RaceRecord {
  approver: { namespace: string; deployment: string; pod: string; container: string };
  rival: string;
  /** The last round is the one that the approver lost, unless no approver issued its certificate in time. */
  rounds: { csr: string; approvedBy?: string; lost: boolean }[];
  /** How long its log was watched after it lost. */
  watchedMs: number;
}

export interface BalancerRecord {
  namespace: string;
  name: string;
  /** From its creation until it had an address. Absent if it got none in time. */
  addressMs?: number;
  /** Instance IDs, as the cloud lists them. Absent where the platform's are not read, or there is no balancer. */
  backends?: string[];
  /** The revision of its last event before the worker was made, where it is judged by events. */
  warmRevision?: number;
}

/** What `late-node` saw. The leader's log is in `followed-logs/`. */
export interface LateNodeRecord {
  controller: { namespace: string; pod: string };
  /** The new worker. `instance` is the last segment of its providerID. */
  node: string;
  instance: string;
  /** The first was made before the worker, the second after it. */
  first: BalancerRecord;
  second: BalancerRecord;
  readsBackends: boolean;
  deadlineMs: number;
  /** From the second Service's creation until all that is judged held. Absent if it never did. */
  delayMs?: number;
}

/** What `isolated-master` saw over SSH. Times are by the victim's clock. The agent's log is in `followed-logs/`. */
export interface IsolationRecord {
  node: string;
  agent: { namespace: string; pod: string };
  bootIdBefore: string;
  markedAt: string;
  /** The SelfNodeRemediation's `timeAssumedRebooted`. */
  assumedRebootedAt: string;
  lastSeenOnOldBootAt: string;
  /** The first unanswered probe after that one. */
  silentSince?: string;
  newBoot?: { id: string; seenAt: string };
}

/** `drill.json` at the root of a snapshot: what `diagnose` needs to judge it as the drill did. Times are RFC 3339. */
export interface DrillRecord {
  formatVersion: 1;
  suite: string;
  /** `waiting` is taken while the replacements may still join. `after` means that their time is up. */
  stage: "before" | "waiting" | "after";
  /** By the cluster's clock. */
  capturedAt: string;
  /** Absent in the records of the first release, whose restores were all of OpenShift. */
  distribution?: string;
  plan: Plan;
  deadlines: { joinMs: number };
  revisions?: Revisions;
  restore?: {
    effect: RestoreEffect;
    /** By the survivor's clock, as its audit log is. No API server could reach the restored etcd before this. */
    at: string;
  };
  /** Absent in the records of the first release. */
  inventory?: {
    /** The objects that existed just before the kill and not in the restored etcd. Absent if that could not be read. */
    missingUids?: string[];
  };
  /** `machine` and `machineUid` are empty for a master that has no Machine. */
  victims?: { node: string; nodeUid: string; machine: string; machineUid: string }[];
  replacements?: { machine: string; machineUid: string }[];
  /** In place of `replacements`: the Nodes that came back with no new Machine, and whether each must have sent a CSR. */
  rejoined?: { node: string; withCsr: boolean }[];
  behaviour?: BehaviourRecord;
  pinned?: PinnedRecord[];
  memberLoss?: MemberLossRecord;
  race?: RaceRecord;
  lateNode?: LateNodeRecord;
  isolation?: IsolationRecord;
  /** Waits for a rollout or for the operators that ran out. */
  expiredWaits?: string[];
  /** ClusterOperators that were unsettled before the drill, and are not blamed on it. */
  unsettledBefore?: string[];
}
