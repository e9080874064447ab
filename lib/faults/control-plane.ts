// Whether the control plane has come back from a fault. Ready Nodes and a healthy etcd say nothing of the other components.
import { distributionNamed } from "../distributions/index.js";
import { tryOn, unlessDry, waitOn, type Cluster } from "../engine/cluster.js";
import { healthProblems } from "../engine/health.js";
import type { KnownMaster } from "../engine/hosts.js";
import { paths } from "../objects/paths.js";
import { isReady, nameOf } from "../objects/read.js";
import type { Pod } from "../objects/types.js";
import { notYet } from "../support/wait.js";
import { processIds } from "./processes.js";

export const ELECTED = ["kube-controller-manager", "kube-scheduler"] as const;
export const COMPONENTS = ["etcd", "kube-apiserver", ...ELECTED] as const;

/** A pod that has only not had its first startup probe yet must be Ready after a fault too. */
export const isReadyOrStarting = (pod: Pod): boolean =>
  isReady(pod) ||
  (pod.status?.containerStatuses ?? []).some(
    ({ state, started, restartCount }) => state?.running && started === false && restartCount === 0,
  );

/** What is well on a master now, in words. */
async function signsOfLife(cluster: Cluster, host: KnownMaster, isWell: (pod: Pod) => boolean): Promise<string[]> {
  const signs: string[] = [];
  for (const process of COMPONENTS) {
    if ((await processIds(cluster, { host, process })).length > 0) signs.push(`${process} running`);
  }
  const { code } = await tryOn(cluster, host, distributionNamed(host.etcd.distribution).apiServerReady);
  if (code === 0) signs.push("a ready API server");
  const { items } = await cluster.kube.list<Pod>(paths.allPods, { fieldSelector: `spec.nodeName=${host.name}` });
  for (const pod of items.filter(isWell)) {
    if (pod.metadata.annotations?.["kubernetes.io/config.mirror"]) signs.push(`${nameOf(pod)} Ready`);
  }
  return signs.map((sign) => `${sign} on ${host.name}`);
}

/** Returns what waits until the masters are healthy, and all that is well on them now is so again. */
export async function noteControlPlane(cluster: Cluster, masters: KnownMaster[]): Promise<() => Promise<void>> {
  const look = async (isWell: (pod: Pod) => boolean): Promise<string[]> =>
    (await Promise.all(masters.map((one) => signsOfLife(cluster, one, isWell)))).flat();
  const before = await unlessDry(cluster, () => look(isReadyOrStarting), []);
  return () =>
    waitOn(cluster, "the control plane", cluster.deadlines.operators, async () => {
      const problems = await healthProblems(cluster);
      if (problems.length > 0) return notYet(problems.join("; "));
      const now = await look(isReady);
      const lacking = before.filter((sign) => !now.includes(sign));
      return lacking.length === 0 ? undefined : notYet(`it lacks ${lacking.join(", ")}`);
    });
}
