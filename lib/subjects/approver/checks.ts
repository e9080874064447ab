import { describeStaleWatch } from "../../checks/census.js";
import { outcomeOf, pass, unknown, type Check } from "../../checks/check.js";
import { ageMs, gapsIn, hasAll } from "../../checks/facts.js";
import { missingTraffic } from "../../checks/watches.js";
import { isDeleting, nameOf } from "../../objects/read.js";
import { MACHINE_ANNOTATION } from "../../snapshot/kinds.js";
import type { Snapshot } from "../../snapshot/snapshot.js";
import { formatDuration } from "../../support/duration.js";
import { describeCsr, explanationsOf, floodOf } from "./causes.js";
import { nodeOf } from "./node-csrs.js";
import { APPROVAL_MS, stallsOf } from "./stalls.js";
import { approverState } from "./state.js";

export const machinesHaveNodes: Check<Snapshot> = {
  id: "machines-have-nodes",
  promise: "every Machine becomes a Node",
  judge(snapshot) {
    if (!snapshot.machines && hasNoMachinesByDesign(snapshot)) return pass();
    const late = new Set(stallsOf(snapshot).flatMap(({ machine, overdue }) => (overdue && machine) || []));
    const faults = (snapshot.machines ?? []).flatMap((machine) => {
      const { phase = "without a phase", nodeRef } = machine.status ?? {};
      const name = `Machine ${nameOf(machine)}`;
      if (isDeleting(machine)) return [];
      if (phase === "Failed") return `${name} is Failed`;
      if (!nodeRef) {
        const age = formatDuration(Math.max(0, ageMs(machine, snapshot)));
        return late.has(machine) ? `${name} is ${phase}, with no Node after ${age}` : [];
      }
      return hasAll(snapshot, "nodes") && !nodeOf(machine, snapshot) ? `${name} has lost its Node ${nodeRef.name}` : [];
    });
    return outcomeOf(faults, gapsIn(snapshot, "machines", "nodes"));
  },
};

/** A Node that names its Machine shows that the API has gone missing, and was not left out by design. */
export function lacksMachineApi({ notServed, nodes = [] }: Snapshot): boolean {
  return notServed.includes("machines") && !nodes.some(({ metadata }) => metadata.annotations?.[MACHINE_ANNOTATION]);
}

function hasNoMachinesByDesign(snapshot: Snapshot): boolean {
  if (lacksMachineApi(snapshot)) return true;
  const { infrastructures, incomplete } = snapshot;
  const status = infrastructures?.[0]?.status;
  const platform = status?.platformStatus?.type ?? status?.platform;
  return (platform === "None" || platform === "External") && !incomplete.includes("machines");
}

export const csrsIssued: Check<Snapshot> = {
  id: "csrs-issued",
  promise: "every node's CSRs are approved and issued",
  judge(snapshot) {
    if (snapshot.csrs?.length === 0) return unknown("no CSRs are left; approved ones are deleted after an hour");
    const flood = floodOf(snapshot);
    if (flood.csrs.length > 0) {
      return outcomeOf([
        `${flood.csrs.length} CSRs of the last hour are pending; the approver allows ${flood.allowed}`,
      ]);
    }
    const faults = stallsOf(snapshot)
      .flatMap(({ overdue, csrs }) => (overdue ? csrs.slice(-1) : []))
      .map((request) => describeCsr(request).text);
    return outcomeOf(faults, gapsIn(snapshot, "csrs"));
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
