import type { Kube } from "../../access/kube.js";
import { deleteForGood, ignore } from "../../engine/api-operations.js";
import { waitOn, type Access, type Cluster } from "../../engine/cluster.js";
import { defineOperation, perform } from "../../engine/operation.js";
import { CLOUD_CONTROLLER, MACHINE_ROLE_LABEL, MACHINE_SET_LABEL } from "../../objects/names.js";
import { at, paths } from "../../objects/paths.js";
import { hasLabel, isDeleting, isReady, nameOf } from "../../objects/read.js";
import type { Machine, Node, WorkerSet } from "../../objects/types.js";
import { NoVerdictError } from "../../support/errors.js";
import { notYet } from "../../support/wait.js";

const CLUSTER_API = "/apis/cluster.x-k8s.io";
const SET_NAME_LABELS = [MACHINE_SET_LABEL, "cluster.x-k8s.io/deployment-name"];

const collectionOf = ({ apiVersion, kind = "", metadata }: WorkerSet, plural = `${kind.toLowerCase()}s`): string =>
  `/apis/${apiVersion}/namespaces/${metadata.namespace}/${plural}`;

const pathOf = (set: WorkerSet): string => at(collectionOf(set), nameOf(set));

/** The MachineSets and MachineDeployments that should have Linux workers. */
export async function findWorkerSets(kube: Kube): Promise<WorkerSet[]> {
  const version = (await kube.get<{ preferredVersion?: { version: string } }>(CLUSTER_API))?.preferredVersion?.version;
  const lists = await Promise.all([
    kube.listIfServed<WorkerSet>(paths.machineSets),
    version === undefined ? undefined : kube.listIfServed<WorkerSet>(`${CLUSTER_API}/${version}/machinedeployments`),
  ]);
  return lists
    .flatMap((list) => list?.items ?? [])
    .filter((set) => {
      const labels = set.spec?.template?.metadata?.labels ?? {};
      const isWorker = labels[MACHINE_ROLE_LABEL] !== "master" && labels["machine.openshift.io/os-id"] !== "Windows";
      return isWorker && !isDeleting(set) && (set.spec?.replicas ?? 1) > 0;
    });
}

/**
 * A set of one Machine that is made as the original's are. Scaling the original up and down again could cost it an
 * older Machine, and would fight an autoscaler.
 */
export function copyOfSet(original: WorkerSet, runId: string): WorkerSet {
  const name = `quorum-drill-${runId}`;
  const { apiVersion, kind, metadata, spec } = original;
  const relabel = (labels: Record<string, string> = {}): Record<string, string> => {
    // A topology controller would delete a MachineDeployment with its labels that it did not make.
    const kept = Object.entries(labels).filter(([key]) => !key.startsWith("topology.cluster.x-k8s.io/"));
    const renamed = kept.map(
      ([key, value]) => [key, SET_NAME_LABELS.includes(key) || value === metadata.name ? name : value] as const,
    );
    return { ...Object.fromEntries(renamed), "quorum-drill/set": name };
  };
  const template = {
    ...spec?.template,
    metadata: { ...spec?.template?.metadata, labels: relabel(spec?.template?.metadata?.labels) },
  };
  return {
    apiVersion,
    kind,
    metadata: { name, namespace: metadata.namespace },
    spec: { ...spec, replicas: 1, selector: { matchLabels: relabel(spec?.selector?.matchLabels) }, template },
  };
}

async function machinesOf({ kube }: Access, set: WorkerSet): Promise<Machine[]> {
  return (await kube.list<Machine>(collectionOf(set, "machines"), { labelSelector: `quorum-drill/set=${nameOf(set)}` }))
    .items;
}

const scaleToNone = ({ kube }: Access, set: WorkerSet): Promise<unknown> =>
  kube.patch(pathOf(set), { spec: { replicas: 0 } }).catch(ignore(404));

type SetName = Pick<WorkerSet, "apiVersion" | "kind" | "metadata">;

/** The journal names the original and does not hold it, since a provider's spec can hold user data. */
export const workerSet = defineOperation<{ original: SetName; runId: string }>({
  name: "worker-set",
  describe: ({ original, runId }) =>
    `CREATE ${pathOf(copyOfSet(original, runId))}, a copy of ${nameOf(original)} with one Machine`,
  async apply({ kube }, { original, runId }) {
    const current = await kube.get<WorkerSet>(pathOf(original));
    if (!current) throw new NoVerdictError(`${original.kind} ${nameOf(original)} is gone`);
    await kube.create(collectionOf(original), copyOfSet(current, runId)).catch(ignore(409));
  },
  beginUndo: (cluster, { original, runId }) => scaleToNone(cluster, copyOfSet(original, runId)),
  /** A Machine outlives its instance and its Node, so its end is theirs. */
  async undo(cluster, { original, runId }) {
    const set = copyOfSet(original, runId);
    const awaitNone = (): Promise<void> =>
      waitOn(cluster, "the new worker to go", cluster.deadlines.machines, async () => {
        const [left] = await machinesOf(cluster, set);
        return left ? notYet(`Machine ${nameOf(left)} is ${left.status?.phase ?? "new"}`) : undefined;
      });
    await scaleToNone(cluster, set);
    await awaitNone();
    await deleteForGood(cluster, pathOf(set));
    // The set may have made one more from what it had read before it was scaled.
    await awaitNone();
  },
});

/** Adds one new instance, and returns its Node once that is Ready. */
export async function addWorker(cluster: Cluster, original: WorkerSet): Promise<Node> {
  const { runId } = cluster.journal.data;
  const { apiVersion, kind, metadata } = original;
  const identity = { apiVersion, kind, metadata: { name: metadata.name, namespace: metadata.namespace } };
  await perform(cluster, workerSet, { original: identity, runId });
  if (cluster.dryRun) return { metadata: { name: "" } };
  const node = await waitOn(cluster, "the new worker", cluster.deadlines.join, async () => {
    const [machine] = await machinesOf(cluster, copyOfSet(original, runId));
    if (!machine) return notYet("there is no Machine yet");
    const { phase = "new", nodeRef, errorMessage } = machine.status ?? {};
    if (phase === "Failed")
      throw new NoVerdictError(`the new Machine ${nameOf(machine)} failed: ${errorMessage ?? "it gives no reason"}`);
    const found = nodeRef && (await cluster.kube.get<Node>(at(paths.nodes, nodeRef.name)));
    return found && isReady(found) && found.spec?.providerID
      ? found
      : notYet(`${nameOf(machine)} is ${phase}, with no Ready Node`);
  });
  if (!hasLabel(node, CLOUD_CONTROLLER.excludeLabel)) return node;
  throw new NoVerdictError(
    `${nameOf(node)} is labelled ${CLOUD_CONTROLLER.excludeLabel}, so no balancer should have it`,
    "Name another set with --worker-set.",
  );
}
