import type { Kube } from "../access/kube.js";
import { at, paths } from "../objects/paths.js";
import type { Lease } from "../objects/types.js";
import { RefusedError } from "../support/errors.js";
import { deleteForGood, ignore } from "./api-operations.js";
import { defineOperation } from "./operation.js";

const LEASES = paths.leases("kube-system");
const LOCK = at(LEASES, "quorum-drill");
const OWNER = "quorum-drill/owner";

export class LockedError extends RefusedError {}

/** Refuses a cluster that any run but `runId` holds. */
export async function requireUnlocked(kube: Kube, runId?: string): Promise<void> {
  const lease = await kube.get<Lease>(LOCK);
  if (!lease || lease.spec?.holderIdentity === runId) return;
  const { annotations, creationTimestamp } = lease.metadata;
  throw new LockedError(
    `another drill is under way on this cluster: run ${lease.spec?.holderIdentity}, since ${creationTimestamp}, by ${annotations?.[OWNER]}`,
    "Wait for it. If it died, run quorum-drill recover on its run folder. If that is lost and the cluster is healthy: " +
      "kubectl -n kube-system delete lease quorum-drill",
  );
}

/** It never expires, because a dead run's cluster needs `recover`. Taken before the backup, it outlives the restore. */
export const lock = defineOperation<{ runId: string }>({
  name: "lock",
  undone: "last",
  describe: () => `CREATE ${LOCK}`,
  async apply({ kube, journal }, { runId }) {
    const { host, pid } = journal.data.owner;
    const metadata = { name: "quorum-drill", annotations: { [OWNER]: `process ${pid} on ${host}` } };
    if (await kube.create(LEASES, { metadata, spec: { holderIdentity: runId } }).catch(ignore(409))) return;
    await requireUnlocked(kube, runId);
    await kube.patch(LOCK, { metadata });
  },
  async undo(cluster, { runId }) {
    const lease = await cluster.kube.get<Lease>(LOCK);
    if (lease?.spec?.holderIdentity === runId) await deleteForGood(cluster, LOCK, lease.metadata.uid);
  },
});
