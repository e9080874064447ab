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

/** One after the other, as etcd takes new members. Returns the Nodes in their places. */
export async function bringBackAll(cluster: Cluster, lost: Master[]): Promise<string[]> {
  const { journal } = cluster;
  const provider = providerOf(outageOf(journal).plan);
  if (!provider.bringBack) throw new Error("this kill leaves the replacement to the Machine API");
  for (const victim of lost.filter(({ name }) => journal.data.successors?.[name] === undefined)) {
    const node = await provider.bringBack(cluster, victim);
    journal.update({ successors: { ...journal.data.successors, [victim.name]: node } });
  }
  return Object.values(journal.data.successors ?? {});
}

/** A restored Node reads as Ready whatever its host does, so each must also renew its Lease. Then it is uncordoned. */
export async function awaitSuccessors(cluster: Cluster): Promise<void> {
  const { kube, journal, deadlines } = cluster;
  const firstSeen = new Map<string, string | undefined>();
  const isBack = async (name: string): Promise<boolean> => {
    const [node, lease] = await Promise.all([
      kube.get<Node>(at(paths.nodes, name)),
      kube.get<Lease>(at(paths.leases("kube-node-lease"), name)),
    ]);
    if (!firstSeen.has(name)) firstSeen.set(name, lease?.spec?.renewTime);
    return node !== undefined && isReady(node) && lease?.spec?.renewTime !== firstSeen.get(name);
  };
  await waitOn(cluster, "the masters to be Ready again", deadlines.join, async () => {
    const names = Object.values(journal.data.successors ?? {});
    const answers = await Promise.all(names.map(isBack));
    const away = names.filter((_, index) => !answers[index]);
    return away.length === 0 ? undefined : notYet(`${away.join(" and ")} not yet Ready with a new heartbeat`);
  });
  await revert(cluster, cordon);
}
