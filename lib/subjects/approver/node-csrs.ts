import { isOpenShift } from "../../checks/distribution.js";
import { createdMs, isReplacement, oncePerSnapshot, wholeSecond } from "../../checks/facts.js";
import { BOOTSTRAPPER, CLIENT_SIGNER, NODE_USER_PREFIX, SERVING_SIGNER } from "../../objects/names.js";
import { addressesOf, nameOf, revisionOf } from "../../objects/read.js";
import type { Csr, Machine, Node } from "../../objects/types.js";
import { isObfuscated } from "../../snapshot/absences.js";
import { parseCertificateRequest } from "../../snapshot/pkcs10.js";
import type { Snapshot, Stored } from "../../snapshot/snapshot.js";
import { parseTime } from "../../snapshot/times.js";
import { minutes, seconds } from "../../support/duration.js";
import { groupBy } from "../../support/group-by.js";
import { hostNameOf, isLocalhost, normalName } from "./host-names.js";
import { nodeNamedIn } from "./logged.js";
import { historyOf } from "./state.js";

export type CsrType = "client" | "serving";

/** A kubelet's request for a certificate. */
export interface NodeCsr {
  csr: Stored<Csr>;
  type: CsrType;
  /** Who decides it. Kubernetes itself has nothing that approves a serving certificate, so that takes an add-on. */
  approver: "machine-approver" | "controller-manager" | "add-on";
  /** Set for a client certificate that a kubelet asks for with its present one. */
  renews?: true;
  /** Absent when the request cannot be read, or the snapshot has that name only in an obfuscated form. */
  node?: string;
  /** The name in a client request, as it stands there. */
  asksAs?: string;
}

/** The approver admits a client CSR made strictly within these times of its Machine's creation. */
export const WINDOW = { beforeMs: seconds(10), afterMs: minutes(120) };

export interface JoinIndex {
  /** Oldest first. */
  csrs: NodeCsr[];
  /** Without renewals. */
  csrsByNode: Map<string | undefined, NodeCsr[]>;
  nodes: Map<string, Stored<Node>>;
  machinesByNodeRef: Map<string | undefined, Stored<Machine>[]>;
  /** Exactly as written, which every version of the approver accepts. */
  machinesByInternalDns: Map<string, Stored<Machine>>;
}

export const joinIndex = oncePerSnapshot((snapshot): JoinIndex => {
  const csrs = (snapshot.csrs ?? [])
    .flatMap((csr) => asNodeCsr(csr, snapshot) ?? [])
    .sort((a, b) => createdMs(a.csr) - createdMs(b.csr) || revisionOf(a.csr) - revisionOf(b.csr));
  // Of two Machines with one name, a new CSR is meant for the newer.
  const machines = (snapshot.machines ?? []).toSorted((a, b) => createdMs(a) - createdMs(b));
  return {
    csrs,
    csrsByNode: groupBy(
      csrs.filter(({ renews }) => !renews),
      ({ node }) => node,
    ),
    nodes: new Map(snapshot.nodes?.map((node) => [nameOf(node), node])),
    machinesByNodeRef: groupBy(machines, (machine) => machine.status?.nodeRef?.name),
    machinesByInternalDns: new Map(
      machines.flatMap((machine) => addressesOf(machine, "InternalDNS").map((name) => [name, machine] as const)),
    ),
  };
});

function asNodeCsr(csr: Stored<Csr>, snapshot: Snapshot): NodeCsr | undefined {
  const { signerName, username = "", usages, request = "" } = csr.spec ?? {};
  const node = nodeNameIn(username);
  if (signerName === undefined ? usages?.includes("server auth") : signerName === SERVING_SIGNER) {
    return node
      ? { csr, type: "serving", node, approver: isOpenShift(snapshot) ? "machine-approver" : "add-on" }
      : undefined;
  }
  const isBootstrapper = username === BOOTSTRAPPER || username.startsWith("system:bootstrap:");
  if (signerName === undefined ? !isBootstrapper : signerName !== CLIENT_SIGNER) return undefined;
  const asksAs = nodeNameIn(parseCertificateRequest(request)?.commonName);
  if (node) return { csr, type: "client", node, asksAs, renews: true, approver: "controller-manager" };
  const approver = username === BOOTSTRAPPER ? "machine-approver" : "controller-manager";
  return { csr, type: "client", node: asksAs && asInSnapshot(asksAs, csr, snapshot), asksAs, approver };
}

const obfuscatedNames = oncePerSnapshot(({ nodes = [], machines = [] }) => {
  const names = [...machines.flatMap((machine) => addressesOf(machine, "InternalDNS")), ...nodes.map(nameOf)];
  return {
    all: new Set(names),
    byHostName: new Map(names.filter(isObfuscated).map((name) => [hostNameOf(name), name])),
  };
});

/** An obfuscator cannot reach into a request. It does replace the name in the approver's log, as in the objects. */
function asInSnapshot(name: string, csr: Csr, snapshot: Snapshot): string | undefined {
  const hasDomainOrAddress = /\.|\d+-\d+-\d+-\d+/.test(name) && !isLocalhost(name);
  if (snapshot.obfuscated !== "names" || !hasDomainOrAddress || obfuscatedNames(snapshot).all.has(name)) return name;
  const history = historyOf(csr, snapshot);
  return (history && nodeNamedIn(history)) ?? obfuscatedNames(snapshot).byHostName.get(hostNameOf(name));
}

function nodeNameIn(user: string | undefined): string | undefined {
  return user?.startsWith(NODE_USER_PREFIX) ? user.slice(NODE_USER_PREFIX.length) : undefined;
}

/** The Node that a Machine links to, and not another of the same name. */
export function nodeOf(machine: Machine, snapshot: Snapshot): Stored<Node> | undefined {
  const { name, uid } = machine.status?.nodeRef ?? {};
  const node = name === undefined ? undefined : joinIndex(snapshot).nodes.get(name);
  return uid && node?.metadata.uid && uid !== node.metadata.uid ? undefined : node;
}

/** The CSRs of a Machine's host, without those of an earlier host that had its name. */
export function csrsOf(machine: Machine, type: CsrType, snapshot: Snapshot): NodeCsr[] {
  const linked = machine.status?.nodeRef?.name;
  const names =
    linked === undefined ? addressesOf(machine, "InternalDNS").flatMap((name) => [name, normalName(name)]) : [linked];
  const restoredMs = isReplacement(machine, snapshot) ? parseTime(snapshot.drill?.restore?.at) : undefined;
  const fromMs = Math.max(createdMs(machine) - WINDOW.beforeMs, wholeSecond(restoredMs ?? 0));
  return [...new Set(names)]
    .flatMap((name) => joinIndex(snapshot).csrsByNode.get(name) ?? [])
    .filter((candidate) => candidate.type === type && createdMs(candidate.csr) >= fromMs);
}

export function stateOf({ status }: Csr): "pending" | "denied" | "failed" | "approved" | "issued" {
  const has = (type: string): boolean => status?.conditions?.some((condition) => condition.type === type) ?? false;
  if (has("Denied")) return "denied";
  if (has("Failed")) return "failed";
  if (status?.certificate) return "issued";
  return has("Approved") ? "approved" : "pending";
}

export const isTurnedDown = (csr: Csr): boolean => ["denied", "failed"].includes(stateOf(csr));
