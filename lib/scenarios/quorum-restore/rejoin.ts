// Lost masters that come back with no new Machine.
import type { Master } from "../../cluster/masters.js";
import { outageOf } from "../../cluster/outage.js";
import { cordon } from "../../cluster/placement.js";
import { waitOn, type Cluster } from "../../engine/cluster.js";
import { revert } from "../../engine/operation.js";
import { at, paths } from "../../objects/paths.js";
import { isReady } from "../../objects/read.js";
import type { Lease, Node } from "../../objects/types.js";
import { providerOf } from "../../providers/index.js";
import { notYet } from "../../support/wait.js";

const leaseOf = (node: string): string => at(paths.leases("kube-node-lease"), node);

/** By Node, when it had last renewed its Lease. */
export type Heartbeats = Map<string, string | undefined>;

/** One after the other, as etcd takes new members. Returns each one's heartbeat as it was when its rejoin ended. */
export async function bringBackAll(cluster: Cluster, lost: Master[]): Promise<Heartbeats> {
  const { journal, kube } = cluster;
  const heartbeats: Heartbeats = new Map();
  const provider = providerOf(outageOf(journal).plan);
  if (!provider.bringBack) throw new Error("this kill leaves the replacement to the Machine API");
  for (const victim of lost.filter(({ name }) => journal.data.successors?.[name] === undefined)) {
    const node = await provider.bringBack(cluster, victim);
    journal.update({ successors: { ...journal.data.successors, [victim.name]: node } });
    // No sooner: a rejoin may end with a restart of the kubelet.
    heartbeats.set(node, (await kube.get<Lease>(leaseOf(node)))?.spec?.renewTime);
  }
  return heartbeats;
}

/**
 * A restored Node reads as Ready whatever its host does, so each must also have renewed its Lease since `earlier`, or
 * else since the first look. Then it is uncordoned.
 */
export async function awaitSuccessors(cluster: Cluster, earlier?: Heartbeats): Promise<void> {
  const { kube, journal, deadlines } = cluster;
  const firstSeen: Heartbeats = new Map(earlier);
  const isBack = async (name: string): Promise<boolean> => {
    const [node, lease] = await Promise.all([kube.get<Node>(at(paths.nodes, name)), kube.get<Lease>(leaseOf(name))]);
    if (!firstSeen.has(name)) firstSeen.set(name, lease?.spec?.renewTime);
    // A Lease that has gone with its Node is no heartbeat.
    const hasRenewed = lease !== undefined && lease.spec?.renewTime !== firstSeen.get(name);
    return node !== undefined && isReady(node) && hasRenewed;
  };
  await waitOn(cluster, "the masters to be Ready again", deadlines.join, async () => {
    const names = Object.values(journal.data.successors ?? {});
    const answers = await Promise.all(names.map(isBack));
    const away = names.filter((_, index) => !answers[index]);
    return away.length === 0 ? undefined : notYet(`${away.join(" and ")} not yet Ready with a new heartbeat`);
  });
  await revert(cluster, cordon);
}
