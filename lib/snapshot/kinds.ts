import { APPROVER, REMEDIATION } from "../objects/names.js";
import type { Shape } from "./shape.js";
import type { KindName } from "./snapshot.js";

export interface Kind {
  kind: string;
  /** Empty for the core group. */
  group: string;
  plural: string;
  /** Set where checks need the objects of one namespace only. */
  namespace?: string;
  /** Set where checks need only the objects that hold this text. A file without it is not even parsed. */
  mark?: string;
  /** Only some of its objects are kept, so two snapshots cannot be compared by them. */
  sampled?: true;
  /** What checks read beside the metadata. `gather` writes little else. */
  fields?: Record<string, Shape>;
}

export const METADATA = {
  name: "string",
  namespace: "string",
  uid: "string",
  resourceVersion: "string",
  creationTimestamp: "string",
  deletionTimestamp: "string",
  labels: "map",
  ownerReferences: [{ apiVersion: "string", kind: "string", name: "string", uid: "string" }],
} as const;

export const MACHINE_ANNOTATION = "machine.openshift.io/machine";

export const conditions = [
  {
    type: "string",
    status: "string",
    reason: "string",
    message: "string",
    lastHeartbeatTime: "string",
    lastTransitionTime: "string",
    lastUpdateTime: "string",
  },
] as const;
const addresses = [{ type: "string", address: "string" }] as const;
const state = {
  running: { startedAt: "string" },
  waiting: { reason: "string" },
  terminated: { exitCode: "number", reason: "string", startedAt: "string", finishedAt: "string" },
} as const;

const podFields = {
  spec: { nodeName: "string" },
  status: {
    phase: "string",
    conditions,
    containerStatuses: [{ name: "string", ready: "boolean", restartCount: "number", state, lastState: state }],
  },
} as const;

const CONFIG = "config.openshift.io";
const MACHINE = "machine.openshift.io";

export const KINDS: Record<KindName, Kind> = {
  nodes: {
    kind: "Node",
    group: "",
    plural: "nodes",
    fields: {
      metadata: { ...METADATA, annotations: { [MACHINE_ANNOTATION]: "string" } },
      spec: { providerID: "string", unschedulable: "boolean" },
      status: { conditions, addresses, nodeInfo: { bootID: "string" } },
    },
  },
  machines: {
    kind: "Machine",
    group: MACHINE,
    plural: "machines",
    fields: {
      spec: { providerID: "string" },
      status: {
        phase: "string",
        addresses,
        nodeRef: { name: "string", uid: "string" },
        errorMessage: "string",
        lastUpdated: "string",
      },
    },
  },
  csrs: {
    kind: "CertificateSigningRequest",
    group: "certificates.k8s.io",
    plural: "certificatesigningrequests",
    fields: {
      spec: { request: "string", signerName: "string", username: "string", usages: ["string"] },
      status: { conditions, certificate: "string" },
    },
  },
  pods: {
    kind: "Pod",
    group: "",
    plural: "pods",
    namespace: APPROVER.namespace,
    fields: podFields,
  },
  leases: {
    kind: "Lease",
    group: "coordination.k8s.io",
    plural: "leases",
    namespace: "kube-node-lease",
    fields: { spec: { holderIdentity: "string", renewTime: "string" } },
  },
  endpoints: {
    kind: "Endpoints",
    group: "",
    plural: "endpoints",
    namespace: "default",
    fields: { subsets: [{ addresses: [{ ip: "string" }] }] },
  },
  clusterOperators: {
    kind: "ClusterOperator",
    group: CONFIG,
    plural: "clusteroperators",
    fields: { status: { conditions } },
  },
  clusterVersions: {
    kind: "ClusterVersion",
    group: CONFIG,
    plural: "clusterversions",
    fields: { status: { desired: { version: "string" } } },
  },
  infrastructures: {
    kind: "Infrastructure",
    group: CONFIG,
    plural: "infrastructures",
    fields: { status: { infrastructureName: "string", platform: "string", platformStatus: { type: "string" } } },
  },
  machineSets: { kind: "MachineSet", group: MACHINE, plural: "machinesets" },
  controlPlaneMachineSets: { kind: "ControlPlaneMachineSet", group: MACHINE, plural: "controlplanemachinesets" },
  namespaces: { kind: "Namespace", group: "", plural: "namespaces" },
  deployments: { kind: "Deployment", group: "apps", plural: "deployments" },
  statefulSets: { kind: "StatefulSet", group: "apps", plural: "statefulsets" },
  daemonSets: { kind: "DaemonSet", group: "apps", plural: "daemonsets" },
  services: {
    kind: "Service",
    group: "",
    plural: "services",
    fields: { spec: { type: "string" }, status: { loadBalancer: { ingress: [{ hostname: "string", ip: "string" }] } } },
  },
  events: {
    kind: "Event",
    group: "",
    plural: "events",
    mark: "LoadBalancer",
    sampled: true,
    fields: {
      involvedObject: { kind: "string", namespace: "string", name: "string", uid: "string" },
      type: "string",
      reason: "string",
      message: "string",
      lastTimestamp: "string",
      eventTime: "string",
      series: { lastObservedTime: "string" },
    },
  },
  remediations: {
    kind: "SelfNodeRemediation",
    group: REMEDIATION.apiVersion.replace(/\/.*/, ""),
    plural: "selfnoderemediations",
    fields: {
      metadata: { ...METADATA, annotations: { [REMEDIATION.nodeAnnotation]: "string" } },
      status: { phase: "string", timeAssumedRebooted: "string" },
    },
  },
  agentPods: { kind: "Pod", group: "", plural: "pods", sampled: true, fields: podFields },
};

export const KIND_NAMES = Object.keys(KINDS) as KindName[];

export function kindNameOf(group: string, plural: string): KindName | undefined {
  return KIND_NAMES.find((name) => KINDS[name].plural === plural && KINDS[name].group === group);
}

/** Tech preview clusters run a second approver, with the same container names, for other Machines. */
export function isCapiApprover(pod: string): boolean {
  return pod.startsWith(`${APPROVER.deployment}-capi-`);
}
