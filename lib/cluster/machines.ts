import { deleteOperation, ignore, patchOperation } from "../engine/api-operations.js";
import { waitOn, type Access, type Cluster } from "../engine/cluster.js";
import { defineOperation, perform } from "../engine/operation.js";
import { MACHINE_NAMESPACE, SKIP_DRAIN_ANNOTATION } from "../objects/names.js";
import { at, paths } from "../objects/paths.js";
import { nameOf } from "../objects/read.js";
import type { ControlPlaneMachineSet, Machine } from "../objects/types.js";
import { notYet } from "../support/wait.js";
import type { Master } from "./masters.js";

const MACHINE_SET = at(paths.controlPlaneMachineSets, "cluster");

export const MACHINE_CONTROLLER = { namespace: MACHINE_NAMESPACE, deployment: "machine-api-controllers" };

/** Skipping the drain also skips the disruption budget, the etcd hook and the rule of one master at a time. */
export const skipDrain = patchOperation<{ name: string }>("skip-drain", ({ name }) => ({
  path: at(paths.machines, name),
  change: { metadata: { annotations: { [SKIP_DRAIN_ANNOTATION]: "true" } } },
  back: { metadata: { annotations: { [SKIP_DRAIN_ANNOTATION]: null } } },
}));

export const deleteMachine = deleteOperation<{ name: string; uid: string }>("delete-machine", ({ name }) => ({
  path: at(paths.machines, name),
}));

export const deleteNode = deleteOperation<{ name: string; uid: string }>("delete-node", ({ name }) => ({
  path: at(paths.nodes, name),
}));

export const createMachine = defineOperation<{ machine: Machine }>({
  name: "create-machine",
  describe: ({ machine }) => `CREATE ${at(paths.machines, nameOf(machine))}`,
  apply: ({ kube }, { machine }) => kube.create(paths.machines, machine).catch(ignore(409)),
});

/** The master's original Machine, if it is still there. */
export async function machineOf({ kube }: Access, master: Master): Promise<Machine | undefined> {
  const machine = await kube.get<Machine>(at(paths.machines, master.machineName));
  return machine?.metadata.uid === master.machineUid ? machine : undefined;
}

export async function hasActiveMachineSet({ kube }: Pick<Access, "kube">): Promise<boolean> {
  return (await kube.get<ControlPlaneMachineSet>(MACHINE_SET))?.spec?.state === "Active";
}

/**
 * An active ControlPlaneMachineSet would replace a Machine deleted before the outage, and the restore would then
 * orphan that instance. It cannot be switched off, but deleting it keeps the Machines and brings an inactive one.
 */
export const suspendMachineSet = defineOperation<{ spec: ControlPlaneMachineSet["spec"] }>({
  name: "suspend-machine-set",
  describe: () => `DELETE ${MACHINE_SET}, which leaves an inactive one`,
  async apply(cluster) {
    if (await hasActiveMachineSet(cluster)) await cluster.kube.delete(MACHINE_SET);
    await waitOn(cluster, "the ControlPlaneMachineSet to be inactive", cluster.deadlines.machines, async () =>
      (await hasActiveMachineSet(cluster)) ? notYet("it is still active") : undefined,
    );
  },
  undo: (cluster, { spec }) =>
    waitOn(cluster, "the ControlPlaneMachineSet to be generated again", cluster.deadlines.machines, async () => {
      return (await cluster.kube.patch(MACHINE_SET, { spec }).catch(ignore(404))) ?? notYet("there is none");
    }),
});

export async function suspendActiveMachineSet(cluster: Cluster): Promise<void> {
  const spec = (await cluster.kube.get<ControlPlaneMachineSet>(MACHINE_SET))?.spec;
  if (spec?.state === "Active") await perform(cluster, suspendMachineSet, { spec });
}
