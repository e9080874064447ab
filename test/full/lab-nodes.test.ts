import { expect } from "chai";
import { sleep } from "../../lib/support/wait.js";
import { installNodePrograms } from "../support/install.js";
import { useLab, type LabMaster } from "../support/lab.js";
import { until } from "../support/loopback.js";

const CONTROL_PLANE = ["kube-apiserver", "kube-controller-manager", "kube-scheduler"];

// The same cases on both kinds of node hold the simulated ones to what real ones do.
for (const nodes of ["simulated", "real"]) {
  describe(`${nodes} nodes of an OpenShift lab without Machines`, () => {
    if (nodes === "real") before(installNodePrograms);
    const lab = useLab(`--lab-nodes ${nodes} --lab-flavor openshift-4.14 --lab-platform none --lab-workers 1`);
    let survivor: LabMaster, worker: LabMaster;
    let victims: LabMaster[] = [];
    let pause = "";

    const lines = async (host: LabMaster, command: string) => (await lab.on(host, command)).split("\n").filter(Boolean);
    const tryKubectl = async (...args: string[]) =>
      (await lab.tool(["kubectl", "--cache-dir=", "--request-timeout=2s", ...args]).ended).stdout;
    const field = (kind: string, name: string, path: string) =>
      tryKubectl("get", kind, name, "-o", `jsonpath={${path}}`);
    const degraded = (operator: string) => field("co", operator, '.status.conditions[?(@.type=="Degraded")].message');
    const patch = (resource: string, spec: object) =>
      lab.kubectl("patch", resource, "cluster", "--type=merge", "-p", JSON.stringify({ spec }));
    const has = async (host: LabMaster, operand: string) =>
      (await lab.tryOn(host, `test -e /etc/kubernetes/manifests/${operand}-pod.yaml`)).code === 0;

    async function createPod(name: string, host: LabMaster) {
      const spec = {
        nodeName: host.name,
        automountServiceAccountToken: false,
        terminationGracePeriodSeconds: 1,
        securityContext: { runAsUser: 65535, runAsNonRoot: true, seccompProfile: { type: "RuntimeDefault" } },
        tolerations: [{ operator: "Exists" }],
        containers: [{ name, image: pause, imagePullPolicy: "Never" }],
      };
      await lab.apply({ apiVersion: "v1", kind: "Pod", metadata: { name }, spec });
    }
    const containersOf = (name: string, host: LabMaster) => lines(host, `sudo crictl ps -q --name '^${name}$'`);
    const runs = (name: string, host: LabMaster) =>
      until(`${name} on ${host.name}`, async () => (await containersOf(name, host)).length === 1);

    before(async () => {
      [survivor, ...victims] = await lab.masters();
      const [{ metadata, status }] = await lab.items("nodes", "-l", "node-role.kubernetes.io/worker");
      worker = { name: metadata.name, address: status.addresses[0].address, instanceId: "" };
      const images = (await lines(worker, "sudo crictl images")).map((row) => row.split(/\s+/));
      pause = images
        .find(([repository]) => repository!.endsWith("/pause"))!
        .slice(0, 2)
        .join(":");
    });

    it("have names of their own, and no Machine or provider ID", async () => {
      const all = await lab.items("nodes");
      expect(all.map(({ metadata }) => metadata.name)).to.deep.equal(["master-0", "master-1", "master-2", "worker-0"]);
      expect(all.filter(({ spec }) => spec.providerID)).to.deep.equal([]);
      expect(await lab.items("machines.machine.openshift.io,controlplanemachinesets", "-A")).to.deep.equal([]);
    });

    it("keep their containers without a kubelet, and restart them only with one", async () => {
      await createPod("kept", worker);
      await until("the pod", async () => (await field("pod", "kept", ".status.phase")) === "Running");
      const uid = await field("pod", "kept", ".metadata.uid");
      const [id] = await lines(worker, `sudo crictl ps -q --label io.kubernetes.pod.uid=${uid}`);
      expect(await field("pod", "kept", ".status.containerStatuses[0].containerID")).to.match(RegExp(`://${id}$`));

      await lab.on(worker, "sudo systemctl restart kubelet && sudo systemctl is-active kubelet.service");
      await createPod("later", worker);
      await runs("later", worker);
      await lab.on(worker, "sudo systemctl stop kubelet");
      expect(await lab.tryOn(worker, "sudo systemctl is-active kubelet")).to.include({ code: 3, stdout: "inactive\n" });
      expect(await containersOf("kept", worker)).to.deep.equal([id]);

      await lab.on(worker, `sudo crictl stop -t 0 ${id}`);
      await sleep(2000);
      expect(await containersOf("kept", worker)).to.deep.equal([]);
      await lab.on(worker, "sudo systemctl start kubelet");
      await runs("kept", worker);
    });

    it("each answer for a new Service", async () => {
      const metadata = { name: "probe", labels: { "kubernetes.io/service-name": "probe" } };
      await lab.apply({ apiVersion: "v1", kind: "Service", metadata, spec: { ports: [{ port: 80 }] } });
      const dial = `timeout 1 bash -c '</dev/tcp/${await field("service", "probe", ".spec.clusterIP")}/80'`;
      const answers = async (host: LabMaster) => (await lab.tryOn(host, dial)).code === 0;
      expect(await answers(worker), "without an endpoint").to.equal(false);
      await lab.apply({
        apiVersion: "discovery.k8s.io/v1",
        kind: "EndpointSlice",
        metadata,
        addressType: "IPv4",
        ports: [{ name: "", port: 6443 }],
        endpoints: [{ addresses: [survivor.address] }],
      });
      for (const host of [survivor, ...victims, worker]) await until(host.name, () => answers(host));
      await lab.kubectl("delete", "service", "probe");
      await until("the Service to go", async () => !(await answers(worker)));
    });

    it("go stale after a restore, while Ready, until their kubelet is restarted", async () => {
      await lab.on(survivor, "sudo cluster-backup.sh /home/core/backup");
      const filler = (index: number) => ({
        apiVersion: "v1",
        kind: "ConfigMap",
        metadata: { name: `filler-${index}` },
      });
      await lab.apply({
        apiVersion: "v1",
        kind: "List",
        items: Array.from({ length: 600 }, (_, index) => filler(index)),
      });
      await createPod("rewound", worker);
      await runs("rewound", worker);
      await sleep(2000);

      const stop = "sudo systemctl stop kubelet && sudo crictl stop -t 0 $(sudo crictl ps -q)";
      await Promise.all(victims.map((victim) => lab.on(victim, stop)));
      await sleep(1500);
      await lab.on(survivor, "sudo cluster-restore.sh /home/core/backup && sudo systemctl restart kubelet");
      await until("the API", async () => (await field("pod", "kept", ".metadata.name")) === "kept");
      const leaseOf = () => tryKubectl("get", "lease", worker.name, "-n", "kube-node-lease", "-o", "jsonpath={.spec}");
      const restored = await leaseOf();
      await until("a heartbeat", async () => (await leaseOf()) !== restored);

      await Promise.all([createPod("unseen", worker), createPod("seen", survivor)]);
      await runs("seen", survivor);
      await sleep(3000);
      expect(await field("node", worker.name, '.status.conditions[?(@.type=="Ready")].status')).to.equal("True");
      expect(await containersOf("unseen", worker)).to.deep.equal([]);
      expect(await containersOf("rewound", worker)).to.have.length(1);

      await lab.on(worker, "sudo systemctl restart kubelet");
      await runs("unseen", worker);
      await until("the pod that is no more", async () => (await containersOf("rewound", worker)).length === 0);
    });

    it("need the OVN repair on a worker too", async () => {
      const repair = "sudo rm /var/lib/ovn-ic/etc/*.db; sudo systemctl restart ovs-vswitchd ovsdb-server";
      await lab.on(survivor, repair);
      await lab.kubectl("cordon", ...victims.map(({ name }) => name), worker.name);
      await lab.kubectl("delete", "pods", "-n", "openshift-ovn-kubernetes", "--all", "--force");
      await until("the worker", async () => (await degraded("network")).includes(`OVN database on ${worker.name}`));
      await lab.on(worker, repair);
      await until("the network", async () => (await degraded("network")) === "");
      await lab.kubectl("uncordon", ...victims.map(({ name }) => name), worker.name);
    });

    it("rejoin the control plane only by each documented step", async () => {
      const [first, second] = victims as [LabMaster, LabMaster];
      const moveAway = (path: string) => `mkdir -p /home/core/old && sudo mv ${path} /home/core/old/`;
      for (const victim of victims) await lab.on(victim, moveAway("/etc/kubernetes/manifests/*-pod.yaml"));
      await lab.on(first, moveAway("/var/lib/etcd/member"));
      for (const victim of victims) await lab.on(victim, "sudo systemctl start kubelet");
      await patch("etcds", {
        unsupportedConfigOverrides: { useUnsupportedUnsafeNonHANonProductionUnstableEtcd: true },
      });
      await sleep(4000);
      expect(await has(first, "etcd"), "before the redeployment").to.equal(false);

      await patch("etcds", { forceRedeploymentReason: "by hand" });
      await runs("etcd", first);
      await sleep(4000);
      expect(await has(second, "etcd"), "with its old data").to.equal(false);
      await lab.on(second, moveAway("/var/lib/etcd/member"));
      await runs("etcd", second);

      const rolledOut = (resource: string) =>
        until(resource, async () => (await field(resource, "cluster", ".status.conditions[0].status")) === "False");
      await rolledOut("etcds");
      for (const operand of CONTROL_PLANE) {
        const resource = `${operand.replaceAll("-", "")}s`;
        expect(await has(first, operand), operand).to.equal(false);
        await patch(resource, { forceRedeploymentReason: "by hand" });
        await rolledOut(resource);
        for (const victim of victims) await runs(operand, victim);
      }
    });
  });
}
