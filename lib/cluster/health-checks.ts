// A health check would delete or reboot a master that a drill has taken down on purpose.
import type { Kube } from "../access/kube.js";
import { ignore, patchOperation } from "../engine/api-operations.js";
import { waitOn, type Access, type Cluster } from "../engine/cluster.js";
import { defineOperation, perform, type Operation } from "../engine/operation.js";
import { at, paths } from "../objects/paths.js";
import { nameOf } from "../objects/read.js";
import type { KubeObject, Machine, Node } from "../objects/types.js";
import { notYet } from "../support/wait.js";

const PAUSED = "cluster.x-k8s.io/paused";
const PAUSE_REQUEST = "quorum-drill";

interface Selector {
  matchLabels?: Record<string, string>;
  matchExpressions?: { key: string; operator: string; values?: string[] }[];
}

interface HealthCheck extends KubeObject {
  spec?: { selector?: Selector; pauseRequests?: string[] };
}

export const pauseHealthCheck = patchOperation<{ name: string }>("pause-health-check", ({ name }) => ({
  path: at(paths.machineHealthChecks, name),
  change: { metadata: { annotations: { [PAUSED]: "" } } },
  back: { metadata: { annotations: { [PAUSED]: null } } },
}));

/** Others ask for pauses in the same list, so it is written only over the version that was read. */
function setPauseRequest(cluster: Cluster, name: string, isWanted: boolean): Promise<unknown> {
  const path = at(paths.nodeHealthChecks, name);
  return waitOn(cluster, `NodeHealthCheck ${name} to take the change`, cluster.deadlines.command, async () => {
    const check = await cluster.kube.get<HealthCheck>(path);
    if (!check) return undefined;
    const others = (check.spec?.pauseRequests ?? []).filter((request) => request !== PAUSE_REQUEST);
    const requests = isWanted ? [...others, PAUSE_REQUEST] : others;
    const change = {
      metadata: { resourceVersion: check.metadata.resourceVersion },
      spec: { pauseRequests: requests.length > 0 ? requests : null },
    };
    return (await cluster.kube.patch(path, change).catch(ignore(404, 409))) ?? notYet("it was changed meanwhile");
  });
}

export const pauseNodeHealthCheck = defineOperation<{ name: string }>({
  name: "pause-node-health-check",
  describe: ({ name }) => `PATCH ${at(paths.nodeHealthChecks, name)}: add ${PAUSE_REQUEST} to spec.pauseRequests`,
  apply: (cluster, { name }) => setPauseRequest(cluster, name, true),
  undo: (cluster, { name }) => setPauseRequest(cluster, name, false),
});

function selects(
  { matchLabels = {}, matchExpressions = [] }: Selector,
  { metadata: { labels = {} } }: KubeObject,
): boolean {
  return (
    Object.entries(matchLabels).every(([key, value]) => labels[key] === value) &&
    matchExpressions.every(({ key, operator, values }) => {
      const value = labels[key];
      const holds = value !== undefined && (!["In", "NotIn"].includes(operator) || Boolean(values?.includes(value)));
      return ["In", "Exists"].includes(operator) === holds;
    })
  );
}

const itemsAt = async <T>(kube: Kube, path: string): Promise<T[]> => (await kube.listIfServed<T>(path))?.items ?? [];

/** One for each MachineHealthCheck and NodeHealthCheck that covers any of these Nodes. */
async function pausesFor(
  { kube }: Access,
  hosts: { name: string }[],
): Promise<{ pause: Operation<{ name: string }>; name: string }[]> {
  const [ofMachines, ofNodes, machines, nodes] = await Promise.all([
    itemsAt<HealthCheck>(kube, paths.machineHealthChecks),
    itemsAt<HealthCheck>(kube, paths.nodeHealthChecks),
    itemsAt<Machine>(kube, paths.machines),
    itemsAt<Node>(kube, paths.nodes),
  ]);
  const isHost = (node: string | undefined): boolean => hosts.some(({ name }) => name === node);
  const covering = (checks: HealthCheck[], objects: KubeObject[]): string[] =>
    checks.filter(({ spec }) => objects.some((object) => selects(spec?.selector ?? {}, object))).map(nameOf);
  // The annotation of one that is paused already is not the drill's to take back.
  const running = ofMachines.filter(({ metadata }) => metadata.annotations?.[PAUSED] === undefined);
  const ownMachines = machines.filter(({ status }) => isHost(status?.nodeRef?.name));
  const ownNodes = nodes.filter((node) => isHost(nameOf(node)));
  return [
    ...covering(running, ownMachines).map((name) => ({ pause: pauseHealthCheck, name })),
    ...covering(ofNodes, ownNodes).map((name) => ({ pause: pauseNodeHealthCheck, name })),
  ];
}

export async function pauseHealthChecks(cluster: Cluster, hosts: { name: string }[]): Promise<void> {
  for (const { pause, name } of await pausesFor(cluster, hosts)) await perform(cluster, pause, { name });
}
