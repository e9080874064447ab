// The causes that can lie behind any other, and so come first among findings.

import { CLOUD_CONTROLLER, ETCD_NAMESPACE, NODE_USER_PREFIX } from "../objects/names.js";
import { approveVetted, clientOf, kubectl, oc, type Advice } from "../support/advice.js";
import { commandLine } from "../support/shell.js";

const KUBEADM_PKI = "/etc/kubernetes/pki/etcd";

/** Only ever a question: what is safe to change depends on the answer. */
function askEtcd(question: string): Advice["remedy"] {
  const inPod = (client: typeof oc, namespace: string, label: string): string =>
    `${client("-n", namespace, "exec")} "$(${client("-n", namespace, "get", "pod", "-l", label, "-o", "name")} | head -n 1)"`;
  return (_, distribution = "openshift") => {
    if (distribution === "openshift")
      return `${inPod(oc, ETCD_NAMESPACE, "app=etcd")} -c etcdctl -- etcdctl ${question} -w table`;
    if (distribution === "kops") return `etcdctl ${question} -w table`;
    const keys = `--cacert ${KUBEADM_PKI}/ca.crt --cert ${KUBEADM_PKI}/server.crt --key ${KUBEADM_PKI}/server.key`;
    return `${inPod(kubectl, "kube-system", "component=etcd")} -- etcdctl ${keys} ${question} -w table`;
  };
}

export const CLUSTER_CAUSES: Record<string, Advice> = {
  "etcd-alarm": {
    inference:
      "etcd refuses writes while an alarm is raised. Take a backup first. For NOSPACE, compact, defragment one member " +
      "at a time, and then run `etcdctl alarm disarm`. For CORRUPT, replace that member before you disarm the alarm.",
    remedy: askEtcd("endpoint status --cluster"),
  },
  "etcd-diverged": {
    inference:
      "etcd's members are not one healthy cluster with the same data, so an answer depends on which API server gives it. " +
      "Back up each member, verify which of them have the data that you want, and only then replace the others.",
    remedy: askEtcd("endpoint status --cluster"),
  },
  "etcd-membership": {
    inference:
      "etcd does not have one started voting member for each master, so it survives fewer failures than it seems to. " +
      "Read the etcd log on that master first. Remove a member only after you verify that the rest keep quorum.",
    remedy: askEtcd("member list"),
  },
  "certificates-expired": {
    inference:
      "These kubelets have no valid client certificate, as after a long shutdown, and no approver grants a new one to a " +
      "Node that exists. Verify that each host is on and that the request is its own. Then approve by hand, and also " +
      "the serving CSRs that follow. A kubelet that does not ask needs a new kubeconfig, made on a master.",
    remedy(names, distribution = "openshift") {
      const renew = (node: string): string =>
        `${commandLine(["kubeadm", "kubeconfig", "user", "--org", "system:nodes", "--client-name", NODE_USER_PREFIX + node])} | ${commandLine(["install", "-m", "600", "/dev/stdin", `kubelet-${node}.conf`])}`;
      const unasked = distribution === "kubeadm" && names("node").map(renew).join(" && ");
      return approveVetted(names, distribution) || unasked || clientOf(distribution)("get", "csr");
    },
  },
  "wrong-hostname": {
    inference:
      "A host has lost its name, often to DHCP or reverse DNS, and asks under another. Do not approve these CSRs: " +
      "the host would join as a second Node. Check `hostnamectl` on the host, fix the name, and restart the kubelet.",
    remedy: (_, distribution) => clientOf(distribution)("get", "nodes", "-o", "wide"),
  },
  "node-uninitialized": {
    inference:
      "The cloud controller manager has not initialized these Nodes, so they run no workloads and get no addresses or " +
      "Machine. Read its log. Do not remove the taint by hand: the Node would never get its providerID.",
    remedy: (_, distribution = "openshift") =>
      distribution === "openshift"
        ? oc("-n", CLOUD_CONTROLLER.namespace, "get", "pods", "-o", "wide")
        : `${kubectl("get", "pods", "-A", "-o", "wide")} | grep cloud-controller`,
  },
};
