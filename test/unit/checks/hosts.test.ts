import { ago, crashingPod, itDiagnoses, type Case } from "./case.js";

const KUBEADM = "kubeadm-serving-no-approver";
const noCsrs = (one: Case) => one.json("csr.json", (list) => (list.items = []));
const silence = (one: Case) => one.ready("worker-0", "Unknown", 600);
const lease = (minutes: number) => ({
  kind: "Lease",
  metadata: { name: "worker-0", namespace: "kube-node-lease" },
  spec: { renewTime: ago(minutes) },
});
const onMachine = (name: string, change: (machine) => unknown) => (one: Case) =>
  one.each("machines.json", name, change);

function registerAgain(one: Case, ids: [old: string, now: string]): void {
  silence(noCsrs(one)).json("nodes.json", ({ items }) => {
    const [old, renamed] = [items[3], structuredClone(items[3])];
    renamed.metadata = { name: "worker-0.corp.example", creationTimestamp: ago(590) };
    renamed.status.conditions = items[0].status.conditions;
    [old.status.nodeInfo, renamed.status.nodeInfo] = ids.map((systemUUID) => ({ systemUUID }));
    items.push(renamed);
  });
}

describe("diagnose, of hosts", () => {
  describe("heartbeats", () =>
    itDiagnoses([
      ["six minutes old", "healthy", (one) => one.ready("worker-0", "True", 6), "pass"],
      [
        "a day old",
        "healthy",
        (one) => one.ready("worker-0", "True", 1440),
        "fail",
        "still reads Ready, but its last heartbeat is 24h older",
      ],
      [
        "old, with a fresh Lease",
        "healthy",
        (one) => one.ready("worker-0", "True", 1440).add("leases.json", lease(0)),
        "pass",
      ],
      [
        "all older than the timestamp",
        "healthy",
        (one) => one.set("timestamp", ago(-120)),
        "fail",
        "not judged, since every Node is down",
      ],
      [
        "all from the start of a long collection",
        "healthy",
        (one) => one.set("timestamp", `${ago(0)}\n${ago(-120)}\n`),
        "pass",
      ],
    ]));

  describe("expired certificates", () =>
    itDiagnoses([
      [
        "no controller marked the Nodes",
        "expired-certs-whole-cluster",
        (one) => one.replace('"Unknown"', '"True"'),
        "fail certificates-expired",
      ],
      [
        "without Machines",
        "hostname-localhost",
        (one) => noCsrs(one).ask("csr-a", "client", "master-1"),
        "fail certificates-expired",
        "approve csr-a",
      ],
      [
        "on kubeadm",
        KUBEADM,
        (one) => silence(noCsrs(one)).ask("csr-a", "token", "worker-0", { age: 0 }),
        "fail certificates-expired",
        "kubectl certificate approve csr-a",
      ],
      [
        "from the log alone",
        "expired-certs-one-worker",
        (one) => one.drop(/^csr/),
        "fail certificates-expired",
        '"remedy":"oc get csr"',
      ],
      [
        "a request from before the silence",
        "expired-certs-one-worker",
        (one) => one.ready("worker-0", "Unknown", 5),
        "fail approver-error",
      ],
      [
        "a stranger among them is not approved",
        "expired-certs-one-worker",
        (one) => one.ask("csr-x", "client", "stranger"),
        "fail certificates-expired no-machine",
        'approve csr-w40 csr-w25 csr-w10"',
      ],
    ]));

  describe("host names", () =>
    itDiagnoses([
      [
        "another domain",
        "hostname-localhost",
        (one) => noCsrs(one).ask("csr-a", "client", "master-1.corp.example"),
        "fail wrong-hostname",
      ],
      [
        "a name made of the address",
        "healthy",
        (one) => silence(one).ask("csr-a", "client", "dhcp-10-0-0-20.corp.example"),
        "fail wrong-hostname",
        "node/worker-0",
      ],
      [
        "a serving CSR with a silent Node's address",
        "healthy",
        (one) => silence(one).ask("csr-a", "serving", "other", { names: [{ type: "ip", value: "10.0.0.20" }] }),
        "fail wrong-hostname",
      ],
      ["from the log alone", "hostname-localhost", (one) => one.drop(/^csr/), "fail wrong-hostname"],
      [
        "a second Node of one host",
        KUBEADM,
        (one) => registerAgain(one, ["a", "a"]),
        "fail wrong-hostname",
        "kubectl get nodes",
      ],
      ["another host that got its address", KUBEADM, (one) => registerAgain(one, ["a", "b"]), "fail"],
    ]));

  describe("the cloud controller's taint", () => {
    const taint = (one: Case) =>
      one.each(
        "nodes.json",
        "worker-0",
        (node) => (node.spec.taints = [{ key: "node.cloudprovider.kubernetes.io/uninitialized" }]),
      );
    itDiagnoses([
      [
        "without Machines",
        "plain-kubernetes-dump",
        (one) => taint(one).add("pods.json", crashingPod("kube-system", "aws-cloud-controller-manager-x", "a")),
        "fail node-uninitialized",
        "aws-cloud-controller-manager-x is down",
      ],
      [
        "on a new Node",
        "plain-kubernetes-dump",
        (one) => taint(one).each("nodes.json", "worker-0", ({ metadata }) => (metadata.creationTimestamp = ago(2))),
        "pass",
      ],
      [
        "before any serving CSR",
        "node-uninitialized-unlinked",
        (one) => one.json("csr.json", ({ items }) => items.pop()),
        "fail node-uninitialized",
      ],
    ]);
  });

  describe("Machines", () => {
    const DELETING = "machine-deleting-drain-blocked";
    const failed = (machine) => (machine.status.phase = "Failed");
    itDiagnoses([
      [
        "held by a hook",
        DELETING,
        onMachine(
          "demo-worker-0",
          ({ spec }) => (spec.lifecycleHooks = { preDrain: [{ name: "Backup", owner: "team" }] }),
        ),
        "fail machine-stuck-deleting",
        "the preDrain hook Backup of team",
      ],
      [
        "held by a stranger's finalizer",
        DELETING,
        onMachine("demo-worker-0", (machine) =>
          Object.assign(machine, { status: {} }).metadata.finalizers.push("a.example/b"),
        ),
        "fail machine-stuck-deleting",
        "a.example/b",
      ],
      [
        "bare metal after two hours",
        "baremetal-slow-boot",
        onMachine("demo-worker-1", ({ metadata }) => (metadata.creationTimestamp = ago(120))),
        "fail no-csr",
      ],
      [
        "bare metal whose CSR waits",
        "baremetal-slow-boot",
        (one) => one.ask("csr-a", "client", "worker-1", { age: 10 }),
        "fail csr-unseen",
      ],
      [
        "a new one that the provider refuses",
        "machine-provisioning-quota",
        onMachine("demo-worker-1", ({ metadata }) => (metadata.creationTimestamp = ago(2))),
        "pass",
        "volume quota exceeded",
      ],
      [
        "a Failed worker that is Ready",
        "healthy",
        onMachine("demo-worker-0", failed),
        "fail machine-failed",
        "describe machines",
      ],
      [
        "a Failed worker that is silent",
        "healthy",
        (one) => silence(onMachine("demo-worker-0", failed)(one)),
        "fail machine-failed",
        "delete machines",
      ],
      [
        "a Failed master that is silent",
        "failed-master-machine-node-ready",
        (one) => one.ready("master-1", "Unknown", 60),
        "fail machine-failed",
        "describe machines",
      ],
    ]);
  });

  describe("obfuscated snapshots", () => {
    const addresses = (one: Case) => one.replace(/10\.0\.0\.(\d+)/g, "x-ipv4-00000000$1-x");
    const names = (one: Case) =>
      addresses(one).replace("10-0-0-21", "x-ipv4-0000000021-x").replace("corp.example.", "domain0000000001");
    const serving = (one: Case) =>
      one.ask("csr-a", "serving", "worker-0", { age: 10, names: [{ type: "ip", value: "10.0.0.20" }] });
    itDiagnoses([
      ["healthy", "healthy", addresses, "pass", "addresses in CSRs"],
      ["a CSR with the real address", "healthy", async (one) => addresses(await serving(one)), "fail csr-unseen"],
      [
        "the log refuses that address",
        "healthy",
        async (one) =>
          addresses((await serving(one)).log(9, "csr-a: IP address '10.0.0.99' not in machine addresses: 10.0.0.20")),
        "fail address-mismatch",
      ],
      ["a CSR with the real name", "trailing-dot-fixed-approver-silent", names, "fail"],
      [
        "the log gives its obfuscated name",
        "trailing-dot-fixed-approver-silent",
        (one) => names(one.log(9, "csr-t: failed to find machine for node ip-10-0-0-21.corp.example., cannot approve")),
        "fail stale-cache",
      ],
      [
        "only the cleaner's mark",
        "cleaned-csrs-omitted",
        (one) =>
          one
            .drop(/\.log$/)
            .replace(/x-ipv4-0+(\d+)-x/g, "10.0.0.$1")
            .set("watermark.txt", "1.0"),
        "fail",
      ],
      [
        "no sign of a cleaner",
        "cleaned-csrs-omitted",
        (one) => one.drop(/\.log$/).replace(/x-ipv4-0+(\d+)-x/g, "10.0.0.$1"),
        "fail no-csr",
      ],
      ["no CSRs and no log", "cleaned-csrs-omitted", (one) => one.drop(/\.log$/), "fail"],
      [
        "no CSRs, and nothing obfuscated",
        "cleaned-csrs-omitted",
        (one) => one.replace(/x-ipv4-0+(\d+)-x/g, "10.0.0.$1"),
        "fail address-mismatch",
      ],
    ]);
  });

  describe("a kind that is empty although something names one of it", () => {
    const emptied = (file: string) => (one: Case) => one.set(file, { kind: "List", items: [] });
    itDiagnoses([
      ["Machines", "healthy", emptied("machines.json"), "unknown", "Node master-0 names its Machine"],
      ["Nodes", "healthy", emptied("nodes.json"), "unknown", "names its Node"],
      ["pods", "healthy", emptied("pods.json"), "pass", "approver-running: "],
    ]);
  });
});
