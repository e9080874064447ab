import type { LabOptions } from "../../config/run-record.js";
import type { KubeObject } from "../../objects/types.js";
import type { NodePrograms } from "../node-programs.js";
import type { Programs } from "../programs.js";

/** What the starter tells the supervisor. */
export interface LabSpec {
  name: string;
  folder: string;
  options: LabOptions;
  programs: Programs;
  /** Absent where the nodes are simulated. */
  nodePrograms?: NodePrograms;
  scripts?: OperatorScripts;
  images: HostConfig["images"];
  /** The files and folders of `--lab-bin`, and where a host sees each. */
  ownFiles: { source: string; inside: string }[];
  /** The full names of the images in the archives of `--lab-image`. */
  ownImages: string[];
  /** The package's `fixtures/lab` and `dist/lab-programs`. */
  fixtures: string;
  bundles: string;
  /** Where labs keep what each would otherwise make anew. */
  seeds: string;
  ports: Record<Door, number>;
}

/** The text of each file of `--lab-scripts`, by its name. */
export type OperatorScripts = Record<string, string>;

/** An object to install. */
export type Manifest = KubeObject & Record<string, unknown>;

/** The ways into a lab from 127.0.0.1. */
export const DOORS = ["api", "bastion", "cloud"] as const;
export type Door = (typeof DOORS)[number];

export type ToSupervisor = { type: "door"; door: Door } | { type: "boot"; spec: LabSpec } | { type: "outlive" };
export type FromSupervisor =
  | { type: "progress" | "warning"; text: string }
  | { type: "ready" | "outliving" }
  /** With a remedy, it is the user's input that is at fault. */
  | { type: "failed"; message: string; remedy?: string };

/** What a host's agent reads from `HOST_CONFIG`. */
export interface HostConfig {
  nodeName: string;
  address: string;
  dnsNames: string[];
  providerID?: string;
  /** What the kubelet may say of its own Node. */
  labels: Record<string, string>;
  taints: { key: string; effect: string }[];
  osImage: string;
  bootstrapToken: string;
  /** Made with its disk, so that no host has to load the library that makes them. */
  certificateRequests: Record<"client" | "server", { key: string; request: string }>;
  /** On OpenShift: the service proxy's certificate. */
  proxyIdentity?: { cert: string; key: string };
  /** On kops: its etcd members' ports. Its API server is restarted if it stays unready while these are open. */
  livenessPorts?: number[];
  /** By `imageKey`. Any other container of an API pod runs no process. */
  images: Record<string, Image>;
  /** Set on the one host of an exploration's lab. */
  explored?: LabOptions["explored"];
}

/** What stands in for an image. */
export interface Image {
  command: string[];
  args: string[];
  digest: string;
  /** Where the program is given as a folder. */
  folder?: string;
}

/** First words of a container's command that take the program as an argument. */
export const SHELLS = ["sh", "bash"];
export const INTERPRETER = /^(node|python[\d.]*)$/;

/** What a reference etcd-manager is told. The real one learns it from its volume's tags. */
export interface EtcdManagerConfig {
  name: string;
  address: string;
  ports: { client: number; peer: number; manager: number };
  volume: string;
  token: string;
  /** The address of each member's host, by its name. */
  peers: Record<string, string>;
}

/** The file `state` on an etcd-manager's volume. `members` are `name=peer URL`. */
export interface EtcdState {
  token: string;
  members: string[];
  isNew: boolean;
}

export const GATEWAY = "10.0.0.1";
export const API_PORT = 6443;
/** On the gateway: the cloud, as the reference cloud controller reaches it. */
export const CLOUD_PORT = 8080;
/** The address of Service `default/kubernetes`, on every host's loopback device. */
export const SERVICE_ADDRESS = "172.30.0.1";
/** Of the cluster's DNS, which only real nodes run. */
export const DNS_ADDRESS = "172.30.0.10";

// Paths inside a host.
export const HOST_CONFIG = "/etc/kubernetes/host.json";
export const MANIFESTS = "/etc/kubernetes/manifests";
export const RESOURCES = "/etc/kubernetes/static-pod-resources";
export const KUBE_CA = "/etc/kubernetes/ca.crt";
export const API_CERTS = `${RESOURCES}/kube-apiserver-certs`;
export const ETCD_CERTS = `${RESOURCES}/etcd-certs`;
/** Where a kops host has etcd and etcdctl. A real one has them in the manager's pod, under their version. */
export const KOPS_ETCD_FOLDER = "/opt/etcd-v3";
/** Of the names that kops gives its etcd members, which resolve only beside etcd. */
export const KOPS_DOMAIN = "internal.lab.invalid";
/** Exists on the hosts of a lab whose pods can have a network of their own. */
export const POD_NETWORK_FLAG = "/etc/kubernetes/pod-network";
export const OWN_BINARIES = "/opt/images";
export const OWN_ARCHIVES = "/opt/archives";
export const POD_LOGS = "/var/log/pods";
/** Exists while this host's API server is ready; the load balancer reads it. */
export const API_READY_FLAG = "/run/apiserver-ready";
/** Exists from `systemctl stop kubelet` until the kubelet starts again. */
export const KUBELET_STOPPED_FLAG = "/run/kubelet-stopped";

/** With OVN, it is this container of `ovnkube-node` that proxies Services. */
export const OVN_PROXY_CONTAINER = "ovnkube-controller";

export const clusterNameOf = (labName: string): string => `lab-${labName}`;
/** On the pods of the user's own workloads, whose containers may share a name. */
export const WORKLOAD_ANNOTATION = "lab/workload";
export const imageKey = (namespace: string | undefined, container: string, workload?: string): string =>
  [namespace, workload, container].filter(Boolean).join("/");
