import type { Kube } from "../access/kube.js";
import type { SshHost } from "../access/ssh.js";
import { paths } from "../objects/paths.js";
import { isDeleting, isMasterMachine, isMasterNode, isReady, nameOf } from "../objects/read.js";
import type { Machine, Node } from "../objects/types.js";
import type { Access } from "./cluster.js";
import { etcdHealth } from "./etcd.js";
import { describeMaster, type Master } from "./masters.js";

/** The masters that have both a Node and a Machine, and whatever keeps them from being three healthy ones. */
export async function readMasters(kube: Kube): Promise<{ masters: Master[]; problems: string[] }> {
  const [allNodes, allMachines] = await Promise.all([
    kube.list<Node>(paths.nodes),
    kube.listIfServed<Machine>(paths.machines),
  ]);
  const nodes = allNodes.items.filter(isMasterNode);
  const machines = allMachines?.items.filter(isMasterMachine) ?? [];
  const masters: Master[] = [];
  const problems = nodes.length === 3 ? [] : [`it has ${nodes.length} master Nodes, not 3`];
  if (machines.length !== nodes.length) {
    problems.push(`it has ${machines.length} master Machines for ${nodes.length} master Nodes`);
  }
  for (const node of nodes) {
    const machine = machines.find(({ status }) => status?.nodeRef?.name === nameOf(node));
    if (!isReady(node)) problems.push(`${nameOf(node)} is not Ready`);
    if (node.spec?.unschedulable) problems.push(`${nameOf(node)} is cordoned`);
    if (!machine || isDeleting(machine) || machine.status?.phase !== "Running") {
      problems.push(`${nameOf(node)} has no Running Machine`);
    }
    if (machine) masters.push(describeMaster(node, machine));
  }
  return { masters, problems };
}

export async function etcdProblems(access: Access, host: SshHost): Promise<string[]> {
  const { healthy, members } = await etcdHealth(access, host);
  return healthy.length === 3 && members === 3
    ? []
    : [`etcd has ${healthy.length} healthy voting members of ${members}, not 3 of 3`];
}
