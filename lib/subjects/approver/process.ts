import type { Master } from "../../cluster/masters.js";
import { outageOf } from "../../cluster/outage.js";
import { awaitOnlyPod, describePods, podsOf, removePod, runsOn } from "../../cluster/placement.js";
import { deleteForGood, deleteOperation, ignore } from "../../engine/api-operations.js";
import { inTime, waitOn, type Cluster } from "../../engine/cluster.js";
import { defineOperation, perform, revert } from "../../engine/operation.js";
import { APPROVER, BOOTSTRAPPER, CLIENT_SIGNER } from "../../objects/names.js";
import { at, paths } from "../../objects/paths.js";
import { containerIdOf, containerStatusOf, isDeleting, isReady, nameOf, revisionOf } from "../../objects/read.js";
import type { Csr, Lease, Pod } from "../../objects/types.js";
import { NoVerdictError } from "../../support/errors.js";
import { notYet } from "../../support/wait.js";

const LEASE = at(paths.leases(APPROVER.namespace), APPROVER.lease);

/** One run of the approver's container. A restart keeps the pod but empties the caches. */
export interface ApproverProcess {
  pod: string;
  node: string;
  containerId: string;
  startedAt?: string;
}

export function processOf(pod: Pod): ApproverProcess {
  const status = containerStatusOf(pod, APPROVER.container);
  return {
    pod: nameOf(pod),
    node: pod.spec?.nodeName ?? "",
    containerId: containerIdOf(pod, APPROVER.container),
    startedAt: status?.state?.running?.startedAt,
  };
}

/**
 * A client CSR for a Node that exists, which every approver refuses. Its key is thrown away.
 * Returns its revision.
 */
export const probeCsr = defineOperation<{ name: string; node: string }, number>({
  name: "probe-csr",
  describe: ({ name }) => `CREATE ${at(paths.csrs, name)} as ${BOOTSTRAPPER}`,
  async apply({ kube }, { name, node }) {
    const { nodeCertificateRequest } = await import("../../support/certificate-request.js");
    const { request } = await nodeCertificateRequest(node);
    const spec = {
      request,
      signerName: CLIENT_SIGNER,
      usages: ["digital signature", "key encipherment", "client auth"],
    };
    const created = await kube
      .with({ impersonate: { user: BOOTSTRAPPER } })
      .create<Csr>(paths.csrs, { metadata: { name }, spec })
      .catch(ignore(409));
    const csr = created ?? (await kube.get<Csr>(at(paths.csrs, name)));
    return csr ? revisionOf(csr) : 0;
  },
  undo: (cluster, { name }) => deleteForGood(cluster, at(paths.csrs, name)),
});

/**
 * Has the approver look at one CSR. A fresh one starts its Machine and Node caches only then, so without this there
 * would be no watch to go stale, and a faulty build would pass. `seen` is false if its log never names the CSR.
 */
export async function wakeApprover(
  cluster: Cluster,
  pod: string,
  purpose: string,
): Promise<{ revision: number; seen: boolean }> {
  const { runId, survivor } = outageOf(cluster.journal);
  const name = `quorum-drill-${runId}-${purpose}`;
  const revision = await perform(cluster, probeCsr, { name, node: survivor.name });
  const query = { container: APPROVER.container, tailLines: "500" };
  const looking = waitOn(cluster, `the approver to look at ${name}`, cluster.deadlines.wake, async () => {
    const log = await cluster.kube.text(at(paths.pods(APPROVER.namespace), pod, "log"), query).catch(ignore(400));
    // The first line comes before the caches are read, so it takes a second one.
    const lines = log?.split("\n").filter((line) => line.includes(name)) ?? [];
    return lines.length > 1 ? undefined : notYet("the approver has not looked at the test CSR yet");
  });
  const seen = await inTime(cluster, looking);
  await revert(cluster, probeCsr);
  return { revision, seen };
}

/** A process that started since the approver was placed has not seen the gap, and might be on the other side. */
export async function requireUnmoved(cluster: Cluster, placed: ApproverProcess): Promise<void> {
  const pods = (await podsOf(cluster, APPROVER)) ?? [];
  const [pod] = pods;
  if (pod && pods.length === 1 && isReady(pod) && !isDeleting(pod) && processOf(pod).containerId === placed.containerId)
    return;
  throw new NoVerdictError(
    `the approver's process is no longer where it was placed, in ${placed.pod} on ${placed.node}: ${describePods(pods)}`,
    "Nothing was killed.",
  );
}

export const deleteApproverLease = deleteOperation<{ uid: string }>("delete-approver-lease", () => ({ path: LEASE }));

/** Force-deletes an approver pod on a dead master, since eviction takes minutes. One on a live host is never touched. */
export async function evictApproverFrom(cluster: Cluster, dead: Master[]): Promise<void> {
  const pods = (await podsOf(cluster, APPROVER)) ?? [];
  const stranded = pods.filter((pod) => runsOn(pod, dead));
  if (stranded.length === 0) return;
  // Its successor would otherwise wait 137 s for the Lease of a leader that is proven dead.
  const lease = stranded.length === pods.length ? await cluster.kube.get<Lease>(LEASE) : undefined;
  if (lease) await perform(cluster, deleteApproverLease, { uid: lease.metadata.uid ?? "" });
  for (const pod of stranded) await removePod(cluster, pod, true);
}

export async function restartApprover(cluster: Cluster): Promise<void> {
  const old = (await podsOf(cluster, APPROVER)) ?? [];
  for (const pod of old) await removePod(cluster, pod);
  await awaitOnlyPod(cluster, APPROVER, ({ metadata }) => !old.some((pod) => pod.metadata.uid === metadata.uid));
}
