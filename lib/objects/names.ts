// Names that OpenShift, kops and the components under test fix.

export const MACHINE_NAMESPACE = "openshift-machine-api";
export const ETCD_NAMESPACE = "openshift-etcd";
export const OVN_NAMESPACE = "openshift-ovn-kubernetes";

export const APPROVER = {
  namespace: "openshift-cluster-machine-approver",
  deployment: "machine-approver",
  selector: "app=machine-approver",
  container: "machine-approver-controller",
  user: "system:serviceaccount:openshift-cluster-machine-approver:machine-approver-sa",
  lease: "cluster-machine-approver-leader",
  approvalReason: "NodeCSRApprove",
} as const;

export const WINDOWS_APPROVER = {
  namespace: "openshift-windows-machine-config-operator",
  deployment: "windows-machine-config-operator",
  container: "manager",
  /** It was `WMCOApproved` until December 2021. */
  approvalReason: "WMCOApprove",
  hostLabel: "windowsmachineconfig.openshift.io/byoh",
} as const;

export const CLOUD_CONTROLLER = {
  namespace: "openshift-cloud-controller-manager",
  container: "cloud-controller-manager",
  lease: "cloud-controller-manager",
  finalizer: "service.kubernetes.io/load-balancer-cleanup",
  excludeLabel: "node.kubernetes.io/exclude-from-external-load-balancers",
  typeAnnotation: "service.beta.kubernetes.io/aws-load-balancer-type",
} as const;

/** The self-node-remediation operator. Its namespace is only the usual one. */
export const REMEDIATION = {
  namespace: "openshift-workload-availability",
  container: "manager",
  apiVersion: "self-node-remediation.medik8s.io/v1alpha1",
  config: "self-node-remediation-config",
  agentSelector: "app.kubernetes.io/name=self-node-remediation,app.kubernetes.io/component=agent",
  /** Up to v0.7.1. It leaves out a pod that the other finds. */
  oldAgentSelector: "app=self-node-remediation-agent,app.kubernetes.io/component!=agent",
  peerPort: 30001,
  rebootCapable: "is-reboot-capable.self-node-remediation.medik8s.io",
  /** Names the Node of a remediation whose own name has a suffix, as NodeHealthCheck's do. */
  nodeAnnotation: "remediation.medik8s.io/node-name",
  finalizer: "self-node-remediation.medik8s.io/snr-finalizer",
  taint: "remediation.medik8s.io/self-node-remediation",
} as const;

export const ETCD_CLUSTERS = ["events", "main"] as const;
export type EtcdClusterName = (typeof ETCD_CLUSTERS)[number];

export const ETCD_MANAGER = {
  namespace: "kube-system",
  container: "etcd-manager",
  ports: { main: { client: 4001, peer: 2380, manager: 3996 }, events: { client: 4002, peer: 2381, manager: 3997 } },
  certificates: "/srv/kubernetes/kube-apiserver",
} as const;

/** The reason on what the drill approves itself. */
export const HARNESS_APPROVAL = "QuorumDrillApprove";
export const KUBELET_PORT = 10250;
export const BOOTSTRAPPER = "system:serviceaccount:openshift-machine-config-operator:node-bootstrapper";
export const CLIENT_SIGNER = "kubernetes.io/kube-apiserver-client-kubelet";
export const SERVING_SIGNER = "kubernetes.io/kubelet-serving";
export const NODE_USER_PREFIX = "system:node:";

export const MASTER_NODE_LABEL = "node-role.kubernetes.io/master";
export const CONTROL_PLANE_NODE_LABEL = "node-role.kubernetes.io/control-plane";
export const MASTER_TOLERATIONS = [MASTER_NODE_LABEL, CONTROL_PLANE_NODE_LABEL].map((key) => ({
  key,
  operator: "Exists",
  effect: "NoSchedule",
}));
export const WORKER_NODE_LABEL = "node-role.kubernetes.io/worker";
export const MACHINE_SET_LABEL = "machine.openshift.io/cluster-api-machineset";
export const MACHINE_ROLE_LABEL = "machine.openshift.io/cluster-api-machine-role";
export const SKIP_DRAIN_ANNOTATION = "machine.openshift.io/exclude-node-draining";
export const GUARD_OFF_OVERRIDE = "useUnsupportedUnsafeNonHANonProductionUnstableEtcd";

/** The four static pod operators: the ClusterOperator's name, and the resource in `operator.openshift.io`. */
export const OPERANDS = {
  etcd: "etcds",
  "kube-apiserver": "kubeapiservers",
  "kube-controller-manager": "kubecontrollermanagers",
  "kube-scheduler": "kubeschedulers",
} as const;
export type Operand = keyof typeof OPERANDS;
export const OPERAND_NAMES = Object.keys(OPERANDS) as Operand[];

export const WORKLOAD_KINDS = ["Deployment", "StatefulSet", "DaemonSet"] as const;
export type WorkloadKind = (typeof WORKLOAD_KINDS)[number];

export const TOUCHED_ANNOTATION = "quorum-drill/touched";
