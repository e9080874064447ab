import { APPROVER } from "../objects/names.js";
import type { Shape } from "./shape.js";
import type { KindName } from "./snapshot.js";

export interface Kind {
  kind: string;
  /** Empty for the core group. */
  group: string;
  plural: string;
  /** Set where checks need the objects of one namespace only. */
  namespace?: string;
  /** What checks read beside the metadata. */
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

const conditions = [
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
      status: { conditions, addresses },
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
    fields: {
      spec: { nodeName: "string" },
      status: {
        phase: "string",
        conditions,
        containerStatuses: [{ name: "string", ready: "boolean", restartCount: "number", state, lastState: state }],
      },
    },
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
  services: { kind: "Service", group: "", plural: "services" },
};

export const KIND_NAMES = Object.keys(KINDS) as KindName[];

export function kindNameOf(group: string, plural: string): KindName | undefined {
  return KIND_NAMES.find((name) => KINDS[name].plural === plural && KINDS[name].group === group);
}

/** Tech preview clusters run a second approver, with the same container names, for other Machines. */
export function isCapiApprover(pod: string): boolean {
  return pod.startsWith(`${APPROVER.deployment}-capi-`);
}
