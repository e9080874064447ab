import type { ClusterOperator, Csr, Infrastructure, KubeObject, Lease, Machine, Node, Pod } from "../objects/types.js";
import type { DrillRecord } from "./drill-record.js";

/** `file` is relative to the folder or archive that was read; `line` counts from 1. */
export interface Source {
  file: string;
  line: number;
}

/** An object with only the fields that checks read, and the place where it was found. */
export type Stored<T extends KubeObject = KubeObject> = T & { source: Source };

export interface Endpoints extends KubeObject {
  subsets?: { addresses?: { ip?: string }[] }[];
}

interface ObjectTypes {
  nodes: Node;
  machines: Machine;
  csrs: Csr;
  /** Only those in the approver's namespace. */
  pods: Pod;
  /** Only the Nodes' heartbeats. */
  leases: Lease;
  /** Only those in `default`. */
  endpoints: Endpoints;
  clusterOperators: ClusterOperator;
  clusterVersions: KubeObject;
  infrastructures: Infrastructure;
  machineSets: KubeObject;
  controlPlaneMachineSets: KubeObject;
  namespaces: KubeObject;
  deployments: KubeObject;
  statefulSets: KubeObject;
  daemonSets: KubeObject;
  services: KubeObject;
}

export type KindName = keyof ObjectTypes;

/** Sorted by namespace and name. A kind that was not collected is absent, which is not the same as empty. */
export type Objects = { [Name in KindName]?: Stored<ObjectTypes[Name]>[] };

export interface LogLine extends Source {
  text: string;
  atMs?: number;
}

export type RefusalReason =
  | "node-exists"
  | "no-machine-for-name"
  | "has-node-ref"
  | "outside-window"
  | "no-linked-machine"
  | "names-differ"
  | "too-many-pending"
  | "other";

/** The latest that one log says about one CSR. */
export interface CsrHistory {
  mention: LogLine;
  refusal?: { reason: RefusalReason; line: LogLine };
  approval?: LogLine;
}

/** One log file of the approver, reduced as it streams past. */
export interface ApproverLog {
  pod: string;
  instance: "current" | "previous" | "rotated";
  first: LogLine;
  last: LogLine;
  csrs: Map<string, CsrHistory>;
  /** False when part of it was lost, so that its silence about a CSR proves nothing. */
  whole: boolean;
}

/** What one process lists and watches. Requests of the same stream share one such object. */
export interface Stream {
  user: string;
  /** Whatever tells processes of one user apart: address, user agent, pod. */
  process: string;
  group: string;
  resource: string;
  namespace?: string;
  labelSelector?: string;
  fieldSelector?: string;
}

/** A list or watch that the API server accepted. */
export interface ApiRequest extends Source {
  stream: Stream;
  /** `cache-list` has the parameters that a reflector sends. `watch-list` is a watch that begins with every object. */
  verb: "list" | "cache-list" | "watch" | "watch-list";
  atMs: number;
  /** Absent while a watch is open, and when the API server died before it could log the end. */
  endedMs?: number;
  revision?: number;
  timeoutMs?: number;
}

export interface Traffic {
  from: "audit log" | "client logs";
  /** In order of time. */
  requests: ApiRequest[];
  nodeDeletions: { node: string; atMs: number }[];
}

export interface EtcdInfo {
  /** IDs are decimal text, since they do not fit a number. */
  members?: { id: string; name?: string; learner: boolean; clientUrls: string[] }[];
  health?: { endpoint: string; healthy: boolean; error?: string }[];
  statuses?: { endpoint: string; memberId?: string; revision?: number }[];
}

export interface ListedVersions {
  revision?: number;
  items: KubeObject[];
}

/** One list from the API server's cache, read between two consistent ones. */
export interface CacheSample {
  resource: string;
  file: string;
  consistent: ListedVersions;
  cached: ListedVersions;
  consistentAfter: ListedVersions;
}

/** Everything that checks may know about a cluster at one time, whichever tool collected it. */
export interface Snapshot extends Objects {
  /** From `drill.json` or `timestamp`, else the latest time in the objects and logs. */
  capturedAtMs: number;
  drill?: DrillRecord;
  /** Kinds of which some objects may be missing, so that an absence proves nothing. */
  incomplete: KindName[];
  approverLogs: ApproverLog[];
  traffic?: Traffic;
  etcd: EtcdInfo;
  cacheSamples: CacheSample[];
  warnings: string[];
}
