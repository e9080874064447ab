import { at, paths } from "../objects/paths.js";
import { isMasterNode, isReady, nameOf } from "../objects/read.js";
import type { Node } from "../objects/types.js";
import { notYet } from "../support/wait.js";
import { inTime, waitOn, type Access, type Cluster } from "./cluster.js";
import { viewEtcd, type Member } from "./etcd.js";
import type { EtcdHost } from "./hosts.js";
import { lifecyclesOf, witnessOf } from "./lifecycle.js";
import { profileNamed } from "./profile.js";

export const nodeProblems = (node: Node): string[] => [
  ...(isReady(node) ? [] : [`${nameOf(node)} is not Ready`]),
  ...(node.spec?.unschedulable ? [`${nameOf(node)} is cordoned`] : []),
];

export async function etcdProblems(access: Access, host: EtcdHost): Promise<string[]> {
  const { healthy, members, failure } = await viewEtcd(access, host);
  const name = host.etcd?.cluster === "events" ? "the events etcd" : "etcd";
  if (healthy.length === 3 && members.length === 3) return [];
  const count = `${name} has ${healthy.length} healthy voting members of ${members.length}, not 3 of 3`;
  if (failure) return [`${count}: ${failure}`];
  const others = members.filter((member) => !healthy.includes(member));
  return [others.length > 0 ? `${count}: ${others.map(describeNonVoter).join(", ")}` : count];
}

/** A member has no name until it has started. */
function describeNonVoter({ id, name, address, isLearner }: Member): string {
  if (name) return `${name} (${id}) is ${isLearner ? "a learner" : "unhealthy"}`;
  return `the ${isLearner ? "learner" : "member"} ${id} at ${address} has never started`;
}

/** What is wrong with the control plane, for a drill that touches it. One that does not has none to answer for. */
export async function healthProblems(cluster: Cluster): Promise<string[]> {
  const own = lifecyclesOf(cluster.journal)
    .find((one) => one.healthProblems)
    ?.healthProblems?.(cluster);
  if (own) return own;
  const witness = witnessOf(cluster.journal);
  if (!witness) return [];
  const masters = (await cluster.kube.list<Node>(paths.nodes)).items.filter(isMasterNode);
  return [...masters.flatMap(nodeProblems), ...(await etcdProblems(cluster, witness))];
}

export function awaitThreeMasters(cluster: Cluster): Promise<void> {
  return waitOn(cluster, "three healthy masters", cluster.deadlines.operators, async () => {
    const problems = await healthProblems(cluster);
    return problems.length === 0 ? undefined : notYet(problems.join("; "));
  });
}

export async function awaitHealthy(cluster: Cluster): Promise<void> {
  if (!witnessOf(cluster.journal)) return;
  await awaitThreeMasters(cluster);
  await profileNamed(cluster.journal.data.facts.distribution).operators?.awaitSettled(cluster);
}

/** Whether it is Ready in time. A Node still reads as Ready just after a reboot, so that is told by its `bootId`. */
export function awaitReadyNode(cluster: Cluster, name: string, bootId?: string): Promise<boolean> {
  const waiting = waitOn(cluster, `Node ${name}`, cluster.deadlines.reboot, async () => {
    const node = await cluster.kube.get<Node>(at(paths.nodes, name));
    if (bootId !== undefined && node?.status?.nodeInfo?.bootID !== bootId)
      return notYet("it has not reported its new boot");
    return node && isReady(node) ? undefined : notYet("it is not Ready");
  });
  return inTime(cluster, waiting);
}
