import type {
  ClusterOperator,
  ClusterVersion,
  Csr,
  Event,
  Infrastructure,
  KubeObject,
  Lease,
  Machine,
  Node,
  Pod,
  Remediation,
  Service,
} from "../objects/types.js";
import type { DrillRecord } from "./drill-record.js";
import type { Sign } from "./signs.js";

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
  clusterVersions: ClusterVersion;
  infrastructures: Infrastructure;
  machineSets: KubeObject;
  controlPlaneMachineSets: KubeObject;
  namespaces: KubeObject;
  deployments: KubeObject;
  statefulSets: KubeObject;
  daemonSets: KubeObject;
  services: Service;
  /** Only those about load balancers. */
  events: Event & { eventTime?: string; series?: { lastObservedTime?: string } };
  remediations: Remediation;
  /** The remediation agents, in any namespace. */
  agentPods: Pod;
  /** Those of etcd, the controller managers and other approvers. */
  systemPods: Pod;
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
  /** A failure that is none of the known refusals. */
  error?: LogLine;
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

/** A log from a node's own disk has no namespace or pod, and its file's name stands for the container. */
export interface LogOrigin {
  namespace: string;
  pod: string;
  container: string;
  /** A drill saves a `followed` log from the start of its provocation. Its lines can be in the others too. */
  instance: ApproverLog["instance"] | "followed";
}

/** The lines of one log that give the same sign about the same subject. */
export interface Tally extends Sign {
  count: number;
  first: LogLine;
  /** Since this one, they came without a pause. */
  runStart: LogLine;
  runCount: number;
  last: LogLine;
}

/** One log file of a component under test, reduced to its signs as it streams past. */
export interface SignLog extends LogOrigin {
  file: string;
  tallies: Tally[];
  /** The cycles in which a peer told an agent that it is unhealthy and it stayed up, and the lines of the last. */
  ignoredVerdict?: { cycles: number; answer: LogLine; ignored: LogLine };
  /** In one cycle a peer called the agent's node unhealthy, and it decided to reboot. */
  heededVerdict?: boolean;
  endsAtMs?: number;
}

/** What one process lists and watches. Requests of the same stream share one such object. */
export interface Stream {
  user: string;
  /** Whatever tells processes of one user apart: address, user agent, pod. */
  process: string;
  /** Where its token is bound to a pod. */
  podUid?: string;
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
  /** For a list that the API server's cache may answer, from an older revision than etcd's. */
  mayLag?: true;
}

export interface Traffic {
  from: "audit log" | "client logs";
  /** In order of time. */
  requests: ApiRequest[];
  nodeDeletions: { node: string; atMs: number }[];
  /** The watches that the API server did not accept. */
  refusals?: (ApiRequest & { code: number })[];
}

/** What one member said of itself. */
export interface EtcdStatus {
  endpoint: string;
  memberId?: string;
  clusterId?: string;
  revision?: number;
  version?: string;
  /** Absent when it has no leader. */
  leaderId?: string;
  term?: number;
  appliedIndex?: number;
  size?: { bytes: number; inUse?: number };
  errors: string[];
}

export interface EtcdInfo {
  /** IDs are decimal text, since they do not fit a number. */
  members?: { id: string; name?: string; learner: boolean; clientUrls: string[]; peerUrls: string[] }[];
  /** Of the cluster that gave the member list. */
  clusterId?: string;
  health?: { endpoint: string; healthy: boolean; error?: string }[];
  alarms?: { memberId: string; name: string }[];
  /** In the order in which the members were asked. */
  statuses?: EtcdStatus[];
  /**
   * Each member's hash of its keys. Two compare only if they cover the same `range` of revisions.
   * One with an open range may end at that member's `latest` revision.
   */
  hashes?: { endpoint: string; memberId?: string; hash: number; range: string; latest?: number }[];
  /** Where each part was read. */
  files?: Partial<Record<"members" | "health" | "alarms" | "statuses" | "hashes", string>>;
}

/** What `gather` read on the host of a silent kubelet. */
export interface KubeletCertificate {
  node: string;
  notAfterMs: number;
  file: string;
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
  /** When the collection began, if that is known. A large must-gather takes an hour. */
  startedAtMs?: number;
  drill?: DrillRecord;
  /** What a drill gathered for `--touch` and `evidence.include`, by full name, such as `widgets.example.com`. */
  resources?: Record<string, Stored[]>;
  /** Kinds of which some objects may be missing, so that an absence proves nothing. */
  incomplete: KindName[];
  /** Kinds that came as one file for each object, with no list that would show a file to be missing. */
  unlisted?: KindName[];
  /** What a tool such as must-gather-clean has replaced, everywhere but inside the CSRs' requests. */
  obfuscated?: "addresses" | "names";
  kubeletCertificates?: KubeletCertificate[];
  /** Kinds that the cluster was seen not to have, which is not the same as not collected. */
  notServed: KindName[];
  approverLogs: ApproverLog[];
  signLogs: SignLog[];
  traffic?: Traffic;
  etcd: EtcdInfo;
  cacheSamples: CacheSample[];
  warnings: string[];
}
