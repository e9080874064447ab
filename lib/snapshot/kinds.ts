import { groupOf } from "../objects/discovery.js";
import { APPROVER, CLOUD_CONTROLLER, ETCD_NAMESPACE, REMEDIATION } from "../objects/names.js";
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
  /** Set where checks need only the objects with such a name. */
  keeps?: (name: string) => boolean;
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
  waiting: { reason: "string", message: "string" },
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

const hooks = [{ name: "string", owner: "string" }] as const;

export const SYSTEM_NAMESPACES = ["kube-system", ETCD_NAMESPACE, CLOUD_CONTROLLER.namespace];

/** The pods whose being down explains a failure, by their names. */
export const SYSTEM_PODS = {
  etcd: /^etcd-(?!guard-|quorum-guard-|operator-)/,
  controllerManager: /^kube-controller-manager-(?!guard-|operator-)/,
  cloudController: /^(?!cluster-)(\w+-)*cloud-controller-manager-/,
  servingApprover: /csr-approver|serving-cert-approver|rubber-stamp/,
};
export const isSystemPod = (name: string): boolean => Object.values(SYSTEM_PODS).some((names) => names.test(name));

const CONFIG = "config.openshift.io";
const MACHINE = "machine.openshift.io";

function kindOf(group: string, kind: string, more: Partial<Kind> = {}): Kind {
  return { kind, group, plural: `${kind.toLowerCase()}s`, ...more };
}

export const KINDS: Record<KindName, Kind> = {
  nodes: kindOf("", "Node", {
    fields: {
      metadata: { ...METADATA, annotations: { [MACHINE_ANNOTATION]: "string" } },
      spec: { providerID: "string", unschedulable: "boolean", taints: [{ key: "string", effect: "string" }] },
      status: { conditions, addresses, nodeInfo: { bootID: "string", systemUUID: "string" } },
    },
  }),
  machines: kindOf(MACHINE, "Machine", {
    fields: {
      metadata: { ...METADATA, finalizers: ["string"] },
      spec: { providerID: "string", lifecycleHooks: { preDrain: hooks, preTerminate: hooks } },
      status: {
        phase: "string",
        conditions,
        providerStatus: { conditions },
        addresses,
        nodeRef: { name: "string", uid: "string" },
        errorMessage: "string",
        lastUpdated: "string",
      },
    },
  }),
  csrs: kindOf("certificates.k8s.io", "CertificateSigningRequest", {
    fields: {
      spec: { request: "string", signerName: "string", username: "string", usages: ["string"] },
      status: { conditions, certificate: "string" },
    },
  }),
  pods: kindOf("", "Pod", { namespace: APPROVER.namespace, fields: podFields }),
  leases: kindOf("coordination.k8s.io", "Lease", {
    namespace: "kube-node-lease",
    fields: { spec: { holderIdentity: "string", renewTime: "string" } },
  }),
  endpoints: kindOf("", "Endpoints", {
    plural: "endpoints",
    namespace: "default",
    fields: { subsets: [{ addresses: [{ ip: "string" }] }] },
  }),
  clusterOperators: kindOf(CONFIG, "ClusterOperator", { fields: { status: { conditions } } }),
  clusterVersions: kindOf(CONFIG, "ClusterVersion", { fields: { status: { desired: { version: "string" } } } }),
  infrastructures: kindOf(CONFIG, "Infrastructure", {
    fields: { status: { infrastructureName: "string", platform: "string", platformStatus: { type: "string" } } },
  }),
  machineSets: kindOf(MACHINE, "MachineSet"),
  controlPlaneMachineSets: kindOf(MACHINE, "ControlPlaneMachineSet"),
  namespaces: kindOf("", "Namespace"),
  deployments: kindOf("apps", "Deployment"),
  statefulSets: kindOf("apps", "StatefulSet"),
  daemonSets: kindOf("apps", "DaemonSet"),
  services: kindOf("", "Service", {
    fields: { spec: { type: "string" }, status: { loadBalancer: { ingress: [{ hostname: "string", ip: "string" }] } } },
  }),
  events: kindOf("", "Event", {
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
  }),
  remediations: kindOf(groupOf(REMEDIATION.apiVersion), "SelfNodeRemediation", {
    fields: {
      metadata: { ...METADATA, annotations: { [REMEDIATION.nodeAnnotation]: "string" } },
      status: { phase: "string", timeAssumedRebooted: "string" },
    },
  }),
  agentPods: kindOf("", "Pod", { sampled: true, fields: podFields }),
  systemPods: kindOf("", "Pod", { sampled: true, keeps: isSystemPod, fields: podFields }),
};

export const KIND_NAMES = Object.keys(KINDS) as KindName[];

/** What a verdict rests on. */
export const MAIN_KINDS: KindName[] = ["nodes", "machines", "csrs"];

export function kindNameOf(group: string, plural: string): KindName | undefined {
  return KIND_NAMES.find((name) => KINDS[name].plural === plural && KINDS[name].group === group);
}

/** Tech preview clusters run a second approver, with the same container names, for other Machines. */
export function isCapiApprover(pod: string): boolean {
  return pod.startsWith(`${APPROVER.deployment}-capi-`);
}
