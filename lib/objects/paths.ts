import { MACHINE_NAMESPACE, OPERANDS, REMEDIATION, type Operand } from "./names.js";

const CONFIG = "/apis/config.openshift.io/v1";

/** API paths of collections. `at` names one object in a collection. */
export const paths = {
  namespaces: "/api/v1/namespaces",
  nodes: "/api/v1/nodes",
  allPods: "/api/v1/pods",
  allLeases: "/apis/coordination.k8s.io/v1/leases",
  allServices: "/api/v1/services",
  csrs: "/apis/certificates.k8s.io/v1/certificatesigningrequests",
  crds: "/apis/apiextensions.k8s.io/v1/customresourcedefinitions",
  machines: `/apis/machine.openshift.io/v1beta1/namespaces/${MACHINE_NAMESPACE}/machines`,
  machineSets: `/apis/machine.openshift.io/v1beta1/namespaces/${MACHINE_NAMESPACE}/machinesets`,
  machineHealthChecks: `/apis/machine.openshift.io/v1beta1/namespaces/${MACHINE_NAMESPACE}/machinehealthchecks`,
  nodeHealthChecks: "/apis/remediation.medik8s.io/v1alpha1/nodehealthchecks",
  controlPlaneMachineSets: `/apis/machine.openshift.io/v1/namespaces/${MACHINE_NAMESPACE}/controlplanemachinesets`,
  clusterOperators: `${CONFIG}/clusteroperators`,
  clusterVersions: `${CONFIG}/clusterversions`,
  infrastructures: `${CONFIG}/infrastructures`,
  networks: `${CONFIG}/networks`,
  core: (namespace: string, resource: string): string => `/api/v1/namespaces/${namespace}/${resource}`,
  pods: (namespace: string): string => `/api/v1/namespaces/${namespace}/pods`,
  deployments: (namespace: string): string => `/apis/apps/v1/namespaces/${namespace}/deployments`,
  leases: (namespace: string): string => `/apis/coordination.k8s.io/v1/namespaces/${namespace}/leases`,
  remediations: (namespace: string): string =>
    `/apis/${REMEDIATION.apiVersion}/namespaces/${namespace}/selfnoderemediations`,
  operator: (operand: Operand): string => `/apis/operator.openshift.io/v1/${OPERANDS[operand]}/cluster`,
};

export function at(collection: string, name: string, subresource?: string): string {
  return `${collection}/${encodeURIComponent(name)}${subresource ? `/${subresource}` : ""}`;
}
