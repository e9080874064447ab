import { detachedState, startDetached, type DetachedState } from "../../access/detached.js";
import { restartKubelet } from "../../cluster/components.js";
import type { Master } from "../../cluster/masters.js";
import { outageOf } from "../../cluster/outage.js";
import { cordon } from "../../cluster/placement.js";
import type { RestoreEffect } from "../../config/plan.js";
import { hostFolderOf, procedureOf } from "../../distributions/index.js";
import { awaitApi } from "../../engine/api.js";
import { waitOn, type Cluster } from "../../engine/cluster.js";
import { localRevision } from "../../engine/etcd.js";
import { awaitJob } from "../../engine/host-job.js";
import { defineOperation, perform } from "../../engine/operation.js";
import { providerOf } from "../../providers/index.js";
import { retireControlPlane } from "../../providers/same-host.js";
import type { Revisions } from "../../snapshot/drill-record.js";
import { evictApproverFrom } from "../../subjects/approver/process.js";
import { evictPinnedFrom } from "../../subjects/pinned/placement.js";
import { NoVerdictError } from "../../support/errors.js";
import { quote } from "../../support/shell.js";
import { notYet } from "../../support/wait.js";
import { markerExists } from "./revisions.js";

const FINISHED = "restore script finished at";

const jobFolder = ({ journal }: Cluster, attempt: number): string =>
  `${hostFolderOf(outageOf(journal))}/restore-${attempt}`;

/**
 * Starts the restore script, detached from the connection and once for each attempt. A drill makes one attempt;
 * only `recover` makes another.
 */
export const startRestore = defineOperation<{ command: string; attempt: number }>({
  name: "restore",
  describe: ({ command }) => command,
  planned: (_, { journal }) => ({ on: outageOf(journal).survivor.name }),
  apply: (cluster, { command, attempt }) =>
    startDetached(cluster.ssh, outageOf(cluster.journal).survivor, {
      folder: jobFolder(cluster, attempt),
      command: `${command} && date -u +${quote(`${FINISHED} %Y-%m-%dT%H:%M:%S.%3NZ`)}`,
    }),
});

export function restoreState(cluster: Cluster, attempt: number): Promise<DetachedState> {
  return detachedState(cluster.ssh, outageOf(cluster.journal).survivor, jobFolder(cluster, attempt));
}

export interface Restored {
  /** When the script ended, by the survivor's clock. */
  at: string;
  revision: number;
}

/** Runs the restore, or reattaches to this attempt, and returns when the API answers from the restored etcd. */
export async function restore(
  cluster: Cluster,
  attempt: number,
  onEtcdUp?: (revision: number) => void,
): Promise<Restored> {
  const { deadlines, journal } = cluster;
  const { survivor, victims, plan } = outageOf(journal);
  const procedure = procedureOf(outageOf(journal));
  if (providerOf(plan).keepsHosts) await Promise.all(victims.map((victim) => retireControlPlane(cluster, victim)));
  const wasSent = journal.isDone(startRestore, (args) => args.attempt === attempt);
  // Starting it again would do nothing, but the journal would read as if it had run twice.
  if (!wasSent || (await restoreState(cluster, attempt)).state === "absent") {
    await perform(cluster, startRestore, { command: procedure.restoreCommand(outageOf(journal), attempt), attempt });
  }
  const job = { folder: jobFolder(cluster, attempt), what: "the restore script", timeoutMs: deadlines.restore };
  const { code, output } = await awaitJob(cluster, survivor, job);
  if (code !== 0) {
    throw new NoVerdictError(
      `the restore script exited ${code} on ${survivor.name}:\n${output.trim()}`,
      "The cluster has no quorum. Fix what the script reports, then run the recover command.",
    );
  }

  if (procedure.restartsKubeletFirst) await perform(cluster, restartKubelet, { node: survivor.name });
  // Exit 0 means only that a manifest was written.
  const revision = await waitOn(cluster, "the restored etcd", deadlines.apiReturn, async () => {
    return (await localRevision(cluster, survivor)) ?? notYet("etcd does not answer yet");
  });
  onEtcdUp?.(revision);
  await awaitApi(cluster);
  return { at: output.split(`${FINISHED} `).at(-1)?.trim() ?? "", revision };
}

/** A script that exits 0 may have restored nothing, or in another way than was asked. */
export async function proveRestored(
  cluster: Cluster,
  effect: RestoreEffect,
  { beforeKill, afterRestore }: Revisions,
): Promise<void> {
  const hasMarker = await markerExists(cluster);
  if (hasMarker !== (effect === "quorum")) {
    throw new NoVerdictError(
      `the marker written after the backup is ${hasMarker ? "still there, so nothing was restored" : "gone, although a quorum restore keeps the data"}`,
    );
  }
  const mustGoBack = effect === "unbumped" && outageOf(cluster.journal).plan.rewind !== 0;
  if ((effect === "bumped" && afterRestore <= beforeKill) || (mustGoBack && afterRestore >= beforeKill)) {
    throw new NoVerdictError(
      `the revision after the ${effect} restore is ${afterRestore}, and should be ${mustGoBack ? "below" : "above"} ${beforeKill}`,
    );
  }
}

/** Keeps pods off masters that are dead but still read as Ready, and frees the controllers under test that are stranded on one. */
export async function fenceOff(cluster: Cluster, dead: Master[]): Promise<void> {
  for (const { name } of dead) await perform(cluster, cordon, { node: name });
  await evictApproverFrom(cluster, dead);
  await evictPinnedFrom(cluster, dead);
}

/** What the documented procedure asks between the restore script and the return of the lost masters. */
export async function reviveSurvivor(cluster: Cluster): Promise<void> {
  const outage = outageOf(cluster.journal);
  await fenceOff(cluster, outage.victims);
  await procedureOf(outage).revive(cluster);
}
