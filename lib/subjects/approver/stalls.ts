import { ageMs, createdMs, hasAll, isReplacement, joinMs, oncePerSnapshot, provesAbsence } from "../../checks/facts.js";
import { isSilent } from "../../checks/heartbeat.js";
import { bootMs } from "../../checks/machines.js";
import { isDeleting, nameOf } from "../../objects/read.js";
import type { Machine } from "../../objects/types.js";
import { CSR_KEPT_MS } from "../../snapshot/absences.js";
import type { Snapshot, Stored } from "../../snapshot/snapshot.js";
import { minutes, seconds } from "../../support/duration.js";
import { groupBy } from "../../support/group-by.js";
import { hostNameOf, likelyNamesOf } from "./host-names.js";
import { csrsOf, isTurnedDown, joinIndex, nodeOf, stateOf, WINDOW, type CsrType, type NodeCsr } from "./node-csrs.js";
import { historyOf } from "./state.js";

/** A host that is stopped on its way into the cluster. At least one of `machine` and `csrs` is there. */
export interface Stall {
  /** The certificate that it lacks. */
  needs: CsrType;
  machine?: Stored<Machine>;
  /** Its requests since the last that was issued, oldest first. A kubelet asks again every 15 minutes. */
  csrs: NodeCsr[];
  /** False while it may simply not have had time yet. */
  overdue: boolean;
  /** Why it is not overdue, however old: its host has stopped asking, or the snapshot cannot show whose CSRs they are. */
  aside?: "leftover" | "untraceable";
}

/** An approver that has to list again can take most of this, refusing meanwhile. */
export const APPROVAL_MS = seconds(90);
/** A kubelet asks again every 15 minutes. A new host also has the approver's window of two hours. */
const STOPPED_ASKING_MS = { node: minutes(60), newHost: minutes(180) };

export const stallsOf = oncePerSnapshot((snapshot): Stall[] => {
  const unjoined = (snapshot.machines ?? []).filter(
    (machine) => !isDeleting(machine) && (!machine.status?.nodeRef || machine.status.phase === "Failed"),
  );
  const waiting = waitingHosts(snapshot);
  const unclaimed = new Set(unjoined);
  const owners = new Map<NodeCsr[], Stored<Machine> | undefined>();
  for (const findOwner of [ownerByApproverRules, ownerByLikeness, ownerByElimination]) {
    for (const csrs of waiting) {
      const newest = csrs.at(-1);
      if (!newest || owners.get(csrs)) continue;
      const owner = findOwner(newest, snapshot, unclaimed);
      owners.set(csrs, owner);
      if (owner) unclaimed.delete(owner);
    }
  }

  const stall = (needs: CsrType, machine: Stored<Machine> | undefined, csrs: NodeCsr[]): Stall => {
    const aside = asideOf(machine, csrs.at(-1), snapshot);
    return { needs, machine, csrs, aside, overdue: !aside && isOverdue(machine, csrs, snapshot) };
  };
  return [
    ...[...owners].map(([csrs, machine]) => stall(csrs[0]?.type ?? "client", machine, csrs)),
    ...[...unclaimed].map((machine) => stall("client", machine, [])),
    ...silentReplacements(snapshot).map((machine) => stall("serving", machine, [])),
  ];
});

/** For each node and type, the CSRs that nothing has made needless since. */
function waitingHosts(snapshot: Snapshot): NodeCsr[][] {
  const { csrs, nodes } = joinIndex(snapshot);
  const hosts = groupBy(csrs, ({ type, asksAs, node, csr }) => `${type} ${asksAs ?? node ?? nameOf(csr)}`);
  return [...hosts.values()]
    .map((all) =>
      all.slice(all.findLastIndex(({ csr }) => stateOf(csr) === "issued") + 1).filter((request) => {
        const node = nodes.get(request.node ?? "");
        // A kubelet that reports needs no first client certificate, and the approver is right to refuse one.
        if (request.type === "client" && !request.renews)
          return !node || isSilent(node, snapshot) || awaitsSameName(request, snapshot);
        return !node || createdMs(request.csr) >= createdMs(node) - WINDOW.beforeMs;
      }),
    )
    .filter((open) => open.length > 0);
}

function awaitsSameName({ node = "" }: NodeCsr, snapshot: Snapshot): boolean {
  const machine = joinIndex(snapshot).machinesByInternalDns.get(node);
  return machine !== undefined && !machine.status?.nodeRef;
}

function ownerByApproverRules({ type, node = "" }: NodeCsr, snapshot: Snapshot): Stored<Machine> | undefined {
  const { machinesByInternalDns, machinesByNodeRef } = joinIndex(snapshot);
  const linked = type === "serving" ? machinesByNodeRef.get(node)?.at(-1) : undefined;
  return linked ?? machinesByInternalDns.get(node);
}

/** A Machine whose names differ from the CSR's only in case, domain or address type. */
function ownerByLikeness({ node }: NodeCsr, snapshot: Snapshot): Stored<Machine> | undefined {
  return node === undefined ? undefined : machinesByHostName(snapshot).get(hostNameOf(node));
}

const machinesByHostName = oncePerSnapshot(
  ({ machines = [] }) =>
    new Map(machines.flatMap((machine) => likelyNamesOf(machine).map((name) => [name, machine] as const))),
);

/** A CSR that fits no Machine, while a Machine of the right age has no CSR: the two are taken to belong together. */
function ownerByElimination(
  { type, node, csr, approver }: NodeCsr,
  snapshot: Snapshot,
  unclaimed: Set<Stored<Machine>>,
): Stored<Machine> | undefined {
  if (type !== "client" || approver !== "machine-approver" || node === undefined || joinIndex(snapshot).nodes.has(node))
    return undefined;
  for (const machine of unclaimed) {
    const hasOwn = csrsOf(machine, "client", snapshot).length > 0;
    if (!hasOwn && machine.status?.phase !== "Failed" && isInWindow(createdMs(csr), machine)) return machine;
  }
  return undefined;
}

export function isInWindow(csrCreatedMs: number, machine: Machine): boolean {
  const sinceMs = csrCreatedMs - createdMs(machine);
  return sinceMs > -WINDOW.beforeMs && sinceMs < WINDOW.afterMs;
}

/** Only for a drill's young Machines does a missing serving CSR mean that none was ever sent. */
function silentReplacements(snapshot: Snapshot): Stored<Machine>[] {
  if (!provesAbsence(snapshot, "csrs")) return [];
  return (snapshot.machines ?? []).filter(
    (machine) =>
      isReplacement(machine, snapshot) &&
      nodeOf(machine, snapshot) &&
      ageMs(machine, snapshot) < CSR_KEPT_MS &&
      csrsOf(machine, "serving", snapshot).length === 0,
  );
}

function asideOf(machine: Machine | undefined, newest: NodeCsr | undefined, snapshot: Snapshot): Stall["aside"] {
  if (!newest || joinIndex(snapshot).nodes.has(newest.node ?? "") || (machine && !machine.status?.nodeRef))
    return undefined;
  const { type, approver, renews, csr } = newest;
  const isFirst = type === "client" && !renews;
  // With a bootstrap token a kubelet keeps waiting for the same CSR, which should have been approved at once.
  if (isFirst && approver === "controller-manager") return undefined;
  const hasStopped = ageMs(csr, snapshot) > STOPPED_ASKING_MS[isFirst ? "newHost" : "node"];
  if (!machine && hasStopped && newest.node !== undefined) return "leftover";
  if (newest.node === undefined && newest.asksAs !== undefined) return "untraceable";
  if (!isFirst || provesAbsence(snapshot, "nodes") || isTurnedDown(csr)) return undefined;
  // It is harmless if its Node is Ready, and only that Node's file is missing.
  const reason = historyOf(csr, snapshot)?.refusal?.reason;
  return (reason ? reason === "node-exists" : machine || !hasAll(snapshot, "nodes")) ? "untraceable" : undefined;
}

function isOverdue(machine: Machine | undefined, csrs: NodeCsr[], snapshot: Snapshot): boolean {
  if (machine?.status?.phase === "Failed") return true;
  if (csrs.some(({ csr }) => isTurnedDown(csr))) return true;
  if (machine && isReplacement(machine, snapshot) && snapshot.drill?.stage === "after") return true;
  const [oldest] = csrs;
  const node =
    oldest?.type === "client" && !oldest.renews ? joinIndex(snapshot).nodes.get(oldest.node ?? "") : undefined;
  // Its Node has failed already, and this request says why.
  if (node && isSilent(node, snapshot) && (!machine || nodeOf(machine, snapshot) === node)) return true;
  const csrIsLate = oldest !== undefined && ageMs(oldest.csr, snapshot) > APPROVAL_MS;
  if (!machine || (oldest && machine.status?.nodeRef)) return csrIsLate;
  // A slow server's time is for booting. Once it has asked, it waits like any other.
  const isBooting = ageMs(machine, snapshot) <= bootMs(machine, snapshot);
  return ageMs(machine, snapshot) > joinMs(snapshot) && (csrIsLate || !isBooting);
}
