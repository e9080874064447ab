// The Deployments of `--pin`: finding them, and moving them on or off the survivor.
import type { Kube } from "../../access/kube.js";
import type { Master } from "../../cluster/masters.js";
import { outageOf } from "../../cluster/outage.js";
import { describePods, movePods, podsOf, removePod, runsOn } from "../../cluster/placement.js";
import type { Pinned, Workload } from "../../cluster/workload.js";
import { patchOperation } from "../../engine/api-operations.js";
import type { Cluster } from "../../engine/cluster.js";
import { perform } from "../../engine/operation.js";
import { APPROVER, MASTER_TOLERATIONS } from "../../objects/names.js";
import { at, paths } from "../../objects/paths.js";
import { isReady, nameOf } from "../../objects/read.js";
import { suitsAffinity, toleratesAll } from "../../objects/scheduling.js";
import type { Deployment, KubeObject, Node, Pod, Toleration } from "../../objects/types.js";
import { RefusedError } from "../../support/errors.js";
import { didYouMean } from "../../support/suggest.js";

const PROJECT_SELECTOR = "openshift.io/node-selector";

export const titleOfPinned = ({ namespace, deployment }: Workload): string => `${namespace}/${deployment}`;

/** Lets a workload run on masters until the run ends. It does not bind it to one, which might be a dead one. */
export const tolerateMasters = patchOperation<Workload & { previous: Toleration[] | null }>(
  "tolerate-masters",
  ({ namespace, deployment, previous }) => ({
    path: at(paths.deployments(namespace), deployment),
    change: { spec: { template: { spec: { tolerations: [...(previous ?? []), ...MASTER_TOLERATIONS] } } } },
    back: { spec: { template: { spec: { tolerations: previous } } } },
  }),
);

/** `title` is `namespace/deployment`. Refuses one that could not be placed on each of `masters`, if it is to be. */
export async function findPinned(kube: Kube, title: string, masters: Node[]): Promise<Pinned> {
  const [namespace = "", deployment = ""] = title.split("/");
  const refusal = (problem: string, remedy: string): RefusedError =>
    new RefusedError(`--pin ${title} ${problem}`, remedy);
  if (masters.length > 0 && title === titleOfPinned(APPROVER))
    throw refusal("names the approver, which is always placed", "Leave it out.");
  const { spec } = (await kube.get<Deployment>(at(paths.deployments(namespace), deployment))) ?? {};
  if (!spec) {
    const { items } = await kube.list<Deployment>("/apis/apps/v1/deployments");
    const known = items.map(({ metadata }) => `${metadata.namespace}/${metadata.name}`);
    throw refusal(
      "names no Deployment of this cluster",
      `${didYouMean(title, known)}On a fresh lab, install it with --lab-apply.`,
    );
  }

  const { replicas = 1, template } = spec;
  const { nodeSelector = {}, affinity, tolerations, serviceAccountName = "default" } = template?.spec ?? {};
  const unmet = firstUnmet(Object.entries(nodeSelector), masters);
  if (unmet) throw refusal(`selects Nodes with ${unmet}, which is not every master`, "Drop that nodeSelector.");
  const imposed = firstUnmet(await projectSelectorOf(kube, namespace), masters);
  if (imposed) {
    throw refusal(
      `is in a namespace that selects Nodes with ${imposed}, which is not every master`,
      `Set the namespace's annotation ${PROJECT_SELECTOR} to "".`,
    );
  }
  if (!masters.every((master) => suitsAffinity(master, affinity))) {
    throw refusal("has a nodeAffinity that not every master meets", "Drop it, or make it a preferred one.");
  }
  if (!toleratesAll([...(tolerations ?? []), ...MASTER_TOLERATIONS], masters)) {
    throw refusal(
      "does not tolerate a taint that this cluster's masters have beside their role's",
      "Add that toleration.",
    );
  }
  if (
    masters.length > 0 &&
    replicas > 1 &&
    affinity?.podAntiAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.length
  ) {
    throw refusal(`has ${replicas} pods that may not share a Node`, "Scale it to 1 for the drill.");
  }
  const pods = await podsOf({ kube }, { namespace, deployment });
  if (!pods) throw refusal("has no matchLabels in its selector", "Select its pods by labels.");
  if (replicas === 0 || pods.filter(isReady).length < replicas) {
    throw refusal(`is not running: it has ${describePods(pods)}`, "Get its pods Ready first.");
  }
  if (pods.length > replicas) {
    throw refusal(
      `selects more than its ${replicas} pods: ${describePods(pods)}`,
      "Wait for its rollout to end, or give it labels that no other pod has.",
    );
  }
  return {
    namespace,
    deployment,
    replicas,
    user: `system:serviceaccount:${namespace}:${serviceAccountName}`,
    tolerationsToExtend: toleratesAll(tolerations ?? [], masters) ? undefined : (tolerations ?? null),
  };
}

/** OpenShift adds these labels to the nodeSelector of every pod in the namespace. */
async function projectSelectorOf(kube: Kube, namespace: string): Promise<string[][]> {
  const selector = (await kube.get<KubeObject>(at(paths.namespaces, namespace)))?.metadata.annotations?.[
    PROJECT_SELECTOR
  ];
  return selector?.match(/[^,\s][^,]*/g)?.map((term) => term.split("=").map((word) => word.trim())) ?? [];
}

const firstUnmet = (labels: string[][], masters: Node[]): string | undefined =>
  labels.find(([key = "", value]) => masters.some(({ metadata }) => metadata.labels?.[key] !== value))?.join("=");

/** The Nodes to cordon so that a new pod lands on one of `hosts`. One that was cordoned already must stay so. */
export async function nodesBesides(kube: Kube, hosts: Master[]): Promise<string[]> {
  return (await kube.list<Node>(paths.nodes)).items
    .filter((node) => !node.spec?.unschedulable && !hosts.some(({ name }) => name === nameOf(node)))
    .map(nameOf);
}

export async function placePinned(cluster: Cluster, pinned: Pinned, hosts: Master[]): Promise<Pod[]> {
  const { namespace, deployment, replicas, tolerationsToExtend: previous } = pinned;
  return movePods(cluster, pinned, {
    replicas,
    hosts,
    elsewhere: await nodesBesides(cluster.kube, hosts),
    prepare: async () => {
      if (previous !== undefined) await perform(cluster, tolerateMasters, { namespace, deployment, previous });
    },
  });
}

/** Eviction from a dead master takes minutes. */
export async function evictPinnedFrom(cluster: Cluster, dead: Master[]): Promise<void> {
  for (const pinned of outageOf(cluster.journal).pinned ?? []) {
    for (const pod of (await podsOf(cluster, pinned)) ?? []) if (runsOn(pod, dead)) await removePod(cluster, pod, true);
  }
}
