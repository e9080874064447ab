import type { Kube } from "../../access/kube.js";
import type { Master, MasterRoles } from "../../cluster/masters.js";
import type { Plan } from "../../config/plan.js";
import { draw } from "../../engine/draw.js";
import { nodeProblems } from "../../engine/health.js";
import { knownHostOf } from "../../engine/hosts.js";
import { MACHINE_NAMESPACE } from "../../objects/names.js";
import { paths } from "../../objects/paths.js";
import { isDeleting, isMasterMachine, isMasterNode, nameOf } from "../../objects/read.js";
import type { Machine, Node } from "../../objects/types.js";
import { RefusedError } from "../../support/errors.js";

/** A copy of the master's own Machine, since that holds its zone and subnet, without anything that the cluster set. */
function copyOf(machine: Machine, name: string): Machine {
  const spec = { ...machine.spec };
  delete spec.providerID;
  delete spec.lifecycleHooks;
  const metadata = { name, namespace: MACHINE_NAMESPACE, labels: machine.metadata.labels };
  return { apiVersion: "machine.openshift.io/v1beta1", kind: "Machine", metadata, spec };
}

export function describeMaster(node: Node, machine: Machine = { metadata: { name: "" } }): Master {
  return {
    ...knownHostOf(node),
    providerID: machine.spec?.providerID ?? node.spec?.providerID,
    machineName: nameOf(machine),
    machineUid: machine.metadata.uid ?? "",
    replacement: copyOf(machine, nameOf(machine)),
  };
}

/** `bastionHosts` are the masters that the bastion runs on. Killing one would cut the way to the survivor. */
export function chooseRoles(masters: Master[], plan: Plan, bastionHosts: string[]): MasterRoles {
  const sorted = masters.toSorted((left, right) => left.name.localeCompare(right.name));
  const wanted = plan.survivor ?? bastionHosts[0] ?? draw(plan.seed, "survivor", masters, ({ name }) => name)?.name;
  const survivor = sorted.find(({ name }) => name === wanted?.toLowerCase());
  if (!survivor) {
    throw new RefusedError(
      `--survivor ${wanted} is not a master of this cluster`,
      `Use one of: ${sorted.map(({ name }) => name).join(", ")}.`,
    );
  }
  const exposed = bastionHosts.find((name) => name !== survivor.name);
  if (exposed !== undefined) {
    throw new RefusedError(
      `KUBE_SSH_BASTION runs on ${exposed}, which the drill would kill, and then nothing could reach the survivor`,
      `Use --survivor ${exposed}, or a bastion that is not on a master.`,
    );
  }
  const victims = sorted.filter((master) => master !== survivor);
  const keepsNames = plan.replaceNames === "same" || survivor.machineName === "";
  return { survivor, victims: keepsNames ? victims : withNewNames(victims, masters) };
}

/** Numbers go on from the highest in use: master-3 and master-4 follow master-2. */
function withNewNames(victims: Master[], masters: Master[]): Master[] {
  const highest = Math.max(
    masters.length - 1,
    ...masters.map(({ machineName }) => Number(/-(\d+)$/.exec(machineName)?.[1] ?? 0)),
  );
  return victims.map((victim, index) => {
    const name = `${victim.machineName.replace(/-\d+$/, "")}-${highest + 1 + index}`;
    return { ...victim, replacement: copyOf(victim.replacement, name) };
  });
}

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
