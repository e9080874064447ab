export const LAB_FLAVORS = ["openshift-4.8", "openshift-4.14", "openshift-4.20", "kops", "kubeadm"] as const;
export const LAB_PLATFORMS = ["aws", "gcp", "none", "baremetal"] as const;
export const LAB_NODES = ["simulated", "real"] as const;
export const MAX_LAB_WORKERS = 10;
/** The first with the APIs that the lab and the drills use, such as discovery.k8s.io/v1. */
export const OLDEST_KUBERNETES_MINOR = 21;
