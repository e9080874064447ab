import { messageOf, NoVerdictError } from "../support/errors.js";
import { swapApprover, unmanageApprover } from "./approver-build.js";
import { probeCsr } from "./approver.js";
import { backup } from "./backup.js";
import { awsBalancer, balancerService } from "./balancers.js";
import type { Cluster } from "./cluster.js";
import { renewalCsr } from "./csr-race.js";
import { pauseHealthCheck, pauseNodeHealthCheck } from "./health-checks.js";
import { lock } from "./lock.js";
import { skipDrain, suspendMachineSet } from "./machines.js";
import { earlierData, emptyVolume, stopMember } from "./member-loss.js";
import { revert, type Change } from "./operation.js";
import { guardOff } from "./distributions/openshift/operators.js";
import { ownObject } from "./own-objects.js";
import { tolerateMasters } from "./pinned.js";
import { cordon } from "./placement.js";
import { cutRoutes } from "./pod-network.js";
import { probeObject } from "./probe-objects.js";
import { setAside } from "./providers/same-host.js";
import { markUnhealthy } from "./remediation.js";
import { filler, marker, touch } from "./revisions.js";
import { workerSet } from "./workers.js";

/** In the order of undoing. Cordons go first, since putting the approver back needs a master to run on. */
const TEMPORARY: Change<never>[] = [
  ...[cordon, skipDrain, suspendMachineSet, guardOff, touch, marker, filler, probeCsr],
  ...[ownObject, tolerateMasters, swapApprover, unmanageApprover],
  ...[stopMember, emptyVolume, earlierData, renewalCsr],
  // Routes before the remediation, whose end can take minutes.
  ...[balancerService, awsBalancer, workerSet, cutRoutes, markUnhealthy],
  // Last, when no master looks unhealthy any more.
  ...[pauseHealthCheck, pauseNodeHealthCheck],
];

/** Kept until the cluster is whole, and then undone in this order. */
const LAST: Change<never>[] = [probeObject, setAside, backup, lock];

export const UNDONE = [...TEMPORARY, ...LAST];

/** The journals of the first release do not say which of their entries have no undo. */
const LASTING_IN_FIRST_RELEASE = `kill restore restart-kubelet reset-ovn redeploy approve-csr delete-approver-lease
  delete-pod delete-machine delete-node create-machine delete-etcd-secrets remove-etcd-member remove-old-etcd-member`.split(
  /\s+/,
);

/** The names of the changes that are still in effect and should not stay, whether or not this release knows them. */
export function leftovers({ journal }: Cluster): string[] {
  const left = journal.data.entries.filter(
    ({ op, state, lasting }) => state !== "undone" && !lasting && !LASTING_IN_FIRST_RELEASE.includes(op),
  );
  return [...new Set(left.map(({ op }) => op))];
}

const isNoneOf = (changes: Change<never>[]) => (op: string) => !changes.some(({ name }) => name === op);

/** Those that need not wait for the cluster to be whole. */
export function describeLeftovers(cluster: Cluster): string {
  const left = leftovers(cluster).filter(isNoneOf(LAST));
  return left.length > 0 ? `not undone: ${left.join(", ")}` : "still locked";
}

/** Takes back every temporary change. One that fails does not stop the others. */
export async function undoChanges(cluster: Cluster): Promise<void> {
  const beginnings = TEMPORARY.flatMap((change) =>
    cluster.journal
      .entriesOf(change)
      .filter(({ state }) => state !== "undone")
      .map(async ({ args }) => change.beginUndo?.(cluster, args)),
  );
  // One that fails is made again by its undo, which reports it.
  await Promise.allSettled(beginnings);

  const failures: string[] = [];
  for (const operation of TEMPORARY) {
    await revert(cluster, operation, (error) => failures.push(`${operation.name}: ${messageOf(error)}`));
  }
  for (const op of leftovers(cluster).filter(isNoneOf(UNDONE))) {
    failures.push(`${op}: this release has no undo for it, so use the one that made the run`);
  }
  if (failures.length === 0) return;
  throw new NoVerdictError(
    `could not undo ${failures.join("\ncould not undo ")}`,
    "Fix the cause, then run the recover command.",
  );
}

/** For a cluster that is whole again: the probes, the old data and the backup are no longer needed, and the next drill may start. */
export async function release(cluster: Cluster): Promise<void> {
  for (const operation of LAST) await revert(cluster, operation);
  cluster.journal.update({ finished: true });
}
