// The node CSRs that are not the machine approver's to decide.

import { distributionOf } from "../../checks/distribution.js";
import { createdMs, evidenceOf, subjectOf } from "../../checks/facts.js";
import type { FindingPart } from "../../checks/findings.js";
import { isEveryNodeDown } from "../../checks/heartbeat.js";
import { crashOf, operatorWords, podsNamed } from "../../checks/own-words.js";
import { addressesOf, conditionOf, nameOf } from "../../objects/read.js";
import { SYSTEM_PODS } from "../../snapshot/kinds.js";
import { parseCertificateRequest } from "../../snapshot/pkcs10.js";
import type { Snapshot } from "../../snapshot/snapshot.js";
import { noApproverAdvice, OTHER_APPROVER_DOWN } from "./advice.js";
import { joinIndex, type NodeCsr } from "./node-csrs.js";

const BY_HAND = /^(Kubectl|QuorumDrill)Approve$/;

export function explainOthers(request: NodeCsr, pending: NodeCsr[], snapshot: Snapshot): Partial<FindingPart> {
  const { csr, approver, renews } = request;
  const pods = podsNamed(approver === "add-on" ? SYSTEM_PODS.servingApprover : SYSTEM_PODS.controllerManager, snapshot);
  const crashes = pods.map((pod) => crashOf(pod));
  if (isEveryNodeDown(snapshot)) return {};
  if (pods.length > 0 && crashes.every((crash) => crash.length > 0)) {
    const subjects = pods.map((pod) => subjectOf("pods", pod));
    return { cause: "approver-down", subjects, evidence: crashes.flat(), advice: OTHER_APPROVER_DOWN };
  }
  const [addOn] = approver === "add-on" ? pods : [];
  if (addOn)
    return {
      evidence: [evidenceOf(addOn, `pod ${nameOf(addOn)} approves such CSRs, and its log may say why not this one`)],
    };

  const approved = joinIndex(snapshot).csrs.find((other) => {
    const approval = conditionOf(other.csr, "Approved");
    const isOfSameKind = other.approver === approver && other.renews === renews;
    const isTelling = approver === "add-on" || createdMs(other.csr) >= createdMs(csr);
    return isOfSameKind && isTelling && approval && !BY_HAND.test(approval.reason ?? "");
  });
  if (approved) {
    const reason = conditionOf(approved.csr, "Approved")?.reason ?? "no reason";
    return {
      evidence: [evidenceOf(approved.csr, `CSR ${nameOf(approved.csr)} of the same kind was approved (${reason})`)],
    };
  }
  return {
    cause: "no-approver",
    evidence: operatorWords("kube-controller-manager", snapshot),
    advice: noApproverAdvice(
      approver === "add-on" ? "serving" : renews ? "renewal" : "bootstrap",
      distributionOf(snapshot),
    ),
    vetted: pending.filter((one) => isNodesOwn(one, snapshot)).map((one) => subjectOf("csrs", one.csr)),
  };
}

/** A Node that exists has asked with its own credentials, for nothing but its own names and addresses. */
function isNodesOwn({ csr, node: name = "" }: NodeCsr, snapshot: Snapshot): boolean {
  const node = joinIndex(snapshot).nodes.get(name);
  const asked = parseCertificateRequest(csr.spec?.request ?? "");
  if (!node || !asked || asked.commonName !== csr.spec?.username || String(asked.organizations) !== "system:nodes")
    return false;
  const own = [name, ...(node.status?.addresses ?? []).flatMap(({ type }) => addressesOf(node, type))];
  return [...asked.dnsNames, ...asked.ipAddresses, ...asked.emails].every((one) => own.includes(one));
}
