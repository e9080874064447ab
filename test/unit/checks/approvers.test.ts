import { crashingPod, issued, itDiagnoses, type Case } from "./case.js";

const KUBEADM = "kubeadm-serving-no-approver";
const noCsrs = (one: Case) => one.json("csr.json", (list) => (list.items = []));

describe("diagnose, of pending CSRs", () => {
  describe("who approves", () =>
    itDiagnoses([
      [
        "a renewal on OpenShift",
        "healthy",
        (one) => one.ask("csr-a", "renewal", "worker-0"),
        "fail no-approver",
        "system-bootstrap-node-renewal",
      ],
      [
        "a renewal on kubeadm",
        KUBEADM,
        (one) => noCsrs(one).ask("csr-a", "renewal", "worker-0"),
        "fail no-approver",
        "node-autoapprove-certificate-rotation",
      ],
      ["a renewal of a minute ago", "healthy", (one) => one.ask("csr-a", "renewal", "worker-0", { age: 1 }), "pass"],
      [
        "a token on kops",
        "kubeadm-bootstrap-csr-pending",
        (one) => one.replace("node-role.kubernetes.io/worker", "kops.k8s.io/instancegroup"),
        "fail no-approver",
        "kops-controller",
      ],
      [
        "one token CSR of 16 hours ago",
        "kubeadm-bootstrap-csr-pending",
        (one) => one.json("csr.json", ({ items }) => items.splice(1)),
        "fail no-approver",
      ],
      [
        "a later token was approved",
        "kubeadm-bootstrap-csr-pending",
        (one) => one.ask("csr-a", "token", "b", { age: 5, status: issued("AutoApproved") }),
        "fail",
        "of the same kind was approved",
      ],
      [
        "the controller manager crashes",
        "kubeadm-bootstrap-csr-pending",
        (one) => one.add("pods.json", crashingPod("kube-system", "kube-controller-manager-a", "a")),
        "fail approver-down",
        "kubectl -n kube-system describe pod/kube-controller-manager-a",
      ],
      [
        "an add-on crashes",
        KUBEADM,
        (one) => one.add("pods.json", crashingPod("tools", "kubelet-csr-approver-a", "a")),
        "fail approver-down",
      ],
      [
        "another's address is not approved",
        KUBEADM,
        (one) => noCsrs(one).ask("csr-a", "serving", "worker-0", { names: [{ type: "ip", value: "10.0.0.10" }] }),
        "fail no-approver",
        "kubectl describe csr csr-a",
      ],
      [
        "a denial off OpenShift",
        KUBEADM,
        (one) => noCsrs(one).ask("csr-a", "serving", "worker-0", { status: { conditions: [{ type: "Denied" }] } }),
        "fail csr-denied",
        "kubectl delete csr csr-a",
      ],
    ]));

  describe("the approver's rules and words", () => {
    const DOT = "trailing-dot-fixed-approver-silent";
    const REFUSAL = "csr-t: failed to find machine for node ip-10-0-0-21.corp.example, cannot approve";
    const servingInCapitals = (version: string) => async (one: Case) =>
      await one
        .replace("4.16.20", version)
        .ask("csr-a", "serving", "worker-0", { age: 10, names: [{ type: "dns", value: "WORKER-0" }] });
    itDiagnoses([
      ["4.20 refuses a trailing dot", DOT, (one) => one.log(20, REFUSAL), "fail stale-cache"],
      [
        "4.16 refuses it",
        DOT,
        (one) => one.replace("4.20.3", "4.16.2").log(20, REFUSAL),
        "fail address-mismatch",
        '"remedy":"oc describe csr csr-t"',
      ],
      ["4.16 never names it", DOT, (one) => one.replace("4.20.3", "4.16.40"), "fail csr-unseen"],
      ["capitals in a serving CSR on 4.12", "healthy", servingInCapitals("4.12.0"), "fail csr-unseen"],
      ["the same on 4.10", "healthy", servingInCapitals("4.10.3"), "fail address-mismatch"],
      [
        "a flood of another signer on 4.8, with no log",
        "pending-limit-other-signers",
        (one) => one.replace("4.14.5", "4.8.2").drop(/\.log$/),
        "fail pending-limit",
      ],
      [
        "a list that fails",
        DOT,
        (one) => one.log(5, "csr-t: Failed to list machines in API group: forbidden"),
        "fail approver-error",
        "forbidden",
      ],
      [
        "a flow that is off",
        DOT,
        (one) => one.log(5, "csr-t: CSR rejected as the flow is disabled", "csr-t: CSR not authorized"),
        "fail approver-error",
        "flow is disabled",
      ],
      [
        "an approval that a webhook denies",
        DOT,
        (one) =>
          one.log(5, '"Reconciler error" err="could not reconcile CSR: Unable to approve CSR csr-t: webhook denied"'),
        "fail approver-error",
        "webhook denied",
      ],
      [
        "its last line before a crash",
        "healthy",
        (one) =>
          one
            .log(5, "leader election lost")
            .each("pods.json", undefined, ({ status }) => (status.containerStatuses[0].state = { waiting: {} })),
        "fail approver-down",
        "leader election lost",
      ],
      [
        "words that fit no cause",
        DOT,
        (one) => one.log(5, "csr-t: waiting for the moon"),
        "fail",
        "waiting for the moon",
      ],
    ]);
  });
});
