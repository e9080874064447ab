import type { SshHost } from "../../access/ssh.js";
import { deleteNode } from "../../cluster/machines.js";
import type { Master } from "../../cluster/masters.js";
import { outageOf, type OutageSurvey } from "../../cluster/outage.js";
import { describePods, removePod, runsOn } from "../../cluster/placement.js";
import { waitOn, type Access, type Cluster } from "../../engine/cluster.js";
import { hostOperation } from "../../engine/host-operation.js";
import { namesOf, sshHostOf } from "../../engine/hosts.js";
import type { JournalData } from "../../engine/journal.js";
import { perform } from "../../engine/operation.js";
import { OVN_NAMESPACE } from "../../objects/names.js";
import { paths } from "../../objects/paths.js";
import { isDeleting, isReady, nameOf } from "../../objects/read.js";
import type { Deployment, Node, Pod } from "../../objects/types.js";
import { notYet } from "../../support/wait.js";

const OVN_DATABASES = { perNode: "/var/lib/ovn-ic/etc", shared: "/var/lib/ovn/etc" };

/** From 4.18 the procedure has no such step. */
export const needsOvnRepair = ({ facts, scripts }: Pick<JournalData & OutageSurvey, "facts" | "scripts">): boolean =>
  facts.networkType === "OVNKubernetes" && !scripts.quorumRestore;

export const resetOvn = hostOperation<{ host: SshHost; databases: keyof typeof OVN_DATABASES }>({
  name: "reset-ovn",
  describe: ({ databases }) =>
    `sudo -n sh -c 'rm -f ${OVN_DATABASES[databases]}/*.db' && sudo -n systemctl restart ovs-vswitchd ovsdb-server`,
  host: ({ host }) => host,
});

/** Every Node but the victims, the survivor first. */
export async function liveHosts(
  { kube }: Access,
  { survivor, victims }: Pick<OutageSurvey, "survivor" | "victims">,
): Promise<SshHost[]> {
  const masters = [survivor, ...victims].map(({ name }) => name);
  const others = (await kube.list<Node>(paths.nodes)).items.filter(
    (node) => isReady(node) && !masters.includes(nameOf(node)),
  );
  return [{ name: survivor.name, address: survivor.address }, ...others.map(sshHostOf)];
}

/** The victims whose addresses an object holds. One address can be the start of another. */
export function victimsNamedIn(object: object | undefined, victims: Master[]): Master[] {
  const words = JSON.stringify(object ?? {}).split(/\\.|[^\w.:]/);
  const isNamed = (address: string): boolean =>
    words.some((word) => word === address || (!address.includes(":") && word.split(":").includes(address)));
  return victims.filter(({ internalAddresses }) => internalAddresses.some(isNamed));
}

/**
 * An empty database joins the Raft initiator that is rendered into the DaemonSet, and the network operator takes
 * minutes to give up a dead one.
 */
function awaitNewInitiator(cluster: Cluster): Promise<void> {
  const path = `/apis/apps/v1/namespaces/${OVN_NAMESPACE}/daemonsets/ovnkube-master`;
  return waitOn(cluster, "the network operator to render ovnkube-master again", cluster.deadlines.place, async () => {
    const named = victimsNamedIn((await cluster.kube.get<Deployment>(path))?.spec, outageOf(cluster.journal).victims);
    return named.length === 0 ? undefined : notYet(`ovnkube-master still names ${namesOf(named)}`);
  });
}

/** Rebuilds OVN's databases, which are ahead of the restored cluster, node by node. */
export async function repairOvn(cluster: Cluster): Promise<void> {
  const { survivor, victims } = outageOf(cluster.journal);
  const podsOf = async (apps: string): Promise<Pod[]> =>
    (await cluster.kube.list<Pod>(paths.pods(OVN_NAMESPACE), { labelSelector: `app in (${apps})` })).items;

  // Up to 4.13 the masters share one database, which is rebuilt from the Nodes that exist.
  if ((await podsOf("ovnkube-master")).length > 0) {
    for (const { name, nodeUid } of victims) await perform(cluster, deleteNode, { name, uid: nodeUid });
    await awaitNewInitiator(cluster);
    await perform(cluster, resetOvn, { host: { name: survivor.name, address: survivor.address }, databases: "shared" });
  }
  for (const pod of await podsOf("ovnkube-control-plane,ovnkube-master")) {
    await removePod(cluster, pod, runsOn(pod, victims));
  }
  for (const host of await liveHosts(cluster, outageOf(cluster.journal))) {
    await perform(cluster, resetOvn, { host, databases: "perNode" });
    const here = async (): Promise<Pod[]> => (await podsOf("ovnkube-node")).filter((pod) => runsOn(pod, [host]));
    const old = await here();
    for (const pod of old) await removePod(cluster, pod);
    await waitOn(cluster, `a new ovnkube-node pod on ${host.name}`, cluster.deadlines.place, async () => {
      const pods = await here();
      const isNew = (pod: Pod): boolean =>
        !isDeleting(pod) && !old.some(({ metadata }) => metadata.uid === pod.metadata.uid);
      return pods.some((pod) => isNew(pod) && isReady(pod)) ? undefined : notYet(describePods(pods));
    });
  }
}
