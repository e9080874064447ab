import { describeStaleWatch } from "../../checks/census.js";
import { absence, outcomeOf, pass, unknown, worstOf, type Check, type Outcome } from "../../checks/check.js";
import { isOpenShift, platformOf } from "../../checks/distribution.js";
import { ageMs, doubtsOfAbsence, gapsIn } from "../../checks/facts.js";
import type { Citation } from "../../checks/types.js";
import { missingTraffic } from "../../checks/watches.js";
import { isDeleting, nameOf } from "../../objects/read.js";
import type { Machine } from "../../objects/types.js";
import { MACHINE_ANNOTATION } from "../../snapshot/kinds.js";
import type { Snapshot, Stored } from "../../snapshot/snapshot.js";
import { formatDuration } from "../../support/duration.js";
import { machineWords } from "../../checks/own-words.js";
import { describeCsr, explanationsOf, type Explanation } from "./causes.js";
import { floodOf } from "./flood.js";
import { joinIndex, nodeOf } from "./node-csrs.js";
import { APPROVAL_MS } from "./stalls.js";
import { approverState } from "./state.js";

const withWords = (fault: string, words: Citation[]): string =>
  [...new Set([fault, ...words.map(({ text }) => text)])].join("; ");

/** Where no cause fits there is no finding, so the check itself must show the evidence. */
export const withEvidence = (fault: string, explanation: Explanation | undefined): string =>
  withWords(fault, explanation && !explanation.cause ? explanation.evidence : []);

export const machinesHaveNodes: Check<Snapshot> = {
  id: "machines-have-nodes",
  promise: "every Machine becomes a Node",
  judge(snapshot) {
    if (!snapshot.machines && hasNoMachinesByDesign(snapshot)) return pass();
    const late = new Map(
      explanationsOf(snapshot).flatMap((one) => (one.stall.overdue ? [[one.stall.machine, one] as const] : [])),
    );
    const outcomes = (snapshot.machines ?? []).map((machine) => judgeMachine(machine, late.get(machine), snapshot));
    return worstOf([
      ...outcomes,
      outcomeOf([], [...gapsIn(snapshot, "machines", "nodes"), ...unreadMachines(snapshot)]),
    ]);
  },
};

function judgeMachine(machine: Stored<Machine>, late: Explanation | undefined, snapshot: Snapshot): Outcome {
  const { phase = "without a phase", nodeRef } = machine.status ?? {};
  const name = `Machine ${nameOf(machine)}`;
  if (isDeleting(machine)) return pass();
  if (phase === "Failed") return outcomeOf([`${name} is Failed`]);
  if (!nodeRef) {
    const fault = `${name} is ${phase}, with no Node after ${formatDuration(Math.max(0, ageMs(machine, snapshot)))}`;
    const words = late?.cause || late?.stall.csrs.length ? machineWords(machine) : (late?.evidence ?? []);
    return outcomeOf(late ? [withWords(fault, words)] : []);
  }
  if (!snapshot.nodes?.length || nodeOf(machine, snapshot)) return pass();
  const isReplaced = joinIndex(snapshot).nodes.has(nodeRef.name);
  const fault = withWords(`${name} has lost its Node ${nodeRef.name}`, machineWords(machine));
  return absence(fault, isReplaced ? [] : doubtsOfAbsence(snapshot, "nodes"));
}

/** Where each Machine has its own file, one that a Node names and the snapshot lacks was most likely not collected. */
function unreadMachines({ unlisted, machines = [], nodes = [], drill }: Snapshot): string[] {
  const names = new Set(machines.map(nameOf));
  return (unlisted?.includes("machines") && !drill ? nodes : []).flatMap((node) => {
    const name = node.metadata.annotations?.[MACHINE_ANNOTATION]?.replace(/.*\//, "");
    return name && !names.has(name) ? `the snapshot lacks Machine ${name}, which Node ${nameOf(node)} names` : [];
  });
}

/** A Node that names its Machine shows that the Machines have gone missing, and were not left out by design. */
function hasNoMachinesByDesign(snapshot: Snapshot): boolean {
  const { nodes = [], notServed, incomplete } = snapshot;
  if (nodes.length === 0 || nodes.some(({ metadata }) => metadata.annotations?.[MACHINE_ANNOTATION])) return false;
  if (notServed.includes("machines")) return true;
  return (
    !incomplete.includes("machines") &&
    (!isOpenShift(snapshot) || ["None", "External"].includes(platformOf(snapshot) ?? ""))
  );
}

export const csrsIssued: Check<Snapshot> = {
  id: "csrs-issued",
  promise: "every node's CSRs are approved and issued",
  judge(snapshot) {
    if (snapshot.csrs?.length === 0 && !snapshot.incomplete.includes("csrs"))
      return unknown("no CSRs are left; approved ones are deleted after an hour");
    const flood = floodOf(snapshot);
    if (flood.csrs.length > 0) {
      return outcomeOf([
        `${flood.csrs.length} CSRs of the last hour are pending; the approver allows ${flood.allowed}`,
      ]);
    }
    const newestOf = (wanted: (explanation: Explanation) => boolean): string[] =>
      explanationsOf(snapshot)
        .filter(wanted)
        .flatMap((one) => one.stall.csrs.slice(-1).map((request) => withEvidence(describeCsr(request).text, one)));
    const untraceable = newestOf(({ stall }) => stall.aside === "untraceable").map(
      (text) => `the snapshot does not show whose this is: ${text}`,
    );
    return outcomeOf(
      newestOf(({ stall }) => stall.overdue),
      [...gapsIn(snapshot, "csrs"), ...untraceable],
    );
  },
};

export const approverRunning: Check<Snapshot> = {
  id: "approver-running",
  promise: "the machine approver is running",
  judge(snapshot) {
    const state = approverState(snapshot);
    if (state.is !== "down") return state.is === "running" ? pass() : unknown(...state.missing);
    const starting = state.pods.some((pod) => pod.status?.phase === "Pending" && ageMs(pod, snapshot) < APPROVAL_MS);
    return starting ? unknown("the approver's pod has only just been created") : outcomeOf(state.saw);
  },
};

export const watchesHarmless: Check<Snapshot> = {
  id: "watches-current",
  promise: "no stale watch keeps a node from joining",
  judge(snapshot) {
    const faults = explanationsOf(snapshot).flatMap(({ stall, blindedBy, serverCache }) => {
      if (!stall.overdue) return [];
      return blindedBy ? describeStaleWatch(blindedBy.watch) : (serverCache?.evidence.text ?? []);
    });
    return outcomeOf([...new Set(faults)], missingTraffic(snapshot));
  },
};
