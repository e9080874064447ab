import { createdMs, evidenceOf, hasAll, SECOND_MS } from "../../checks/facts.js";
import type { Cause, Citation } from "../../checks/types.js";
import { addressesOf, nameOf } from "../../objects/read.js";
import type { Machine } from "../../objects/types.js";
import { isObfuscated } from "../../snapshot/absences.js";
import { parseCertificateRequest } from "../../snapshot/pkcs10.js";
import type { CsrHistory, Snapshot, Stored } from "../../snapshot/snapshot.js";
import { parseTime } from "../../snapshot/times.js";
import { accepts } from "./host-names.js";
import { joinIndex, type NodeCsr } from "./node-csrs.js";
import { isInWindow } from "./stalls.js";
import { historyOf } from "./state.js";

/** Why an approver that saw the snapshot's objects would refuse. Not every reason has a cause of its own. */
export interface Objection {
  cause?: Cause;
  evidence: Citation[];
  /** The approver may well have none: its version or the snapshot does not say. */
  isDoubtful?: boolean;
}

/** By the rules of this cluster's version. Undefined means that it would approve. */
export function objectionTo(
  request: NodeCsr,
  machine: Stored<Machine> | undefined,
  snapshot: Snapshot,
): Objection | undefined {
  if (request.node === undefined) return { evidence: [] };
  if (!machine) return { cause: hasAll(snapshot, "machines") ? "no-machine" : undefined, evidence: [] };
  const about = (cause: Cause | undefined, text: string, isDoubtful = false): Objection => ({
    cause,
    isDoubtful,
    evidence: [evidenceOf(machine, `Machine ${nameOf(machine)} ${text}`)],
  });
  if (!machine.status?.addresses?.length) return about("addresses-missing", "has no addresses");

  const linked = machine.status.nodeRef?.name;
  if (request.type === "serving") {
    if (linked !== request.node) return about("no-machine", `does not link to node ${request.node}`);
    const asked = parseCertificateRequest(request.csr.spec?.request ?? "");
    if (!asked) return { evidence: [] };
    const names = addressesOf(machine, "InternalDNS", "ExternalDNS", "Hostname");
    const ips = addressesOf(machine, "InternalIP", "ExternalIP");
    // What was obfuscated on the Machine cannot be compared with the request.
    const [hidesNames, hidesIps] = [names.some(isObfuscated), ips.some(isObfuscated)];
    const extra = [
      ...asked.dnsNames.filter((name) => !hidesNames && accepts(name, names, "serving", snapshot) !== "yes"),
      ...asked.ipAddresses.filter((ip) => !hidesIps && !ips.includes(ip)),
    ];
    const has = `has the addresses ${[...names, ...ips].join(", ")}`;
    if (extra.length > 0) {
      const isDoubtful = extra.every((name) => accepts(name, names, "serving", snapshot) === "maybe");
      return about("address-mismatch", `${has}, and not ${extra.join(", ")}`, isDoubtful);
    }
    if (!hidesNames && !hidesIps) return undefined;
    const isLogged = historyOf(request.csr, snapshot)?.refusal?.reason === "names-differ";
    return about(isLogged ? "address-mismatch" : undefined, `${has}, which are obfuscated`, !isLogged);
  }

  const node = joinIndex(snapshot).nodes.get(request.node);
  if (node) return { evidence: [evidenceOf(node, `Node ${request.node} exists already`)] };
  const names = addressesOf(machine, "InternalDNS");
  const accepted = accepts(request.node, names, "client", snapshot);
  if (accepted !== "yes") {
    return about(
      "address-mismatch",
      `has InternalDNS ${names.join(", ") || "(none)"}, and not ${request.node}`,
      accepted === "maybe",
    );
  }
  if (linked !== undefined) return about(undefined, `links to node ${linked} already`);
  if (isInWindow(createdMs(request.csr), machine)) return undefined;
  return about("csr-outside-window", `was created at ${machine.metadata.creationTimestamp}`);
}

/**
 * For a CSR with no objection: the resource that the approver must have had wrong to refuse it so. Healthy clusters
 * log the same words while objects are on their way, so the refusal must be later than the last change to them.
 */
export function contradictedResource(
  { reason, line }: NonNullable<CsrHistory["refusal"]>,
  request: NodeCsr,
  machine: Machine,
  snapshot: Snapshot,
): "nodes" | "machines" | undefined {
  const stoodAfter = (ms: number): boolean => line.atMs !== undefined && line.atMs >= ms;
  if (reason === "other" || reason === "too-many-pending") return undefined;

  // These three are never retried, so they are judged by the Machine's creation and not by its last update.
  if (reason === "has-node-ref" || reason === "outside-window") {
    return stoodAfter(createdMs(machine)) ? "machines" : undefined;
  }
  if (reason === "node-exists") {
    const deletions = snapshot.traffic?.nodeDeletions.filter(({ node }) => node === request.node) ?? [];
    const [deletedMs = 0] = deletions.map(({ atMs }) => atMs).sort((a, b) => b - a);
    return hasAll(snapshot, "nodes") && stoodAfter(Math.max(createdMs(machine), deletedMs)) ? "nodes" : undefined;
  }
  const node = request.type === "serving" ? joinIndex(snapshot).nodes.get(request.node ?? "") : undefined;
  const changedMs = Math.max(createdMs(node ?? machine), parseTime(machine.status?.lastUpdated) ?? 0);
  return stoodAfter(changedMs + SECOND_MS) ? "machines" : undefined;
}
