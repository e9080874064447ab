// Why a host may not be admitted, in the order of findings.

import { APPROVER, MACHINE_NAMESPACE } from "../../objects/names.js";
import { oc, type Advice, type Names } from "../../support/advice.js";
const restartApprover = (): string => oc("-n", APPROVER.namespace, "delete", "pod", "-l", APPROVER.selector);
const onMachines = (verb: string, names: Names): string =>
  oc("-n", MACHINE_NAMESPACE, verb, "machines.machine.openshift.io", ...names("machine"));
const approve = (names: Names): string => oc("adm", "certificate", "approve", ...names("csr"));
const machineControllerLog = (): string =>
  oc("-n", MACHINE_NAMESPACE, "logs", "deployment/machine-api-controllers", "-c", "machine-controller");

export const APPROVER_CAUSES: Record<string, Advice> = {
  "stale-cache": {
    inference: "The approver decides from a cache that no longer matches the cluster. A restart makes it list afresh.",
    remedy: restartApprover,
  },
  "csr-unseen": {
    inference: "The approver is running, but its watch never delivered these CSRs. A restart makes it list afresh.",
    remedy: restartApprover,
  },
  "revision-rewound": {
    inference:
      "A restore moved etcd's revision backwards. The approver outlived it and resumed its watch from the old, " +
      "higher revision, so it was told of nothing that was written at or below that number.",
    remedy: restartApprover,
  },
  "address-mismatch": {
    inference:
      "The host asks for a name or address that its Machine does not have, so the approver is right to refuse. " +
      "Correct the host name or DNS, or approve by hand once you know that the request is this host's.",
    remedy: approve,
  },
  "addresses-missing": {
    inference: "The machine controller has not recorded the Machine's addresses, so no CSR can be matched to it.",
    remedy: machineControllerLog,
  },
  "no-machine": {
    inference: "No Machine vouches for this node. Approve by hand only once you know that the host is yours.",
    remedy: approve,
  },
  "csr-outside-window": {
    inference:
      "The approver admits a host only from 10 seconds before its Machine's creation until 2 hours after it. " +
      "Approve by hand once you know that the request is this host's.",
    remedy: approve,
  },
  "pending-limit": {
    inference:
      "So many recent CSRs are pending that the approver ignores them all. " +
      "Delete them; hosts that still need a certificate ask again.",
    remedy: () => `oc get csr --no-headers | awk '$NF == "Pending" { print $1 }' | xargs oc delete csr`,
  },
  "approver-down": {
    inference: "No approver is running, so no node's CSR can be approved.",
    remedy: () => oc("-n", APPROVER.namespace, "describe", "deployment,pod"),
  },
  "csr-denied": {
    inference:
      "The approver never denies, so a person, another controller or the signer turned the request down. " +
      "Once that is settled, delete it and the kubelet asks again.",
    remedy: (names) => oc("delete", "csr", ...names("csr")),
  },
  "no-csr": {
    inference: "The host has not asked for its certificate: it did not boot, or it cannot reach the API.",
    remedy: (names) => onMachines("describe", names),
  },
  "machine-failed": {
    inference: "A Failed Machine never recovers. Save its spec if no set owns it, then delete and replace it.",
    remedy: (names) => onMachines("delete", names),
  },
};
