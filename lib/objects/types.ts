// Kubernetes and OpenShift objects as they are on the wire.

// The models alone: the library's index needs declarations of `ws` that it does not install for our users.
import type * as client from "@kubernetes/client-node/dist/gen/models/all.js";

/** The fields that stay required, mostly as they name an item of a list. A snapshot may lack any other. */
type Kept =
  | "name"
  | "type"
  | "key"
  | "path"
  | "mountPath"
  | "fieldPath"
  | "resource"
  | "address"
  | "ip"
  | "port"
  | "operator"
  | "effect"
  | "uid"
  | "kind"
  | "apiVersion"
  | "nodeSelectorTerms";

/** Fields that have one type in every kind of object, so that one function reads them all. */
interface Shared {
  conditions: Condition[];
  volumes: Volume[];
}

/** A model of the client library as JSON, in which a time is text. */
type Wire<T> = T extends Date
  ? string
  : T extends (infer Item)[]
    ? Wire<Item>[]
    : T extends object
      ? string extends keyof T
        ? T
        : { [Field in keyof T as Extract<Field, Kept>]: Wire<T[Field]> } & {
            [Field in keyof T as Exclude<Field, Kept>]?: Field extends keyof Shared ? Shared[Field] : Wire<T[Field]>;
          }
      : T;

export interface Metadata extends Wire<client.V1ObjectMeta> {
  name: string;
}

export interface KubeObject {
  apiVersion?: string;
  kind?: string;
  metadata: Metadata;
}

type Named<Model> = Omit<Wire<Model>, keyof KubeObject> & KubeObject;

export type Claim = Named<client.V1PersistentVolumeClaim>;
export type ConfigMap = Named<client.V1ConfigMap>;
export type Csr = Named<client.V1CertificateSigningRequest>;
export type Deployment = Named<client.V1Deployment>;
export type Event = Named<client.CoreV1Event>;
export type Lease = Named<client.V1Lease>;
export type Node = Named<client.V1Node>;
export type PersistentVolume = Named<client.V1PersistentVolume>;
export type Pod = Named<client.V1Pod>;
export type Service = Named<client.V1Service>;
/** A Deployment, a StatefulSet or a DaemonSet. */
export type Workload = Named<client.V1Deployment & client.V1StatefulSet & client.V1DaemonSet>;

export type Address = Wire<client.V1NodeAddress>;
export type Condition = Wire<client.V1NodeCondition & client.V1DeploymentCondition>;
export type Container = Wire<client.V1Container>;
export type ContainerState = Wire<client.V1ContainerState>;
export type ContainerStatus = Wire<client.V1ContainerStatus>;
export type DownwardField = Omit<Wire<client.V1DownwardAPIVolumeFile>, "path">;
export type NodeRequirement = Wire<client.V1NodeSelectorRequirement>;
export type PodSpec = Wire<client.V1PodSpec>;
/** Names a ConfigMap or a Secret. */
export type SourceReference = Wire<client.V1ConfigMapEnvSource>;
export type Taint = Wire<client.V1Taint>;
export type Toleration = Wire<client.V1Toleration>;
export type Variable = Wire<client.V1EnvVar>;

/** What gives a volume its files, either directly or as one of a projected volume's sources. */
export interface Projection {
  configMap?: Wire<client.V1ConfigMapVolumeSource>;
  secret?: Wire<client.V1SecretVolumeSource & client.V1SecretProjection>;
  downwardAPI?: Wire<client.V1DownwardAPIVolumeSource>;
  serviceAccountToken?: Wire<client.V1ServiceAccountTokenProjection>;
}

export interface Volume extends Projection, Omit<Wire<client.V1Volume>, keyof Projection> {
  projected?: { sources?: Projection[]; defaultMode?: number };
}

// The library has no model of a custom resource. These have the fields that this project reads.

export interface Machine extends KubeObject {
  spec?: {
    providerID?: string;
    providerSpec?: { value?: Record<string, unknown> };
    lifecycleHooks?: Partial<Record<"preDrain" | "preTerminate", { name: string; owner: string }[]>>;
  };
  status?: {
    phase?: string;
    addresses?: Address[];
    nodeRef?: { kind?: string; name: string; uid?: string };
    errorMessage?: string;
    conditions?: Condition[];
    providerStatus?: { conditions?: Condition[] };
    lastUpdated?: string;
  };
}

/** A MachineSet, or Cluster API's MachineDeployment. */
export interface WorkerSet extends KubeObject {
  spec?: {
    replicas?: number;
    selector?: { matchLabels?: Record<string, string> };
    template?: { metadata?: { labels?: Record<string, string> }; spec?: Machine["spec"] };
  };
  status?: { readyReplicas?: number };
}

/** A SelfNodeRemediation. It is named after the Node that it calls unhealthy. */
export interface Remediation extends KubeObject {
  status?: { phase?: string; timeAssumedRebooted?: string; conditions?: Condition[] };
}

export interface ClusterOperator extends KubeObject {
  status?: { conditions?: Condition[] };
}

export interface ComponentOverride {
  kind: string;
  group: string;
  namespace: string;
  name: string;
  unmanaged: boolean;
}

export interface ClusterVersion extends KubeObject {
  spec?: { overrides?: ComponentOverride[] };
  status?: { desired?: { version?: string } };
}

export interface Infrastructure extends KubeObject {
  status?: {
    infrastructureName?: string;
    platform?: string;
    platformStatus?: { type?: string };
    controlPlaneTopology?: string;
  };
}

export interface ControlPlaneMachineSet extends KubeObject {
  spec?: { state?: string; replicas?: number; template?: Record<string, unknown> };
  status?: { readyReplicas?: number };
}

/** `etcds`, `kubeapiservers`, `kubecontrollermanagers` and `kubeschedulers` of `operator.openshift.io`. */
export interface StaticPodOperator extends KubeObject {
  spec?: { forceRedeploymentReason?: string; unsupportedConfigOverrides?: Record<string, unknown> | null };
  status?: {
    conditions?: Condition[];
    latestAvailableRevision?: number;
    nodeStatuses?: { nodeName: string; currentRevision?: number }[];
  };
}
