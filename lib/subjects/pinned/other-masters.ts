// A pod reaches the API through a Service or a load balancer. Once the lost masters are back, any of them may answer it.
import { outageOf } from "../../cluster/outage.js";
import { findAuditLog } from "../../engine/audit-log.js";
import type { Access, Cluster } from "../../engine/cluster.js";
import { gatherAuditLog, watchesBy, type AuditedHost } from "../../engine/host-evidence.js";
import { sshHostOf } from "../../engine/hosts.js";
import { paths } from "../../objects/paths.js";
import { isMasterNode, isReady, nameOf } from "../../objects/read.js";
import type { Node } from "../../objects/types.js";
import type { Gatherer } from "../../snapshot/gather.js";
import type { ApiRequest } from "../../snapshot/snapshot.js";

async function otherMasters({ kube, journal, dryRun }: Cluster): Promise<AuditedHost[]> {
  if (dryRun) return [];
  const { survivor, facts } = outageOf(journal);
  const { items } = await kube.list<Node>(paths.nodes);
  const nodes = items.filter((node) => isMasterNode(node) && isReady(node) && nameOf(node) !== survivor.name);
  return Promise.all(
    nodes.map(async (node) => ({ ...sshHostOf(node), auditLog: await findAuditLog(kube, facts, nameOf(node)) })),
  );
}

/** A master that has died can still be Ready, and is not worth waiting for. */
const tryingOnce = (cluster: Cluster): Access => ({ ...cluster, ssh: cluster.ssh.with({ retryForMs: 0 }) });

export async function watchesOnAnyMaster(cluster: Cluster, user: string): Promise<ApiRequest[]> {
  const others = await otherMasters(cluster);
  const logs = await Promise.all([
    watchesBy(cluster, outageOf(cluster.journal).survivor, user),
    // A new master has no log until its API server starts. One that stays unread is a warning of the snapshot.
    ...others.map((host) => watchesBy(tryingOnce(cluster), host, user).catch(() => [])),
  ]);
  return logs.flat();
}

/** Only since the restore: a victim's log does not say when the kill ended the watches that it had. */
export async function gatherFromOtherMasters(
  cluster: Cluster,
  gatherer: Gatherer,
  users: string[],
  restoredAt: string,
): Promise<void> {
  const wanted = { users, sinceMs: Date.parse(restoredAt), notBefore: restoredAt };
  await gatherer.attempt("the audit logs of the other masters", async () => {
    const hosts = await otherMasters(cluster);
    await Promise.all(hosts.map((host) => gatherAuditLog(tryingOnce(cluster), host, gatherer, wanted)));
  });
}
