// Finds the pods of the components that the suites test.

import type { Kube, Query } from "../access/kube.js";
import { CLOUD_CONTROLLER, ETCD_NAMESPACE, REMEDIATION, WINDOWS_APPROVER } from "../objects/names.js";
import { paths } from "../objects/paths.js";
import { nameOf } from "../objects/read.js";
import type { ContainerStatus, Pod, Service } from "../objects/types.js";
import { ETCD_CONTAINER, IN_TREE_CONTROLLER, isCloudController, isEtcdManagerPod } from "./components.js";
import { isLoadBalancer } from "./gather-collections.js";
import { isSystemPod } from "./kinds.js";

const SYSTEM_NAMESPACE = "kube-system";

/** These logs can be months long, and only a failure that still goes on is of interest. */
export const COMPONENT_LOG: Query = { tailLines: "20000" };
export const ETCD_LOG: Query = { limitBytes: String(256 * 1024) };

/** The logs of the `controlPlane` pods are not needed: it is enough to see whether they run. */
export async function componentPods(kube: Kube): Promise<{ components: Pod[]; controlPlane: Pod[] }> {
  const [windows, cloud, system, agents] = await Promise.all([
    podsIn(kube, WINDOWS_APPROVER.namespace),
    podsIn(kube, CLOUD_CONTROLLER.namespace),
    podsIn(kube, SYSTEM_NAMESPACE),
    agentPods(kube),
  ]);
  const controllers = [...cloud, ...system].filter((pod) => containersOf(pod).some(isCloudController));
  const components = [
    ...windows,
    ...(controllers.length > 0 ? controllers : await inTreeControllers(kube)),
    ...system.filter((pod) => isEtcdManagerPod(nameOf(pod))),
    ...agents,
  ];
  return { components, controlPlane: system.filter((pod) => isSystemPod(nameOf(pod)) && !components.includes(pod)) };
}

export async function agentPods(kube: Kube): Promise<Pod[]> {
  const selectors = [REMEDIATION.agentSelector, REMEDIATION.oldAgentSelector];
  const lists = await Promise.all(selectors.map((labelSelector) => kube.list<Pod>(paths.allPods, { labelSelector })));
  return lists.flatMap(({ items }) => items);
}

/** OpenShift's etcd containers that are down. The log of one that runs is long, and says nothing that checks read. */
export async function failingEtcdPods(kube: Kube): Promise<Pod[]> {
  const isFailing = ({ name, ready }: ContainerStatus): boolean => name === ETCD_CONTAINER && !ready;
  return (await podsIn(kube, ETCD_NAMESPACE)).filter(({ status }) => status?.containerStatuses?.some(isFailing));
}

async function inTreeControllers(kube: Kube): Promise<Pod[]> {
  const pods = await podsIn(kube, `openshift-${IN_TREE_CONTROLLER}`);
  const controllers = pods.filter((pod) => containersOf(pod).includes(IN_TREE_CONTROLLER));
  if (controllers.length === 0) return [];
  return (await kube.list<Service>(paths.allServices)).items.some(isLoadBalancer) ? controllers : [];
}

async function podsIn(kube: Kube, namespace: string): Promise<Pod[]> {
  return (await kube.list<Pod>(paths.pods(namespace))).items;
}

function containersOf({ spec }: Pod): string[] {
  return (spec?.containers ?? []).map(({ name }) => name);
}
