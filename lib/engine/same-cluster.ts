import { ExplainedError, RefusedError } from "../support/errors.js";
import { withoutRetries, type Cluster } from "./cluster.js";
import { witnessOf } from "./lifecycle.js";
import { requireUnlocked } from "./lock.js";
import { inspectHost } from "./preflight-hosts.js";
import { readClusterUid } from "./read-facts.js";

const REMEDY = "Set KUBECONFIG and KUBE_SSH_* as they were for the run.";

/** Needs the API. */
export async function requireSameCluster({ kube, journal }: Cluster): Promise<void> {
  const { name, uid } = journal.data.facts;
  if ((await readClusterUid(kube)) === uid) return;
  throw new RefusedError(`KUBECONFIG leads to another cluster than ${name}, which this journal is about`, REMEDY);
}

/** Works with no API too: the witness must show its pinned host key and its machine ID. */
export async function requireSameHosts(cluster: Cluster): Promise<void> {
  const witness = witnessOf(cluster.journal);
  const { facts, runId, finished } = cluster.journal.data;
  const { server, clusterName } = cluster.kube.target;
  try {
    const quick = withoutRetries(cluster);
    await requireSameCluster(quick);
    if (!finished) await requireUnlocked(quick.kube, runId);
  } catch (error) {
    if (error instanceof RefusedError) throw error;
    if (server !== facts.server || clusterName !== facts.kubeconfigCluster) {
      throw new RefusedError(
        `KUBECONFIG leads to ${server}, and this journal is about ${facts.name} at ${facts.server}`,
        REMEDY,
      );
    }
  }
  // The witness of a finished run may since have been replaced.
  if (finished || !witness) return;

  const { machineId } = await inspectHost(cluster, witness).catch((error: unknown) => {
    const isRefusal = error instanceof ExplainedError && !cluster.signal.aborted;
    throw isRefusal ? new RefusedError(error.message, error.remedy ?? REMEDY) : error;
  });
  if (machineId === witness.machineId) return;
  throw new RefusedError(`the host at ${witness.address} is not ${witness.name}, which the run logged in to`, REMEDY);
}
