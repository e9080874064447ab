import { expect } from "chai";
import { sleep } from "../../lib/support/wait.js";
import { useLab } from "../support/lab.js";
import { until } from "../support/loopback.js";

// The drill passes on these flavors only because it takes each step. Here they are taken by hand, one at a time.
describe("the 4.14 lab holds a recovery to the documented procedure", () => {
  const lab = useLab("--lab-flavor openshift-4.14");
  const MACHINES = ["-n", "openshift-machine-api", "machines"];
  const MACHINE_SET = ["-n", "openshift-machine-api", "controlplanemachinesets/cluster"];
  const degraded = async (operator: string) => {
    const { stdout } = await lab.tool([
      "kubectl",
      "--cache-dir=",
      "--request-timeout=2s",
      "get",
      "co",
      operator,
      "-o",
      'jsonpath={.status.conditions[?(@.type=="Degraded")].message}',
    ]).ended;
    return stdout;
  };
  const stallsOn = (operator: string, reason: string) =>
    until(reason, async () => (await degraded(operator)).includes(reason));
  const patch = (resource: string, spec: object) =>
    lab.kubectl("patch", resource, "cluster", "--type=merge", "-p", JSON.stringify({ spec }));
  const machineNames = async () => (await lab.items(...MACHINES)).map(({ metadata }) => metadata.name);

  it("stalls at each step that is left out", async () => {
    const [survivor, ...victims] = await lab.masters();
    const [{ spec: approver }] = await lab.items("pods", "-n", "openshift-cluster-machine-approver");
    await lab.on(survivor, "sudo cluster-backup.sh /home/core/backup");
    for (const { instanceId } of victims) await lab.ec2({ Action: "StopInstances", "InstanceId.1": instanceId });
    expect((await lab.tryOn(survivor, "cluster-restore.sh /home/core/backup")).stdout).to.equal(
      "This script must be run as root\n",
    );
    await lab.on(survivor, "sudo cluster-restore.sh /home/core/backup");

    await lab.on(survivor, "sudo systemctl restart kubelet.service");
    await stallsOn("network", "OVN database");
    await lab.on(survivor, "sudo rm /var/lib/ovn-ic/etc/*.db; sudo systemctl restart ovs-vswitchd ovsdb-server");
    await stallsOn("network", "has not been restarted");
    await lab.kubectl("cordon", ...victims.map(({ name }) => name));
    await lab.kubectl("delete", "pods", "-n", "openshift-ovn-kubernetes", "--all", "--force");
    if (approver.nodeName !== survivor.name) {
      await lab.kubectl("delete", "pods", "-n", "openshift-cluster-machine-approver", "--all", "--force");
    }
    await until("the network", async () => (await degraded("network")) === "");

    // The disruption budget lets one dead master be drained at most, until a replacement has a guard pod.
    // Deleting the ControlPlaneMachineSet leaves an inactive one, which makes no replacement.
    await lab.kubectl("delete", ...MACHINE_SET, "--wait=false");
    await lab.kubectl("delete", ...MACHINES, "master-1", "master-2", "--wait=false");
    await sleep(3000);
    const stuck = (await machineNames()).filter((name) => /^master-[12]$/.test(name));
    expect(stuck).not.to.have.length(0);
    await lab.kubectl("annotate", ...MACHINES, ...stuck, "machine.openshift.io/exclude-node-draining=true");
    await lab.kubectl("patch", ...MACHINE_SET, "--type=merge", "-p", '{"spec":{"state":"Active"}}');

    await until(
      "three Nodes",
      async () => (await lab.masters()).filter(({ name }) => !victims.some((one) => one.name === name)).length === 3,
    );
    await sleep(3000);
    expect(await degraded("etcd")).to.include("1 healthy members, which is not fault tolerant");
    await patch("etcds", { unsupportedConfigOverrides: { useUnsupportedUnsafeNonHANonProductionUnstableEtcd: true } });
    await stallsOn("etcd", "not redeployed");
    await stallsOn("kube-scheduler", "not redeployed");
    await patch("kubeschedulers", { forceRedeploymentReason: "by hand" });
    await until("the scheduler", async () => (await degraded("kube-scheduler")) === "");
  });
});
