import type { Kube } from "../access/kube.js";
import { at, paths } from "../objects/paths.js";
import { isDeleting, isMasterMachine, isMasterNode, isReady, nameOf } from "../objects/read.js";
import type { Machine, Node } from "../objects/types.js";
import { notYet } from "../support/wait.js";
import { inTime, waitOn, type Access, type Cluster } from "./cluster.js";
import { viewEtcd, type Member } from "./etcd.js";
import { describeMaster, type EtcdHost, type Master } from "./masters.js";
import { awaitOperators } from "./distributions/openshift/operators.js";
import { replacesMachines } from "./providers/index.js";

export const nodeProblems = (node: Node): string[] => [
  ...(isReady(node) ? [] : [`${nameOf(node)} is not Ready`]),
  ...(node.spec?.unschedulable ? [`${nameOf(node)} is cordoned`] : []),
];

/** The masters, and whatever keeps them from being three healthy ones. */
export async function readMasters(
  kube: Kube,
  needMachines: boolean,
): Promise<{ masters: Master[]; problems: string[] }> {
  const [allNodes, allMachines] = await Promise.all([
    kube.list<Node>(paths.nodes),
    kube.listIfServed<Machine>(paths.machines),
  ]);
  const nodes = allNodes.items.filter(isMasterNode);
  const machines = allMachines?.items.filter(isMasterMachine) ?? [];
  const problems = nodes.length === 3 ? [] : [`it has ${nodes.length} master Nodes, not 3`];
  if (needMachines && machines.length !== nodes.length) {
    problems.push(`it has ${machines.length} master Machines for ${nodes.length} master Nodes`);
  }
  const masters = nodes.map((node) => {
    const machine = machines.find(({ status }) => status?.nodeRef?.name === nameOf(node));
    problems.push(...nodeProblems(node));
    if (needMachines && (!machine || isDeleting(machine) || machine.status?.phase !== "Running")) {
      problems.push(`${nameOf(node)} has no Running Machine`);
    }
    return describeMaster(node, machine);
  });
  return { masters, problems };
}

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
  const { kube, journal } = cluster;
  if (journal.hasOutage) {
    const { masters, problems } = await readMasters(kube, replacesMachines(journal.outage.plan));
    const { survivor } = journal.outage;
    const witness = masters.find(({ nodeUid }) => nodeUid === survivor.nodeUid) ?? masters[0] ?? survivor;
    return [...problems, ...(await etcdProblems(cluster, { ...witness, etcd: survivor.etcd }))];
  }
  if (!journal.witness) return [];
  const masters = (await kube.list<Node>(paths.nodes)).items.filter(isMasterNode);
  return [...masters.flatMap(nodeProblems), ...(await etcdProblems(cluster, journal.witness))];
}

export function awaitThreeMasters(cluster: Cluster): Promise<void> {
  return waitOn(cluster, "three healthy masters", cluster.deadlines.operators, async () => {
    const problems = await healthProblems(cluster);
    return problems.length === 0 ? undefined : notYet(problems.join("; "));
  });
}

export async function awaitHealthy(cluster: Cluster): Promise<void> {
  if (!cluster.journal.witness) return;
  await awaitThreeMasters(cluster);
  if ((cluster.journal.data.facts.distribution ?? "openshift") === "openshift") await awaitOperators(cluster);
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
