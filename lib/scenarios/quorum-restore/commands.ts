import { restartKubelet } from "../../cluster/components.js";
import { plannedPauses } from "../../cluster/health-checks.js";
import type { Master } from "../../cluster/masters.js";
import { cordon, plannedPodDeletion, podsOf } from "../../cluster/placement.js";
import { effectOf } from "../../cluster/scripts.js";
import type { Workload } from "../../cluster/workload.js";
import type { Config } from "../../config/config.js";
import { procedureOf } from "../../distributions/index.js";
import type { Situation } from "../../distributions/restore-procedure.js";
import type { Access } from "../../engine/cluster.js";
import { planned, plannedUndo, type PlannedCommand } from "../../engine/operation.js";
import { pathOfRef } from "../../engine/resources.js";
import { APPROVER } from "../../objects/names.js";
import { providerOf } from "../../providers/index.js";
import { plannedSetAside, removeSpareCommand } from "../../providers/same-host.js";
import { swapApprover, unmanageApprover } from "../../subjects/approver/build.js";
import { deleteApproverLease, probeCsr } from "../../subjects/approver/process.js";
import { nodesBesides, tolerateMasters } from "../../subjects/pinned/placement.js";
import { backup, removeHostFolderCommand } from "./backup.js";
import { touchedObjectsOf } from "./gap.js";
import { kill } from "./kill.js";
import { probeObject } from "./probe-objects.js";
import { startRestore } from "./restore.js";
import { filler, marker, touch } from "./revisions.js";
import * as machines from "../../cluster/machines.js";

const UNCORDON = { op: cordon.name, on: "API", command: "uncordon those Nodes" };

/** Every change that a passing drill makes, in order, described by the operations that would make it. */
export async function outageCommands(access: Access, situation: Situation, config: Config): Promise<PlannedCommand[]> {
  const { survivor, victims, plan, runId } = situation;
  const { replacement } = providerOf(plan);
  const hasMachineSet = await machines.hasActiveMachineSet(access);
  const closing =
    effectOf(plan.restore, situation.scripts) === "unbumped"
      ? [planned(filler, { revision: "<the end of the gap>" })]
      : [];
  const revival = [...fencing(situation), ...(await procedureOf(situation).planned.revive(situation, access))];
  return [
    ...(await placing(access, situation, config)),
    ...openingGap(situation),
    ...killing(situation, hasMachineSet),
    ...restoring(situation),
    ...(replacement
      ? [...closing, ...revival, ...victims.flatMap((victim) => replacement.planned(situation, victim)), UNCORDON]
      : [...revival, ...swappingMachines(victims, hasMachineSet), ...closing]),
    ...(procedureOf(situation).planned.finish?.(situation) ?? []),
    planned(probeObject, { runId }),
    plannedUndo("take back the guard switch and every annotation, marker, probe, filler and override above"),
    ...(replacement ? victims : []).map(({ name }) => plannedUndo(removeSpareCommand(situation), name)),
    plannedUndo(removeHostFolderCommand(situation), survivor.name),
  ];
}

async function placing(access: Access, situation: Situation, config: Config): Promise<PlannedCommand[]> {
  const { survivor, victims, plan, runId, facts, pinned = [] } = situation;
  const commands: PlannedCommand[] = [];
  const move = async (workload: Workload, hosts: Master[]): Promise<void> => {
    const pod = (await podsOf(access, workload))?.[0];
    if (!pod) return;
    const others = [survivor, ...victims].filter((master) => !hosts.includes(master));
    commands.push(...others.map(({ name }) => planned(cordon, { node: name })));
    commands.push(plannedPodDeletion(workload.namespace, pod.metadata.name), UNCORDON);
  };

  if (config.approverImage !== undefined || config.approverVerbosity !== undefined) {
    const args = config.approverVerbosity === undefined ? undefined : [`-v=${config.approverVerbosity}`];
    commands.push(planned(unmanageApprover, { previous: [] }));
    commands.push(planned(swapApprover, { build: { image: config.approverImage, args }, previous: {} }));
  }
  commands.push(...(await plannedPauses(access, [survivor, ...victims])));
  if (plan.kill === "machine-delete") await move(machines.MACHINE_CONTROLLER, [survivor]);
  const side = plan.approver === "on-survivor" ? [survivor] : victims;
  await move(APPROVER, side);
  for (const { namespace, deployment, tolerationsToExtend: previous } of pinned) {
    for (const node of await nodesBesides(access.kube, side)) commands.push(planned(cordon, { node }));
    if (previous !== undefined) commands.push(planned(tolerateMasters, { namespace, deployment, previous }));
    commands.push(plannedPodDeletion(namespace, `${deployment}-*`), UNCORDON);
  }
  if (facts.approverImage === undefined) return commands;
  return [...commands, planned(probeCsr, { name: `quorum-drill-${runId}-wake`, node: survivor.name })];
}

function touching(situation: Situation, mark: string, withKinds: boolean): PlannedCommand[] {
  const objects = [...(withKinds ? touchedObjectsOf(situation) : []), ...(situation.touches ?? []).map(pathOfRef)];
  return objects.map((path) => planned(touch, { path, runId: mark }));
}

function openingGap(situation: Situation): PlannedCommand[] {
  const { survivor, plan, runId } = situation;
  const size = plan.rewind === "auto" ? "<sized from the write rate>" : plan.rewind;
  return [
    { op: backup.name, on: survivor.name, command: procedureOf(situation).backup(situation).command },
    planned(marker, { runId }),
    ...(plan.rewind === 0 ? [] : [planned(filler, { revision: `${size} past the backup` })]),
    ...touching(situation, runId, true),
    ...(plan.touch.includes("csrs")
      ? [planned(probeCsr, { name: `quorum-drill-${runId}-touch`, node: survivor.name })]
      : []),
    planned(probeObject, { runId }),
  ];
}

function killing({ victims, plan }: Situation, hasMachineSet: boolean): PlannedCommand[] {
  const kills = victims.map((victim) => ({ op: kill.name, ...providerOf(plan).describeKill(victim) }));
  if (plan.kill !== "machine-delete") return kills;
  return [
    ...(hasMachineSet ? [planned(machines.suspendMachineSet, { spec: {} })] : []),
    ...victims.map(({ machineName }) => planned(machines.skipDrain, { name: machineName })),
    ...kills,
  ];
}

function restoring(situation: Situation): PlannedCommand[] {
  const { survivor, victims, plan, runId } = situation;
  const procedure = procedureOf(situation);
  const { keepsHosts, replacement } = providerOf(plan);
  const pinsAreDead = plan.pin && plan.approver === "off-survivor";
  return [
    ...(keepsHosts ? victims : []).map((victim) => plannedSetAside(situation, victim)),
    planned(startRestore, { command: procedure.restoreCommand(situation, 1), attempt: 1 }, survivor.name),
    ...(procedure.restartsKubeletFirst ? [planned(restartKubelet, { node: survivor.name }, survivor.name)] : []),
    ...(procedure.restartCaches ? [planned(probeObject, { runId })] : []),
    ...(pinsAreDead ? [] : touching(situation, `${runId}-restored`, replacement !== undefined)),
  ];
}

function fencing({ victims, plan, facts, pinned = [] }: Situation): PlannedCommand[] {
  const cordons = victims.map(({ name }) => planned(cordon, { node: name }));
  if (plan.approver !== "off-survivor") return cordons;
  const approver = [
    planned(deleteApproverLease, { uid: "" }),
    plannedPodDeletion(APPROVER.namespace, "machine-approver-*", true),
  ];
  return [
    ...cordons,
    ...(facts.approverImage === undefined ? [] : approver),
    ...pinned.map(({ namespace, deployment }) => plannedPodDeletion(namespace, `${deployment}-*`, true)),
  ];
}

const swappingMachines = (victims: Master[], hasMachineSet: boolean): PlannedCommand[] => [
  ...victims.flatMap(({ machineName: name }) => [
    planned(machines.skipDrain, { name }),
    planned(machines.deleteMachine, { name, uid: "" }),
  ]),
  ...victims.map(({ name }) => planned(machines.deleteNode, { name, uid: "" })),
  ...(hasMachineSet ? [] : victims).map(({ replacement }) => planned(machines.createMachine, { machine: replacement })),
];
