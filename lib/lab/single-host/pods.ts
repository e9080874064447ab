// Stands in for the scheduler and the kubelet: every pod fits on the one Node, and is Ready at once.
import { at, paths } from "../../objects/paths.js";
import { isDeleting } from "../../objects/read.js";
import type { Container, Pod } from "../../objects/types.js";
import { now } from "../agent/container.js";
import { tolerate, type Api } from "../shared/api.js";
import { ControlLoop } from "../shared/control-loop.js";
import { EXPLORED_NODE } from "../shared/explored.js";

export function simulatePods(api: Api): void {
  const pass = async (): Promise<void> => {
    const pods = await api.list<Pod>(paths.allPods);
    // Each of these says that the pod has changed or gone, which wakes the next pass.
    await Promise.all(pods.map((pod) => advance(api, pod).catch(tolerate(404, 409, 422))));
  };
  new ControlLoop("pods", 1000, pass).wakeOn(api, paths.allPods).start();
}

async function advance(api: Api, pod: Pod): Promise<void> {
  const { name, namespace = "", uid, deletionGracePeriodSeconds } = pod.metadata;
  const path = at(paths.pods(namespace), name);
  if (isDeleting(pod)) {
    if (deletionGracePeriodSeconds) await api.delete(path, { gracePeriodSeconds: 0, preconditions: { uid } });
    return;
  }
  if (pod.spec?.schedulingGates?.length || pod.status?.phase !== "Pending") return;
  if (!pod.spec?.nodeName)
    await api.create(`${path}/binding`, { metadata: { name, uid }, target: { name: EXPLORED_NODE.name } });
  await api.patch(`${path}/status`, { metadata: { uid }, status: statusOf(pod) });
}

/** A Job's pod succeeds, since a controller may wait for that. */
function statusOf({ metadata, spec }: Pod): object {
  const hasEnded = metadata.ownerReferences?.some(({ kind }) => kind === "Job") === true;
  const ofContainer =
    (ended: boolean) =>
    ({ name, image }: Container): object => ({
      name,
      image,
      imageID: "",
      ready: !hasEnded,
      restartCount: 0,
      state: ended
        ? { terminated: { exitCode: 0, reason: "Completed", finishedAt: now() } }
        : { running: { startedAt: now() } },
    });
  const ready = hasEnded ? "False" : "True";
  const conditions = { PodScheduled: "True", Initialized: "True", ContainersReady: ready, Ready: ready };
  const { address } = EXPLORED_NODE;
  return {
    phase: hasEnded ? "Succeeded" : "Running",
    startTime: now(),
    // The host's own address refuses a connection at once, where an unused one would let the caller wait.
    hostIP: address,
    podIP: address,
    podIPs: [{ ip: address }],
    conditions: Object.entries(conditions).map(([type, status]) => ({ type, status, lastTransitionTime: now() })),
    initContainerStatuses: spec?.initContainers?.map(ofContainer(true)),
    containerStatuses: spec?.containers?.map(ofContainer(hasEnded)),
  };
}
