// Finds the workload that a word of `--pin` names, and refuses one that could not be placed.
import type { Kube } from "../../access/kube.js";
import { describePods, podsOf } from "../../cluster/placement.js";
import { collectionOfKind, pathOfWorkload, type Pinned, type Workload } from "../../cluster/workload.js";
import { APPROVER, MASTER_TOLERATIONS, WORKLOAD_KINDS } from "../../objects/names.js";
import { at, paths } from "../../objects/paths.js";
import { isReady, nameOf } from "../../objects/read.js";
import { suitsAffinity, toleratesAll } from "../../objects/scheduling.js";
import type { KubeObject, Node, PersistentVolume, Pod, PodSpec, Workload as Stored } from "../../objects/types.js";
import { RefusedError } from "../../support/errors.js";
import { didYouMean } from "../../support/suggest.js";

const PROJECT_SELECTOR = "openshift.io/node-selector";

type Obstacle = [problem: string, remedy: string] | undefined;

/** It must suit all `masters`, and its volumes one of `landing`. A DaemonSet is never moved. */
export async function findPinned(kube: Kube, title: string, masters: Node[], landing = masters): Promise<Pinned> {
  const refusal = (problem: string, remedy: string): RefusedError =>
    new RefusedError(`--pin ${title} ${problem}`, remedy);
  const { workload, object } = await lookUp(kube, title);
  const { namespace, deployment, kind } = workload;
  if (masters.length > 0 && pathOfWorkload(workload) === pathOfWorkload(APPROVER))
    throw refusal("names the approver, which is always placed", "Leave it out.");

  const hosts = kind === "DaemonSet" ? [] : masters;
  const replicas = object.status?.desiredNumberScheduled ?? object.spec?.replicas ?? 1;
  const spec = object.spec?.template?.spec ?? {};
  const pods = await podsOf({ kube }, workload);
  const obstacle =
    (await obstacleOfNodes(kube, namespace, spec, hosts)) ??
    obstacleOfPods(pods, replicas, spec, hosts) ??
    (await obstacleOfVolumes(kube, pods ?? [], kind === "DaemonSet" ? [] : landing));
  if (obstacle) throw refusal(...obstacle);
  const { tolerations, serviceAccountName = "default" } = spec;
  return {
    ...workload,
    ...(title !== `${namespace}/${deployment}` && { title }),
    replicas,
    user: `system:serviceaccount:${namespace}:${serviceAccountName}`,
    tolerationsToExtend: toleratesAll(tolerations ?? [], hosts) ? undefined : (tolerations ?? null),
  };
}

/** With no kind in the title, a Deployment of that name comes first. */
async function lookUp(kube: Kube, title: string): Promise<{ workload: Workload; object: Stored }> {
  const [namespace = "", ...rest] = title.split("/");
  const [deployment = "", named] = rest.toReversed();
  const kinds = WORKLOAD_KINDS.filter((kind) => named === undefined || kind.toLowerCase() === named);
  for (const kind of kinds) {
    const workload = { namespace, deployment, ...(kind !== "Deployment" && { kind }) };
    const object = await kube.get<Stored>(pathOfWorkload(workload));
    if (object) return { workload, object };
  }
  const lists = await Promise.all(WORKLOAD_KINDS.map((kind) => kube.list<Stored>(collectionOfKind(kind))));
  const known = lists.flatMap(({ items }) => items).map(({ metadata }) => `${metadata.namespace}/${metadata.name}`);
  throw new RefusedError(
    `--pin ${title} names no ${kinds.join(" or ")} of this cluster`,
    `${didYouMean(title, known)}On a fresh lab, install it with --lab-apply.`,
  );
}

async function obstacleOfNodes(kube: Kube, namespace: string, spec: PodSpec, masters: Node[]): Promise<Obstacle> {
  const unmet = firstUnmet(Object.entries(spec.nodeSelector ?? {}), masters);
  if (unmet) return [`selects Nodes with ${unmet}, which is not every master`, "Drop that nodeSelector."];
  const imposed = firstUnmet(await projectSelectorOf(kube, namespace), masters);
  if (imposed) {
    return [
      `is in a namespace that selects Nodes with ${imposed}, which is not every master`,
      `Set the namespace's annotation ${PROJECT_SELECTOR} to "".`,
    ];
  }
  if (!masters.every((master) => suitsAffinity(master, spec.affinity)))
    return ["has a nodeAffinity that not every master meets", "Drop it, or make it a preferred one."];
  if (toleratesAll([...(spec.tolerations ?? []), ...MASTER_TOLERATIONS], masters)) return undefined;
  return ["does not tolerate a taint that this cluster's masters have beside their role's", "Add that toleration."];
}

function obstacleOfPods(pods: Pod[] | undefined, replicas: number, { affinity }: PodSpec, masters: Node[]): Obstacle {
  const keepApart = affinity?.podAntiAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.length;
  if (masters.length > 0 && replicas > 1 && keepApart)
    return [`has ${replicas} pods that may not share a Node`, "Scale it to 1 for the drill."];
  if (!pods) return ["has no matchLabels in its selector", "Select its pods by labels."];
  if (replicas === 0 || pods.filter(isReady).length < replicas)
    return [`is not running: it has ${describePods(pods)}`, "Get its pods Ready first."];
  if (pods.length === replicas) return undefined;
  return [
    `selects more than its ${replicas} pods: ${describePods(pods)}`,
    "Wait for its rollout to end, or give it labels that no other pod has.",
  ];
}

/** A pod that is deleted for a Node which its disk cannot reach would stay Pending until the drill gives up. */
async function obstacleOfVolumes(kube: Kube, pods: Pod[], masters: Node[]): Promise<Obstacle> {
  for (const { metadata, spec } of masters.length > 0 ? pods : []) {
    for (const claim of (spec?.volumes ?? []).flatMap((volume) => volume.persistentVolumeClaim?.claimName ?? [])) {
      const claims = paths.core(metadata.namespace ?? "", "persistentvolumeclaims");
      const name = (await kube.get<{ spec: { volumeName?: string } }>(at(claims, claim)))?.spec.volumeName;
      const volume = name && (await kube.get<PersistentVolume>(at("/api/v1/persistentvolumes", name)));
      const required = volume ? volume.spec?.nodeAffinity?.required : undefined;
      const affinity = { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: required } };
      if (masters.some((master) => suitsAffinity(master, affinity))) continue;
      return [
        `has the volume ${claim}, which ${masters.map(nameOf).join(" or ")} cannot mount`,
        "Name a master in the volume's zone with --survivor, or give it an emptyDir.",
      ];
    }
  }
  return undefined;
}

/** OpenShift adds these labels to the nodeSelector of every pod in the namespace. */
async function projectSelectorOf(kube: Kube, namespace: string): Promise<string[][]> {
  const { annotations } = (await kube.get<KubeObject>(at(paths.namespaces, namespace)))?.metadata ?? {};
  const terms = annotations?.[PROJECT_SELECTOR]?.match(/[^,\s][^,]*/g) ?? [];
  return terms.map((term) => term.split("=").map((word) => word.trim()));
}

const firstUnmet = (labels: string[][], masters: Node[]): string | undefined =>
  labels.find(([key = "", value]) => masters.some(({ metadata }) => metadata.labels?.[key] !== value))?.join("=");
