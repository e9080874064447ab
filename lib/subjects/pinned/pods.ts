// The processes of a pinned workload's pods.
import { restartContainers, survivingHosts } from "../../cluster/components.js";
import { outageOf } from "../../cluster/outage.js";
import { runningOn, runsOn } from "../../cluster/placement.js";
import type { Cluster } from "../../engine/cluster.js";
import { containerIdOf, containerStatusOf } from "../../objects/read.js";
import type { Pod } from "../../objects/types.js";
import type { PinnedPod } from "../../snapshot/drill-record.js";

const containersOf = (pod: Pod): string[] => (pod.spec?.containers ?? []).map(({ name }) => name);

export const containerIdsOf = (pod: Pod): string[] => containersOf(pod).map((name) => containerIdOf(pod, name));

/** Of its youngest container. */
export const startedAtOf = ({ status }: Pod): string | undefined =>
  status?.containerStatuses
    ?.flatMap(({ state }) => state?.running?.startedAt ?? [])
    .sort()
    .at(-1);

export const recordOf = (pod: Pod): PinnedPod => ({
  name: pod.metadata.name,
  uid: pod.metadata.uid ?? "",
  node: pod.spec?.nodeName ?? "",
  startedAt: startedAtOf(pod),
  watched: [],
  touched: [],
});

/** What has become of the process that was placed. Its host is asked, since a restore brings back old statuses. */
export async function processOf(cluster: Cluster, placed: Pod, current?: Pod): Promise<PinnedPod["process"]> {
  const outage = outageOf(cluster.journal);
  if (runsOn(placed, outage.victims)) return "lost";
  const ids = containerIdsOf(placed);
  const host = survivingHosts(outage).find((one) => runsOn(placed, [one]));
  const running = host ? await runningOn(cluster, host, ids) : containerIdsOf(current ?? placed);
  if (ids.every((id) => running.includes(id))) return "runs";
  const isOurDoing = cluster.journal.isDone(
    restartContainers,
    ({ node, containers }) =>
      node === host?.name && containersOf(placed).some((name) => new RegExp(`^(${containers})$`).test(name)),
  );
  return isOurDoing ? "restarted" : "ended";
}

/** The latest exit of a container since the pod was placed. Undefined until its kubelet has reported one. */
export function exitOf(placed: Pod, current: Pod): PinnedPod["exit"] {
  const exits = containersOf(placed).flatMap((name) => {
    const { state, lastState } = containerStatusOf(current, name) ?? {};
    if (state?.running && containerIdOf(current, name) === containerIdOf(placed, name)) return [];
    const { exitCode, finishedAt } = state?.terminated ?? lastState?.terminated ?? {};
    return exitCode !== undefined && finishedAt ? { code: exitCode, at: finishedAt } : [];
  });
  return exits.sort((a, b) => a.at.localeCompare(b.at)).at(-1);
}
