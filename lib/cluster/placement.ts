import type { SshHost } from "../access/ssh.js";
import { deleteOperation, patchOperation } from "../engine/api-operations.js";
import { runOn, waitOn, type Access, type Cluster } from "../engine/cluster.js";
import { perform, revert } from "../engine/operation.js";
import { at, paths } from "../objects/paths.js";
import { isDeleting, isReady, nameOf } from "../objects/read.js";
import type { Deployment, Pod, Workload as AnyWorkload } from "../objects/types.js";
import { notYet } from "../support/wait.js";
import type { Master } from "./masters.js";
import { outageOf } from "./outage.js";
import { pathOfWorkload, type Workload } from "./workload.js";

export const cordon = patchOperation<{ node: string }>("cordon", ({ node }) => ({
  path: at(paths.nodes, node),
  change: { spec: { unschedulable: true } },
  back: { spec: { unschedulable: null } },
}));

export const deletePod = deleteOperation<{ namespace: string; name: string; uid: string; force: boolean }>(
  "delete-pod",
  ({ namespace, name, force }) => ({ path: at(paths.pods(namespace), name), force }),
);

export async function removePod(cluster: Cluster, { metadata }: Pod, force = false): Promise<void> {
  const { namespace = "", name, uid = "" } = metadata;
  await perform(cluster, deletePod, { namespace, name, uid, force });
}

export const runsOn = (pod: Pod, hosts: readonly { name: string }[]): boolean =>
  hosts.some(({ name }) => name === pod.spec?.nodeName);

/** Undefined where the cluster has no such workload. */
export async function podsOf(
  { kube, dryRun }: Pick<Access, "kube" | "dryRun">,
  workload: Workload,
): Promise<Pod[] | undefined> {
  const moved = dryRun?.assumed.get(pathOfWorkload(workload)) as Pod[] | undefined;
  if (moved) return moved;
  const labels = (await kube.get<Deployment>(pathOfWorkload(workload)))?.spec?.selector?.matchLabels;
  if (!labels) return undefined;
  const labelSelector = Object.entries(labels)
    .map(([key, value]) => `${key}=${value}`)
    .join(",");
  return (await kube.list<Pod>(paths.pods(workload.namespace), { labelSelector })).items;
}

export function describePods(pods: Pod[]): string {
  const states = pods.map((pod) => {
    const state = isDeleting(pod) ? "terminating" : isReady(pod) ? "ready" : "not ready";
    return `${nameOf(pod)} is ${state} on ${pod.spec?.nodeName ?? "no node"}`;
  });
  return states.join(", ") || "no pod";
}

/** Waits until the workload has exactly `count` pods, each Ready and one that `accept` takes. A DaemonSet has its own count. */
export function awaitPods(
  access: Access,
  workload: Workload,
  count: number,
  accept: (pod: Pod) => boolean,
): Promise<Pod[]> {
  if (access.dryRun) return podsOf(access, workload).then((pods = []) => pods);
  const what = `the ${count === 1 ? "pod" : "pods"} of ${workload.deployment}`;
  return waitOn(access, what, access.deadlines.place, async () => {
    const pods = (await podsOf(access, workload)) ?? [];
    const set =
      workload.kind === "DaemonSet" ? await access.kube.get<AnyWorkload>(pathOfWorkload(workload)) : undefined;
    const areRight =
      pods.length === (set?.status?.desiredNumberScheduled ?? count) &&
      pods.every((pod) => isReady(pod) && !isDeleting(pod) && accept(pod));
    return areRight ? pods : notYet(describePods(pods));
  });
}

export async function awaitOnlyPod(access: Access, workload: Workload, accept: (pod: Pod) => boolean): Promise<Pod> {
  return (await awaitPods(access, workload, 1, accept))[0] as Pod;
}

interface Move {
  replicas: number;
  hosts: Master[];
  /** The other Nodes that it could land on. */
  elsewhere: string[];
  /** A change to its template, made once no new pod can land elsewhere. */
  prepare?: () => Promise<unknown>;
}

/**
 * Replaces every pod of a workload by one on `hosts`: cordon the other Nodes, delete the pods, uncordon.
 * One that is there already is replaced too, since an earlier outage leaves its clients backing off for a minute.
 * A selector or an affinity would be in the backup, and could pin the pod to a dead master for good.
 */
export async function movePods(cluster: Cluster, workload: Workload, move: Move): Promise<Pod[]> {
  const { replicas, hosts, elsewhere, prepare } = move;
  const old = await awaitPods(cluster, workload, replicas, () => true);
  for (const node of elsewhere) await perform(cluster, cordon, { node });
  await prepare?.();
  for (const pod of old) await removePod(cluster, pod);
  cluster.dryRun?.assumed.set(
    pathOfWorkload(workload),
    old.map(({ metadata, spec }) => ({
      metadata: { ...metadata, name: `${workload.deployment}-*`, uid: "" },
      spec: { ...spec, nodeName: hosts[0]?.name },
    })),
  );
  const isNew = ({ metadata }: Pod): boolean => !old.some((pod) => pod.metadata.uid === metadata.uid);
  const placed = await awaitPods(cluster, workload, replicas, (pod) => runsOn(pod, hosts) && isNew(pod));
  await revert(cluster, cordon);
  return placed;
}

/** Moves a workload of one pod, which runs only on masters. */
export async function place(cluster: Cluster, workload: Workload, hosts: Master[]): Promise<Pod> {
  const { survivor, victims } = outageOf(cluster.journal);
  const others = [survivor, ...victims].filter(({ name }) => !hosts.some((host) => host.name === name));
  const elsewhere = others.map(({ name }) => name);
  return (await movePods(cluster, workload, { replicas: 1, hosts, elsewhere }))[0] as Pod;
}

/** Those of the containers that a host runs. It is asked, because after a restore a pod's status is the backup's. */
export async function runningOn(cluster: Cluster, host: SshHost, containerIds: string[]): Promise<string[]> {
  const running = (await runOn(cluster, host, "sudo -n crictl ps -q")).split("\n");
  return containerIds.filter((id) => id !== "" && running.includes(id));
}
