import { expect } from "chai";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { etcdctlCommand } from "../../lib/engine/etcd.js";
import { isReady } from "../../lib/objects/read.js";
import { packagePath } from "../../lib/support/package-root.js";
import {
  causesOf,
  drill,
  expectSameDiagnosis,
  newFolder,
  opsOf,
  quorumDrill,
  start,
  startDrill,
} from "../support/cli.js";
import { crashAndRecover } from "../support/crash.js";
import { useLab } from "../support/lab.js";
import { until } from "../support/loopback.js";

describe("etcd-member-loss", () => {
  for (const flavor of ["openshift-4.14", "openshift-4.20"]) {
    it(`passes on ${flavor}`, async () =>
      expectSameDiagnosis(await drill(0, `etcd-member-loss --lab-flavor ${flavor}`)));
  }

  describe("on a faulty kops", () => {
    const lab = useLab("--for etcd-member-loss --lab-bug stale-etcd-member");

    it("fails on the main cluster too, with the SSH user taken from the masters' system", async () => {
      const { run } = await drill(1, "etcd-member-loss --etcd-cluster main", { ...lab.env, KUBE_SSH_USER: "" });
      expect(causesOf(run)).to.deep.equal(["stale-etcd-member"]);
      await lab.expectWhole();
    });

    for (const op of ["stop-etcd-member", "empty-etcd-volume"]) {
      it(`is recovered after SIGKILL at ${op}`, () => crashAndRecover(lab, "etcd-member-loss", op, "planned"));
    }

    it("has nothing for the other suites", async () => {
      const { result } = await drill(2, "csr-race", lab.env);
      expect(result.error).to.include({ kind: "refused", unmet: true });
      expect((await drill(2, "quorum-restore", lab.env)).result.error.message).to.include(
        "procedure of OpenShift or kubeadm",
      );
    });
  });

  describe("on OpenShift", () => {
    const lab = useLab("--lab-flavor openshift-4.14");

    for (const op of ["empty-etcd-volume", "guard-off"]) {
      it(`is recovered after SIGKILL at ${op}`, () => crashAndRecover(lab, "etcd-member-loss", op, "done"));
    }
  });
});

describe("csr-race", () => {
  const lab = useLab("--for csr-race --lab-bug approval-loop");
  const WINDOWS = ["-n", "openshift-windows-machine-config-operator"];

  it("finds the loop with the harness as the rival, in either approver", async () => {
    for (const flags of ["--csr-rival harness", "--csr-approver machine-approver"]) {
      expect(causesOf((await drill(1, `csr-race ${flags}`, lab.env)).run), flags).to.deep.equal(["approval-loop"]);
    }
    await lab.expectWhole();
  });

  it("runs alone under plain mocha", async () => {
    const folder = newFolder();
    const mocha = [process.execPath, packagePath("node_modules/mocha/bin/mocha.js"), "suites/csr-race.ts"];
    const { code, all } = await start(mocha, { ...lab.env, QUORUM_DRILL_ARTIFACTS: folder }, packagePath()).ended;
    expect(code, all).to.equal(1);
    expect(JSON.parse(readFileSync(join(folder, "result.json"), "utf8")).runs.map(causesOf)).to.deep.equal([
      ["approval-loop"],
    ]);
  });

  it("is recovered after SIGKILL, with no SSH", () => crashAndRecover(lab, "csr-race", "renewal-csr", "done"));

  it("gives no verdict on an approver that never loses", async () => {
    const binding = "clusterrolebinding/system:openshift:controller:machine-approver";
    const rename = (name: string) =>
      lab.kubectl(
        "patch",
        binding,
        "--type=json",
        "-p",
        JSON.stringify([{ op: "replace", path: "/subjects/0/name", value: name }]),
      );
    await rename("nobody");
    const { result, journal } = await drill(3, "csr-race", lab.env).finally(() => rename("machine-approver-sa"));
    expect(result.error.message).to.include("never lost in 5 rounds");
    expect(opsOf(journal).filter((op) => op === "renewal-csr")).to.have.length(5);
    await lab.expectWhole();
  });

  it("refuses an approver whose pod is ready on a Node that is gone", async () => {
    const labels = { app: "stranded" };
    const pod = { nodeName: "gone", containers: [{ name: "approver", image: "none" }] };
    const spec = { selector: { matchLabels: labels }, template: { metadata: { labels }, spec: pod } };
    const metadata = { name: "stranded", namespace: "default" };
    await lab.apply({ apiVersion: "apps/v1", kind: "Deployment", metadata, spec });
    const podName = () => lab.kubectl("get", "pods", "-n", "default", "-l", "app=stranded", "-o", "name");
    await until("its pod", async () => (await podName()).trim() !== "");
    const ready = JSON.stringify({ status: { conditions: [{ type: "Ready", status: "True" }] } });
    await lab.kubectl("patch", "-n", "default", (await podName()).trim(), "--subresource=status", "-p", ready);

    const { result } = await drill(2, "csr-race --csr-approver default/stranded", lab.env);
    await lab.kubectl("delete", "-n", "default", "deployment/stranded");
    expect(result.error.message).to.include("is ready on gone, but its Node is gone or not Ready");
  });

  it("gives no verdict on an approver that never looks", async () => {
    await lab.kubectl("patch", "configmap", "windows-instances", ...WINDOWS, "--type=merge", "-p", '{"data":null}');
    expect((await drill(3, "csr-race --csr-rival harness", lab.env)).result.error.message).to.include(
      "neither a conflict",
    );
  });
});

describe("a part that is there but unwell", () => {
  const lab = useLab("--for csr-race,late-node");

  it("is refused, and is no reason to skip", async () => {
    const isMaster = ({ metadata }) => "node-role.kubernetes.io/master" in metadata.labels;
    for (const { spec } of (await lab.items("nodes")).filter((node) => !isMaster(node))) {
      await lab.ec2({ Action: "TerminateInstances", "InstanceId.1": spec.providerID.split("/").at(-1) });
    }
    await until("no worker to be ready", async () => {
      const [nodes, sets] = [await lab.items("nodes"), await lab.items("machinesets", "-A")];
      return nodes.filter(isReady).every(isMaster) && sets.every(({ status }) => !status.readyReplicas);
    });
    for (const [suite, problem] of [
      ["csr-race", "is not Ready"],
      ["late-node", "has no ready worker"],
    ]) {
      const { error } = (await drill(2, suite, lab.env)).result;
      expect(error.message).to.include(problem);
      expect(error.unmet).not.to.equal(true);
    }
  });
});

describe("run all", () => {
  const lab = useLab("--for all --lab-flavor openshift-4.14");

  it("passes every suite in turn on one cluster", async () => {
    const { result } = await drill(0, "all --kill ec2-stop --restore snapshot-bump", lab.env);
    expect(result.runs.map(({ verdict }) => verdict)).to.deep.equal(Array(5).fill("pass"));
    await lab.expectWhole();
  });
});

describe("late-node", () => {
  it("reads an NLB's backends, and adds its worker through Cluster API", async () => {
    const { journal, run } = await drill(0, "late-node --balancer nlb --lab-flavor openshift-4.20");
    expect(journal.entries.find(({ op }) => op === "worker-set").args.original.kind).to.equal("MachineDeployment");
    expect(run.warnings.join()).not.to.include("events");
  });

  it("judges by address and events off AWS, and says so", async () => {
    expect((await drill(0, "late-node --lab-platform gcp")).run.summary).to.include("events");
    const { run } = await drill(1, "late-node --lab-platform gcp --lab-bug stale-vm-cache");
    expect(causesOf(run)).to.deep.equal(["stale-vm-cache"]);
  });

  describe("on a faulty controller", () => {
    const lab = useLab("--for late-node --lab-bug stale-vm-cache");

    it("is void when the leader changes, although that lets the controller pass", async () => {
      const running = startDrill("late-node", lab.env);
      await running.when("the second Service exists", () =>
        JSON.stringify(running.journal() ?? "").includes("-second"),
      );
      await lab.kubectl("delete", "pods", "--all", "-n", "openshift-cloud-controller-manager");
      expect((await running.finishes(3)).result.error.message).to.include("voids the run");
      await lab.expectWhole();
    });

    it("lets go of both balancers and the worker on Ctrl-C, although the cloud is slow", async () => {
      const controller = ["-n", "openshift-cloud-controller-manager"];
      const scale = (count: number) =>
        lab.kubectl("scale", ...controller, "deployment", "--all", `--replicas=${count}`);
      const [{ spec }] = await lab.items("deployments", ...controller);
      const running = startDrill("late-node", lab.env);
      const own = async (kind: string) =>
        (await lab.items(kind, "-A")).filter(({ metadata }) => metadata.name.startsWith("quorum-drill"));
      await until(
        "both Services to have finalizers",
        async () => (await own("services")).filter(({ metadata }) => metadata.finalizers).length === 2,
      );
      await scale(0);
      await until("the controller to end", async () => (await lab.items("pods", ...controller)).length === 0);
      running.child.kill("SIGINT");
      await running.finishes(130);
      const [services, sets] = [await own("services"), await own("machinesets")];
      await scale(spec.replicas);
      const { code, all } = await quorumDrill(["recover", running.folder], lab.env);

      expect(services.map(({ metadata }) => "deletionTimestamp" in metadata)).to.deep.equal([true, true]);
      expect(sets.map(({ spec }) => spec.replicas)).to.deep.equal([0]);
      expect(code, all).to.equal(0);
      await lab.expectWhole();
    });

    it("leaves no balancer or Machine after SIGKILL", () => crashAndRecover(lab, "late-node", "worker-set", "done"));
  });
});

describe("isolated-master", () => {
  const lab = useLab("--for isolated-master");

  it("has its cut undone after SIGKILL", () => crashAndRecover(lab, "isolated-master", "cut-pod-routes", "done"));
  it("is recovered after SIGKILL as the master reboots", () =>
    crashAndRecover(lab, "isolated-master", "mark-unhealthy", "done"));

  it("gives no verdict when the cut does nothing", async () => {
    const [victim] = await lab.masters();
    const mend = await lab.sabotage(victim, "nsenter", '[[ $* == *"replace blackhole"* ]] || exec $real "$@"');
    const { result, journal } = await drill(3, `isolated-master --victim ${victim.name}`, lab.env).finally(mend);
    expect(result.error.message).to.include("still reaches");
    expect(opsOf(journal)).not.to.include("mark-unhealthy");
  });

  it("gives no verdict when the master reboots before it is marked", async () => {
    const [victim] = await lab.masters();
    const running = startDrill(`isolated-master --victim ${victim.name}`, lab.env);
    await running.when("the cut is proved", () => running.output.all.includes("cut the agent off"));
    await lab.tryOn(victim, "sudo systemctl reboot");
    expect((await running.finishes(3)).result.error.message).to.include("rebooted before it was marked");
    await lab.expectWhole();
  });
});

describe("a cluster with one master", () => {
  const lab = useLab("--for csr-race,late-node");

  it("runs the suites that need no more, and skips the others", async () => {
    const [kept, ...others] = await lab.masters();
    // Cordoned first, so that the controllers end up on the master that stays.
    for (const { name } of others) await lab.kubectl("cordon", name);
    await lab.kubectl(
      "scale",
      "-n",
      "openshift-cloud-controller-manager",
      "deployment/cloud-controller-manager",
      "--replicas=1",
    );
    await lab.kubectl("scale", "-n", "openshift-etcd", "deployment/etcd-quorum-guard", "--replicas=1");
    for (const { name, address } of others) {
      const machine = (await lab.items("machines", "-A")).find(({ status }) => status.nodeRef.name === name).metadata;
      const id = (await lab.on(kept, etcdctlCommand({}, "member", "list")))
        .split("\n")
        .find((line) => line.includes(address))
        .split(",")[0];
      await lab.tryOn({ address } as never, "rm /etc/kubernetes/manifests/kube-apiserver-pod.yaml");
      await lab.kubectl("label", "node", name, "node-role.kubernetes.io/master-");
      await until(
        "etcd to drop the member",
        async () => (await lab.tryOn(kept, etcdctlCommand({}, "member", "remove", id))).code === 0,
      );
      const target = ["-n", machine.namespace, `machine/${machine.name}`];
      await lab.kubectl("annotate", ...target, "machine.openshift.io/exclude-node-draining=");
      await lab.kubectl("delete", ...target);
      await lab.kubectl("delete", "pods", "-A", "--force", `--field-selector=spec.nodeName=${name}`);
    }
    const { result } = await drill(0, "all --settle 10s", lab.env);
    expect(result.runs.map(({ suite }) => suite)).to.deep.equal(["csr-race", "late-node"]);
    expect(result.skipped[0].reason).to.include("needs three masters, and the cluster has 1");
  });
});
