// Causes that lie with a host, and hold whatever the approver does.

import { isOpenShift } from "../../checks/distribution.js";
import { createdMs, evidenceOf, quoted, subjectOf } from "../../checks/facts.js";
import type { FindingPart } from "../../checks/findings.js";
import { citeSilence, isSilent, lastHeardMs, silentNodes } from "../../checks/heartbeat.js";
import { citeUninitialized, formerNodes, isUninitialized } from "../../checks/node-faults.js";
import { addressesOf, isPending, nameOf } from "../../objects/read.js";
import type { Node } from "../../objects/types.js";
import { parseCertificateRequest } from "../../snapshot/pkcs10.js";
import type { Snapshot, Stored } from "../../snapshot/snapshot.js";
import { isLocalhost, resembles } from "./host-names.js";
import { refusalsOfAbsentCsrs } from "./logged.js";
import { joinIndex, nodeOf, type NodeCsr } from "./node-csrs.js";
import type { Stall } from "./stalls.js";

const about = (cause: string, node: Stored<Node>, snapshot: Snapshot): FindingPart => ({
  cause,
  subjects: [subjectOf("nodes", node)],
  evidence: [citeSilence(node, snapshot)],
});

export function hostCauseOf(stall: Stall, snapshot: Snapshot): FindingPart | undefined {
  const newest = stall.csrs.at(-1);
  return (
    (newest && (expired(stall, newest, snapshot) ?? renamed(stall, newest, snapshot))) ?? uninitialized(stall, snapshot)
  );
}

/** A kubelet goes back to its bootstrap credentials only when it has no valid certificate. */
function expired({ machine, csrs }: Stall, request: NodeCsr, snapshot: Snapshot): FindingPart | undefined {
  const node = joinIndex(snapshot).nodes.get(request.node ?? "");
  if (request.type !== "client" || request.renews || !node || !isSilent(node, snapshot)) return undefined;
  // A new Machine that takes over the name is another host.
  if (machine && nodeOf(machine, snapshot) !== node && createdMs(machine) > createdMs(node)) return undefined;
  const askedSince = csrs.filter(({ csr }) => isPending(csr) && createdMs(csr) >= (lastHeardMs(node, snapshot) ?? 0));
  if (askedSince.length === 0) return undefined;
  return {
    ...about("certificates-expired", node, snapshot),
    vetted: askedSince.map(({ csr }) => subjectOf("csrs", csr)),
  };
}

function renamed({ machine }: Stall, { node: name, type, csr }: NodeCsr, snapshot: Snapshot): FindingPart | undefined {
  if (name === undefined) return undefined;
  const former = formerNodes(snapshot).get(name);
  if (former) return about("wrong-hostname", former, snapshot);
  const isRegistered = joinIndex(snapshot).nodes.has(name);
  if (isLocalhost(name) && (!isRegistered || isOpenShift(snapshot))) return nameless(snapshot);
  if (isRegistered || (machine && !machine.status?.nodeRef)) return undefined;

  const ips = type === "serving" ? (parseCertificateRequest(csr.spec?.request ?? "")?.ipAddresses ?? []) : [];
  const known = silentNodes(snapshot).find(
    (node) =>
      resembles(name, node) ||
      (machine && nodeOf(machine, snapshot) === node) ||
      addressesOf(node, "InternalIP").some((ip) => ips.includes(ip)),
  );
  return known && about("wrong-hostname", known, snapshot);
}

/** Which host calls itself localhost can only be guessed, from the Nodes that have gone silent. */
function nameless(snapshot: Snapshot): FindingPart {
  const silent = silentNodes(snapshot);
  return {
    cause: "wrong-hostname",
    subjects: silent.length === 1 ? silent.map((node) => subjectOf("nodes", node)) : [],
    evidence: silent.slice(0, 3).map((node) => citeSilence(node, snapshot)),
  };
}

/** Without a providerID or an address, a Node cannot be linked to its Machine, and so gets no serving certificate. */
function uninitialized({ machine, csrs: [first], needs }: Stall, snapshot: Snapshot): FindingPart | undefined {
  if (machine?.status?.nodeRef || (first && (needs === "client" || first.approver !== "machine-approver")))
    return undefined;
  const node = first
    ? joinIndex(snapshot).nodes.get(first.node ?? "")
    : snapshot.nodes?.find((one) => isUninitialized(one) && machine && resembles(nameOf(one), machine));
  if (!node || !isUninitialized(node)) return undefined;
  const unlinked = machine ? [evidenceOf(machine, `Machine ${nameOf(machine)} links to no Node`)] : [];
  return {
    cause: "node-uninitialized",
    subjects: [subjectOf("nodes", node)],
    evidence: [...citeUninitialized(node, snapshot), ...unlinked],
  };
}

/** The same causes for silent Nodes, from the log alone, where the CSRs were removed from the snapshot. */
export function loggedHostParts(snapshot: Snapshot): FindingPart[] {
  const silent = silentNodes(snapshot);
  return (silent.length > 0 ? refusalsOfAbsentCsrs(snapshot) : []).flatMap(({ node: name = "", refusal }) => {
    const known = silent.find((node) => resembles(name, node));
    const isOwnName = known !== undefined && nameOf(known) === name;
    let part: FindingPart | undefined;
    if (refusal.reason === "node-exists" && isOwnName) part = about("certificates-expired", known, snapshot);
    else if (refusal.reason === "no-machine-for-name" && !isOwnName) {
      part = known ? about("wrong-hostname", known, snapshot) : isLocalhost(name) ? nameless(snapshot) : undefined;
    }
    return part ? { ...part, evidence: [quoted(refusal.line), ...part.evidence] } : [];
  });
}
