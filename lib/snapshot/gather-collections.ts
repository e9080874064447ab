import { APPROVER, ETCD_NAMESPACE, MACHINE_NAMESPACE, REMEDIATION } from "../objects/names.js";
import type { KubeObject, Service } from "../objects/types.js";

export interface Collection {
  group: string;
  version: string;
  kind: string;
  plural: string;
  namespace?: string;
  /** Listed across all namespaces. */
  namespaced?: true;
  /** Takes some of a kind's objects, so finding none does not mean that it has none. */
  fieldSelector?: string;
  /** Keeps even less of each object than the checks could read. */
  keep?: (object: KubeObject) => KubeObject;
  /** omc reads these from a List file. */
  asList?: true;
}

function of(apiVersion: string, kind: string, extra: Partial<Collection> = {}): Collection {
  const [version = "", group = ""] = apiVersion.split("/").toReversed();
  return { group, version, kind, plural: `${kind.toLowerCase()}s`, ...extra };
}

export function pathOf({ group, version, namespace, plural }: Collection): string {
  return `${group ? `/apis/${group}` : "/api"}/${version}${namespace ? `/namespaces/${namespace}` : ""}/${plural}`;
}

/** Of other teams' workloads, the checks need only to know that they exist. */
export function identityOf({ apiVersion, kind, metadata }: KubeObject): KubeObject {
  const { name, namespace, uid, resourceVersion, creationTimestamp, deletionTimestamp, ownerReferences } = metadata;
  return {
    apiVersion,
    kind,
    metadata: { name, namespace, uid, resourceVersion, creationTimestamp, deletionTimestamp, ownerReferences },
  };
}

export const isLoadBalancer = ({ spec }: Service): boolean => spec?.type === "LoadBalancer";

function identityAndAddress(service: Service): Service {
  if (!isLoadBalancer(service)) return identityOf(service);
  return { ...identityOf(service), spec: { type: service.spec?.type }, status: service.status };
}

export const MACHINES = of("machine.openshift.io/v1beta1", "Machine", { namespace: MACHINE_NAMESPACE });
export const CSRS = of("certificates.k8s.io/v1", "CertificateSigningRequest");
export const PODS = of("v1", "Pod");

export const CORE_COLLECTIONS: Collection[] = [
  of("v1", "Node"),
  of("coordination.k8s.io/v1", "Lease", { namespace: "kube-node-lease" }),
  MACHINES,
  CSRS,
  { ...PODS, namespace: APPROVER.namespace },
];

export const OTHER_COLLECTIONS: Collection[] = [
  of("v1", "Namespace"),
  of("v1", "Endpoints", { namespace: "default", plural: "endpoints" }),
  of("machine.openshift.io/v1beta1", "MachineSet", { namespace: MACHINE_NAMESPACE }),
  of("machine.openshift.io/v1", "ControlPlaneMachineSet", { namespace: MACHINE_NAMESPACE }),
  of("operator.openshift.io/v1", "Etcd"),
  ...["ClusterOperator", "ClusterVersion", "Infrastructure"].map((kind) => of("config.openshift.io/v1", kind)),
  ...[MACHINE_NAMESPACE, ETCD_NAMESPACE].map((namespace) => ({ ...PODS, namespace })),
  ...[APPROVER.namespace, MACHINE_NAMESPACE, "default"].map((namespace) =>
    of("v1", "Event", { namespace, asList: true }),
  ),
  of("v1", "Event", { namespaced: true, fieldSelector: "involvedObject.kind=Service" }),
  of(REMEDIATION.apiVersion, "SelfNodeRemediation", { namespaced: true }),
  of("v1", "Service", { namespaced: true, keep: identityAndAddress }),
  ...["Deployment", "StatefulSet", "DaemonSet"].map((kind) =>
    of("apps/v1", kind, { namespaced: true, keep: identityOf }),
  ),
];

/** omc knows no custom resource without its definition. */
export const CRDS = OTHER_COLLECTIONS.concat(CORE_COLLECTIONS)
  .filter(({ group }) => /\.(openshift|medik8s)\.io$/.test(group))
  .map(({ plural, group }) => `${plural}.${group}`);
