import { randomUUID } from "node:crypto";
import { currentRevision } from "../../engine/api.js";
import { deleteForGood, ignore, patchOperation } from "../../engine/api-operations.js";
import type { Cluster } from "../../engine/cluster.js";
import { defineOperation, perform } from "../../engine/operation.js";
import { TOUCHED_ANNOTATION } from "../../objects/names.js";
import { at, paths } from "../../objects/paths.js";
import { revisionOf } from "../../objects/read.js";
import type { KubeObject } from "../../objects/types.js";
import { DeadlineError, NoVerdictError } from "../../support/errors.js";
import { withDeadline } from "../../support/wait.js";

const WRITERS = 12;
/** Leases, because few controllers watch them in this namespace. */
const FILLERS = paths.leases("default");
const FILLER_NAMES = Array.from({ length: WRITERS }, (_, index) => `quorum-drill-filler-${index}`);
const MARKERS = paths.core("default", "configmaps");

/** Writes until etcd has reached a revision. */
export const filler = defineOperation<{ revision: number | string }>({
  name: "filler",
  describe: ({ revision }) => `PATCH ${FILLERS}/quorum-drill-filler-* until revision ${revision}`,
  describeUndo: () => `DELETE ${FILLERS}/quorum-drill-filler-*`,
  apply(cluster, { revision }) {
    const deadline = { what: `revision ${revision}`, timeoutMs: cluster.deadlines.filler, signal: cluster.signal };
    return withDeadline(deadline, async (signal) => {
      const kube = cluster.kube.with({ signal });
      let reached = await currentRevision(kube);
      let hasFailed = false;
      const write = async (name: string): Promise<void> => {
        while (reached < Number(revision) && !hasFailed) {
          const lease = { metadata: { name }, spec: { holderIdentity: randomUUID() } };
          const written =
            (await kube.patch<KubeObject>(at(FILLERS, name), lease).catch(ignore(404))) ??
            (await kube.create<KubeObject>(FILLERS, lease).catch(ignore(409)));
          if (written) reached = Math.max(reached, revisionOf(written));
          if (reached % 50 === 0) cluster.report(`revision ${reached} of ${revision}`);
        }
      };
      const writers = FILLER_NAMES.map(write);
      await Promise.all(writers).catch(() => (hasFailed = true));
      // One that wrote on would create its Lease again after the undo.
      await Promise.allSettled(writers);
      await Promise.all(writers);
    });
  },
  undo: (cluster) => Promise.all(FILLER_NAMES.map((name) => deleteForGood(cluster, at(FILLERS, name)))),
});

export async function advanceTo(cluster: Cluster, revision: number): Promise<void> {
  await perform(cluster, filler, { revision }).catch((error: unknown) => {
    // Our own slowness must not pass for a wait that the cluster let run out.
    throw error instanceof DeadlineError
      ? new NoVerdictError(`the filler ${error.message}`, "Give a smaller --rewind.")
      : error;
  });
}

const markerOf = (runId: string): string => `quorum-drill-${runId}`;

/** Written after the backup, so a snapshot restore must remove it. */
export const marker = defineOperation<{ runId: string }>({
  name: "marker",
  describe: ({ runId }) => `CREATE ${at(MARKERS, markerOf(runId))}`,
  apply: ({ kube }, { runId }) => kube.create(MARKERS, { metadata: { name: markerOf(runId) } }).catch(ignore(409)),
  undo: (cluster, { runId }) => deleteForGood(cluster, at(MARKERS, markerOf(runId))),
});

export async function markerExists({ kube, journal }: Cluster): Promise<boolean> {
  return (await kube.get(at(MARKERS, markerOf(journal.data.runId)))) !== undefined;
}

/** One event for every watcher of the object's kind. */
export const touch = patchOperation<{ path: string; runId: string }>("touch", ({ path, runId }) => ({
  path,
  change: { metadata: { annotations: { [TOUCHED_ANNOTATION]: runId } } },
  back: { metadata: { annotations: { [TOUCHED_ANNOTATION]: null } } },
}));
