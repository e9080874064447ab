// What containerd, the kubelet and kube-proxy must be told to run with one id and no cgroup, on any flavor.
import { DNS_ADDRESS, type LabSpec } from "../shared/spec.js";
import { imageOf } from "./images.js";
import { nodeProgramsOf, podSubnetOf, RUNTIME_SOCKET } from "./paths.js";

/** The usual one is under /usr, which is read-only. */
export const VOLUME_PLUGINS = "/var/lib/volume-plugins";

export const KUBELET_SETTINGS = {
  apiVersion: "kubelet.config.k8s.io/v1beta1",
  kind: "KubeletConfiguration",
  featureGates: { KubeletInUserNamespace: true, KubeletCrashLoopBackOffMax: true },
  // The usual back-off would be most of a drill's time.
  crashLoopBackOff: { maxContainerRestartPeriod: "2s" },
  // A drill waits for a renewal, which comes after a quarter of this.
  nodeLeaseDurationSeconds: 8,
  containerRuntimeEndpoint: `unix://${RUNTIME_SOCKET}`,
  cgroupDriver: "cgroupfs",
  cgroupsPerQOS: false,
  enforceNodeAllocatable: ["none"], // kubeadm would drop an empty list
  failSwapOn: false,
  // The disk and the memory are the machine's, and no pod's fault.
  localStorageCapacityIsolation: false,
  imageGCHighThresholdPercent: 100,
  evictionHard: Object.fromEntries(
    ["memory.available", "nodefs.available", "nodefs.inodesFree", "imagefs.available"].map((signal) => [signal, "0%"]),
  ),
  volumePluginDir: VOLUME_PLUGINS,
  clusterDNS: [DNS_ADDRESS],
  clusterDomain: "cluster.local",
};

export const KUBE_PROXY_SETTINGS = {
  apiVersion: "kubeproxy.config.k8s.io/v1alpha1",
  kind: "KubeProxyConfiguration",
  mode: "nftables",
  // Zero leaves these kernel settings alone.
  conntrack: { maxPerCore: 0, tcpEstablishedTimeout: "0s", tcpCloseWaitTimeout: "0s" },
};

/** The `native` snapshotter copies an image for each container. That works on any file system, and thin images are tiny. */
export const containerdConfig = (spec: LabSpec): string => `version = 2
disabled_plugins = ["io.containerd.internal.v1.opt", "io.containerd.nri.v1.nri"]

[plugins."io.containerd.grpc.v1.cri"]
  sandbox_image = "${imageOf(spec, "pause")}"
  disable_cgroup = true
  disable_apparmor = true
  disable_hugetlb_controller = true
  restrict_oom_score_adj = true
  cni.bin_dir = ${JSON.stringify(nodeProgramsOf(spec).cniFolder)}
  containerd.snapshotter = "native"

[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
  runtime_type = "io.containerd.runc.v2"
  options = { BinaryName = "/opt/lab/real-host/libexec/runc", NoNewKeyring = true }
`;

export function cniConfig(address: string): string {
  const ipam = {
    type: "host-local",
    subnet: podSubnetOf(address),
    routes: [{ dst: "0.0.0.0/0" }],
    dataDir: "/run/cni-leases",
  };
  return JSON.stringify({ cniVersion: "1.0.0", name: "lab", plugins: [{ type: "ptp", ipam }] });
}
