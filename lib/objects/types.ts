// Kubernetes and OpenShift objects as they are on the wire, with only the fields that this project reads.
// The client library's own types turn times into Dates and its serializer drops unknown fields.

export interface Metadata {
  name: string;
  namespace?: string;
  uid?: string;
  resourceVersion?: string;
  generation?: number;
  creationTimestamp?: string;
  deletionTimestamp?: string;
  deletionGracePeriodSeconds?: number;
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  finalizers?: string[];
  ownerReferences?: { apiVersion: string; kind: string; name: string; uid: string; controller?: boolean }[];
}

export interface KubeObject {
  apiVersion?: string;
  kind?: string;
  metadata: Metadata;
}

export interface Condition {
  type: string;
  status?: string;
  reason?: string;
  message?: string;
  lastHeartbeatTime?: string;
  lastTransitionTime?: string;
  lastUpdateTime?: string;
}

export interface Address {
  type: string;
  address: string;
}

export interface Taint {
  key: string;
  value?: string;
  effect: string;
}

export interface Node extends KubeObject {
  spec?: { providerID?: string; unschedulable?: boolean; taints?: Taint[] };
  status?: {
    conditions?: Condition[];
    addresses?: Address[];
    nodeInfo?: { bootID?: string; machineID?: string; osImage?: string };
  };
}

export interface Machine extends KubeObject {
  spec?: {
    providerID?: string;
    providerSpec?: { value?: Record<string, unknown> };
    lifecycleHooks?: { preDrain?: { name: string; owner: string }[] };
  };
  status?: {
    phase?: string;
    addresses?: Address[];
    nodeRef?: { kind?: string; name: string; uid?: string };
    errorMessage?: string;
    lastUpdated?: string;
  };
}

export interface Csr extends KubeObject {
  spec?: { request?: string; signerName?: string; username?: string; groups?: string[]; usages?: string[] };
  status?: { conditions?: Condition[]; certificate?: string };
}

/** Names a ConfigMap or a Secret. */
export interface SourceReference {
  name?: string;
  optional?: boolean;
}

export interface DownwardField {
  fieldRef?: { fieldPath: string };
  resourceFieldRef?: { containerName?: string; resource: string; divisor?: string };
}

export interface Variable {
  name: string;
  value?: string;
  valueFrom?: DownwardField & Partial<Record<"configMapKeyRef" | "secretKeyRef", SourceReference & { key: string }>>;
}

export interface Container {
  name: string;
  image?: string;
  command?: string[];
  args?: string[];
  workingDir?: string;
  env?: Variable[];
  envFrom?: { prefix?: string; configMapRef?: SourceReference; secretRef?: SourceReference }[];
  resources?: Partial<Record<"limits" | "requests", Record<string, string>>>;
  volumeMounts?: { name: string; mountPath: string; subPath?: string; subPathExpr?: string }[];
}

interface Files<Item> {
  items?: (Item & { path: string; mode?: number })[];
  defaultMode?: number;
}

export interface Projection {
  configMap?: SourceReference & Files<{ key: string }>;
  secret?: SourceReference & Files<{ key: string }> & { secretName?: string };
  downwardAPI?: Files<DownwardField>;
  serviceAccountToken?: { path: string; audience?: string };
}

export interface Volume extends Projection {
  name: string;
  projected?: { sources?: Projection[]; defaultMode?: number };
  emptyDir?: object;
  hostPath?: { path: string };
}

export interface Toleration {
  key?: string;
  operator?: string;
  value?: string;
  effect?: string;
}

export interface NodeRequirement {
  key: string;
  operator: string;
  values?: string[];
}

export interface ContainerState {
  running?: { startedAt?: string };
  waiting?: { reason?: string; message?: string };
  terminated?: { exitCode?: number; reason?: string; startedAt?: string; finishedAt?: string };
}

export interface ContainerStatus {
  name: string;
  ready?: boolean;
  restartCount?: number;
  image?: string;
  imageID?: string;
  containerID?: string;
  state?: ContainerState;
  lastState?: ContainerState;
}

export interface PodSpec {
  nodeName?: string;
  serviceAccountName?: string;
  hostNetwork?: boolean;
  terminationGracePeriodSeconds?: number;
  nodeSelector?: Record<string, string>;
  tolerations?: Toleration[];
  affinity?: {
    podAntiAffinity?: { requiredDuringSchedulingIgnoredDuringExecution?: unknown[] };
    nodeAffinity?: {
      requiredDuringSchedulingIgnoredDuringExecution?: {
        nodeSelectorTerms: { matchExpressions?: NodeRequirement[]; matchFields?: NodeRequirement[] }[];
      };
    };
  };
  containers?: Container[];
  initContainers?: Container[];
  volumes?: Volume[];
}

export interface Pod extends KubeObject {
  spec?: PodSpec;
  status?: {
    phase?: string;
    reason?: string;
    message?: string;
    podIP?: string;
    podIPs?: { ip: string }[];
    conditions?: Condition[];
    containerStatuses?: ContainerStatus[];
  };
}

/** Or a StatefulSet or a DaemonSet. */
export interface Deployment extends KubeObject {
  spec?: {
    replicas?: number;
    volumeClaimTemplates?: KubeObject[];
    selector?: { matchLabels?: Record<string, string> };
    template?: { metadata?: Partial<Metadata>; spec?: PodSpec };
  };
  status?: { observedGeneration?: number; desiredNumberScheduled?: number; conditions?: Condition[] };
}

export interface Lease extends KubeObject {
  spec?: { holderIdentity?: string; renewTime?: string; leaseTransitions?: number };
}

export interface Service extends KubeObject {
  spec?: { type?: string; clusterIP?: string; clusterIPs?: string[]; ports?: { port: number }[] };
  status?: { loadBalancer?: { ingress?: { hostname?: string; ip?: string }[] } };
}

export interface Event extends KubeObject {
  involvedObject?: { kind?: string; namespace?: string; name?: string; uid?: string };
  type?: string;
  reason?: string;
  message?: string;
  count?: number;
  firstTimestamp?: string;
  lastTimestamp?: string;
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

export interface ConfigMap extends KubeObject {
  data?: Record<string, string>;
  binaryData?: Record<string, string>;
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
