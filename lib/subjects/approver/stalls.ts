import { ageMs, createdMs, hasAll, isReplacement, joinMs, oncePerSnapshot } from "../../checks/facts.js";
import { addressesOf, isDeleting, isReady, nameOf } from "../../objects/read.js";
import type { Machine } from "../../objects/types.js";
import type { Snapshot, Stored } from "../../snapshot/snapshot.js";
import { minutes, seconds } from "../../support/duration.js";
import { groupBy } from "../../support/group-by.js";
import { csrsOf, isTurnedDown, joinIndex, nodeOf, stateOf, WINDOW, type CsrType, type NodeCsr } from "./node-csrs.js";

/** A host that is stopped on its way into the cluster. At least one of `machine` and `csrs` is there. */
export interface Stall {
  /** The certificate that it lacks. */
  needs: CsrType;
  machine?: Stored<Machine>;
  /** Its requests since the last that was issued, oldest first. A kubelet asks again every 15 minutes. */
  csrs: NodeCsr[];
  /** False while it may simply not have had time yet. */
  overdue: boolean;
}
/** An approver that has to list again can take most of this, refusing meanwhile. */
export const APPROVAL_MS = seconds(90);
/** After this long, a CSR that was approved may have been swept away. */
export const CSR_KEPT_MS = minutes(60);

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
    return { needs, machine, csrs, overdue: isOverdue(machine, csrs, snapshot) };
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
  const hosts = groupBy(csrs, ({ type, node, csr }) => `${type} ${node ?? nameOf(csr)}`);
  return [...hosts.values()]
    .map((all) =>
      all.slice(all.findLastIndex(({ csr }) => stateOf(csr) === "issued") + 1).filter((request) => {
        const node = nodes.get(request.node ?? "");
        // A Ready Node needs no first client certificate, and the approver is right to refuse one.
        if (request.type === "client") return !node || !isReady(node) || awaitsSameName(request, snapshot);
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

const hostNameOf = (name: string): string => name.toLowerCase().replace(/\..*/, "");

const machinesByHostName = oncePerSnapshot((snapshot) => {
  const entries = (snapshot.machines ?? []).flatMap((machine) => {
    const named = addressesOf(machine, "InternalDNS", "ExternalDNS", "Hostname");
    const fromIps = addressesOf(machine, "InternalIP").map((ip) => `ip-${ip.replaceAll(".", "-")}`);
    return [nameOf(machine), ...named, ...fromIps].map((name) => [hostNameOf(name), machine] as const);
  });
  return new Map(entries);
});

/** A CSR that fits no Machine, while a Machine of the right age has no CSR: the two are taken to belong together. */
function ownerByElimination(
  { type, node, csr }: NodeCsr,
  snapshot: Snapshot,
  unclaimed: Set<Stored<Machine>>,
): Stored<Machine> | undefined {
  if (type !== "client" || node === undefined) return undefined;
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
  if (!hasAll(snapshot, "csrs")) return [];
  return (snapshot.machines ?? []).filter(
    (machine) =>
      isReplacement(machine, snapshot) &&
      nodeOf(machine, snapshot) &&
      ageMs(machine, snapshot) < CSR_KEPT_MS &&
      csrsOf(machine, "serving", snapshot).length === 0,
  );
}

function isOverdue(machine: Machine | undefined, csrs: NodeCsr[], snapshot: Snapshot): boolean {
  if (machine?.status?.phase === "Failed") return true;
  if (csrs.some(({ csr }) => isTurnedDown(csr))) return true;
  if (machine && isReplacement(machine, snapshot) && snapshot.drill?.stage === "after") return true;
  const [oldest] = csrs;
  const csrIsLate = oldest !== undefined && ageMs(oldest.csr, snapshot) > APPROVAL_MS;
  if (!machine || (oldest && machine.status?.nodeRef)) return csrIsLate;
  return ageMs(machine, snapshot) > joinMs(snapshot);
}
