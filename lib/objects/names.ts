// Names that OpenShift fixes.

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

export const BOOTSTRAPPER = "system:serviceaccount:openshift-machine-config-operator:node-bootstrapper";
export const CLIENT_SIGNER = "kubernetes.io/kube-apiserver-client-kubelet";
export const SERVING_SIGNER = "kubernetes.io/kubelet-serving";
export const NODE_USER_PREFIX = "system:node:";

export const MASTER_NODE_LABEL = "node-role.kubernetes.io/master";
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
