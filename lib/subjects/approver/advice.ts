// Why a host may not be admitted, in the order of findings.

import { APPROVER, MACHINE_NAMESPACE } from "../../objects/names.js";
import { approveVetted, clientOf, oc, onPods, type Advice, type Names } from "../../support/advice.js";

const restartApprover = (): string => oc("-n", APPROVER.namespace, "delete", "pod", "-l", APPROVER.selector);
const onMachines = (verb: string, names: Names): string =>
  oc("-n", MACHINE_NAMESPACE, verb, "machines.machine.openshift.io", ...names("machine"));
const describeCsrs: Advice["remedy"] = (names, distribution) =>
  clientOf(distribution)("describe", "csr", ...names("csr"));
const approveOrDescribe: Advice["remedy"] = (names, distribution) =>
  approveVetted(names, distribution) || describeCsrs(names, distribution);
const machineControllerLog = (): string =>
  oc("-n", MACHINE_NAMESPACE, "logs", "deployment/machine-api-controllers", "-c", "machine-controller");

export const NO_INSTANCE: Advice = {
  inference:
    "The provider has not created an instance. The Machine's conditions or the machine controller's log say why, " +
    "such as a quota, a wrong image or subnet, or no free host. It tries again by itself once that is fixed.",
  remedy: machineControllerLog,
};

export const OTHER_APPROVER_DOWN: Advice = {
  inference: "The controller that approves this kind of CSR is not running.",
  remedy: (names) => onPods("describe", names("pod")).join("; "),
};

const NO_APPROVER: Advice = {
  inference:
    "Kubernetes approves no kubelet serving certificates by itself, and this cluster shows no add-on that does. " +
    "Verify that each request has only its Node's own addresses, and approve it by hand. " +
    "The kubelets ask again at each rotation, so install an approver or turn off serverTLSBootstrap.",
  remedy: approveOrDescribe,
};

/** The ClusterRoleBindings that let kube-controller-manager approve a kubelet's client certificate. */
const BINDINGS: Record<string, Partial<Record<"bootstrap" | "renewal", string>>> = {
  kubeadm: {
    bootstrap: "kubeadm:node-autoapprove-bootstrap",
    renewal: "kubeadm:node-autoapprove-certificate-rotation",
  },
  openshift: { renewal: "system-bootstrap-node-renewal" },
};

export function noApproverAdvice(kind: "serving" | "bootstrap" | "renewal", distribution: string): Advice {
  if (kind === "serving") return NO_APPROVER;
  const binding = BINDINGS[distribution]?.[kind];
  const verify = "Approve by hand only after you verify that the host is yours.";
  if (binding) {
    return {
      inference: `kube-controller-manager approves these CSRs if the ClusterRoleBinding ${binding} covers the requester, and it has not. Check that binding, and that the controller manager runs. ${verify}`,
      remedy: () => clientOf(distribution)("describe", "clusterrolebinding", binding),
    };
  }
  const usualWay =
    distribution === "kops"
      ? "On kops, kops-controller issues a kubelet's certificate without a CSR"
      : "On OpenShift, hosts join as the node-bootstrapper";
  return { inference: `${usualWay}, and nothing approves this kind. ${verify}`, remedy: describeCsrs };
}

export const APPROVER_CAUSES: Record<string, Advice> = {
  "stale-cache": {
    inference: "The approver decides from a cache that no longer matches the cluster. A restart makes it relist.",
    remedy: restartApprover,
  },
  "csr-unseen": {
    inference: "The approver is running, but its watch never delivered these CSRs. A restart makes it relist.",
    remedy: restartApprover,
  },
  "revision-rewound": {
    inference:
      "A restore moved etcd's revision backwards. The approver kept running and resumed its watch from the old, " +
      "higher revision, so it missed every change at or below that revision.",
    remedy: restartApprover,
  },
  "address-mismatch": {
    inference:
      "The host asks for a name or address that its Machine does not have, so the approver is right to refuse. " +
      "Compare the request with the Machine, and correct the host name or DNS. Approve nothing that you cannot verify.",
    remedy: (names) => (names("csr").length > 0 ? describeCsrs(names) : onMachines("describe", names)),
  },
  "addresses-missing": {
    inference: "The machine controller has not recorded the Machine's addresses, so no CSR can be matched to it.",
    remedy: machineControllerLog,
  },
  "no-machine": {
    inference:
      "No Machine vouches for this node, so the approver leaves it to you. Approve by hand only after you verify that the host is yours, and that this is the name it should have.",
    remedy: describeCsrs,
  },
  "csr-outside-window": {
    inference:
      "The approver admits a host only from 10 seconds before its Machine's creation until 2 hours after it. " +
      "The name is that of the Machine. Verify that its host has just booted, and then approve by hand.",
    remedy: approveOrDescribe,
  },
  "pending-limit": {
    inference:
      "So many recent CSRs are pending that the approver ignores them all. " +
      "Find out first what sends them, or they will come back. Then delete them; hosts that still need a certificate ask again.",
    remedy: () => `oc get csr --no-headers | awk '$NF == "Pending" { print $1 }' | xargs oc delete csr`,
  },
  "approver-down": {
    inference: "No approver is running, so no node's CSR can be approved.",
    remedy: () => oc("-n", APPROVER.namespace, "describe", "deployment,pod"),
  },
  "no-approver": NO_APPROVER,
  "approver-error": {
    inference: "The approver sees these CSRs, and cannot approve them for the reason in its log.",
    remedy: () =>
      oc("-n", APPROVER.namespace, "logs", `deployment/${APPROVER.deployment}`, "-c", APPROVER.container, "--tail=100"),
  },
  "csr-denied": {
    inference:
      "A person, a controller or the signer turned the request down. " +
      "Once that is settled, delete it and the kubelet asks again.",
    remedy: (names, distribution) => clientOf(distribution)("delete", "csr", ...names("csr")),
  },
  "no-csr": {
    inference: "The host has not asked for its certificate: it did not boot, or it cannot reach the API.",
    remedy: (names) => onMachines("describe", names),
  },
  "machine-failed": {
    inference:
      "A Failed Machine never recovers, and deleting it destroys its host. If its Node is Ready, verify first that the " +
      "instance is really gone. Replace a master only by the documented procedure, while etcd has quorum without it. " +
      "Otherwise save its spec if no set owns it, then delete and replace it.",
    remedy: (names) =>
      onMachines(names("vetted-machine").length === names("machine").length ? "delete" : "describe", names),
  },
  "machine-stuck-deleting": {
    inference:
      "The deletion waits for a hook, a drain or the provider. Fix what holds it, such as a PodDisruptionBudget or a " +
      "master without a replacement. Do not remove the finalizer or etcd's hook: that leaks the instance or risks quorum.",
    remedy: (names) => onMachines("describe", names),
  },
};
