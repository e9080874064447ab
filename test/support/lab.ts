import { expect } from "chai";
import { randomBytes } from "node:crypto";
import { join } from "node:path";
import { etcdctlCommand } from "../../lib/engine/etcd.js";
import { profileNamed } from "../../lib/engine/profile.js";
import { ensurePrograms } from "../../lib/lab/programs.js";
import { commandLine, quote } from "../../lib/support/shell.js";
import { quorumDrill, start } from "./cli.js";

export interface LabMaster {
  name: string;
  address: string;
  instanceId: string;
}

const isMachine = ({ kind, apiVersion }) => kind === "Machine" && apiVersion.startsWith("machine.openshift.io");

/** A lab from `lab up`, reached only with the variables of `lab env` and with stock kubectl and ssh. */
export class Lab {
  readonly name = `test-${randomBytes(3).toString("hex")}`;
  env: Record<string, string> = {};
  #bin = "";
  #kinds: string[] = [];
  #distribution = "openshift";
  #hosts = { nodes: 0, machines: 0 };

  async up(flags: string[] = []) {
    this.#bin = join((await ensurePrograms(process.env.QUORUM_DRILL_PROGRAMS)).prefix, "bin");
    const { code, all } = await quorumDrill(["lab", "up", "--name", this.name, ...flags]);
    expect(code, all).to.equal(0);
    const exports = (await quorumDrill(["lab", "env", "--name", this.name])).stdout;
    const { stdout } = await start(["env", "-i", "bash", "-c", `${exports}\nenv -0 -u PWD -u SHLVL -u _`]).ended;
    this.env = Object.fromEntries(
      stdout
        .split("\0")
        .filter(Boolean)
        .map((pair) => pair.split(/=(.*)/s, 2)),
    );
    this.#kinds = (await this.kubectl("get", "crd", "-o", "jsonpath={.items[*].metadata.name}"))
      .split(" ")
      .filter(Boolean);
    if (this.#kinds.length === 0) this.#distribution = flags.includes("kubeadm") ? "kubeadm" : "kops";
    const objects = await this.#everything();
    this.#hosts = {
      nodes: objects.filter(({ kind }) => kind === "Node").length,
      machines: objects.filter(isMachine).length,
    };
  }

  async down() {
    await quorumDrill(["lab", "down", "--name", this.name]);
  }

  tool(words: string[]) {
    return start(words, { ...this.env, PATH: `${this.#bin}:${process.env.PATH}` });
  }

  async kubectl(...args: string[]) {
    const { code, stdout, all } = await this.tool(["kubectl", "--cache-dir=", ...args]).ended;
    expect(code, all).to.equal(0);
    return stdout;
  }

  async items(...args: string[]) {
    return JSON.parse(await this.kubectl("get", ...args, "-o", "json")).items;
  }

  async apply(object: object) {
    const { code, all } = await this.tool([
      "bash",
      "-c",
      `kubectl --cache-dir= create --validate=false -f - <<<${quote(JSON.stringify(object))}`,
    ]).ended;
    expect(code, all).to.equal(0);
  }

  async masters(): Promise<LabMaster[]> {
    const isMaster = ({ metadata }) =>
      Object.keys(metadata.labels).some((key) => /\/(master|control-plane)$/.test(key));
    return (await this.items("nodes")).filter(isMaster).map(({ metadata, spec, status }) => ({
      name: metadata.name,
      address: status.addresses[0].address,
      instanceId: spec.providerID?.split("/").at(-1),
    }));
  }

  /** The ssh command line for the bastion, or through it for a host. */
  sshTo(address?: string): string[] {
    const options = [
      "StrictHostKeyChecking=no",
      "UserKnownHostsFile=/dev/null",
      "LogLevel=error",
      "BatchMode=yes",
      "IdentitiesOnly=yes",
    ];
    const ssh = [
      "ssh",
      "-F",
      "/dev/null",
      "-i",
      this.env.KUBE_SSH_KEY_PATH!,
      ...options.flatMap((option) => ["-o", option]),
    ];
    const bastion = [...ssh, `ssh://${this.env.KUBE_SSH_USER}@${this.env.KUBE_SSH_BASTION}`];
    return address
      ? [
          ...ssh,
          "-o",
          `ProxyCommand=${commandLine([...bastion, "-W", "%h:%p"])}`,
          `${this.env.KUBE_SSH_USER}@${address}`,
        ]
      : bastion;
  }

  tryOn({ address }: LabMaster, command: string) {
    return this.tool([...this.sshTo(address), command]).ended;
  }

  async on(master: LabMaster, command: string) {
    const { code, stdout, all } = await this.tryOn(master, command);
    expect(code, all).to.equal(0);
    return stdout;
  }

  async etcdLeader(): Promise<LabMaster> {
    const masters = await this.masters();
    const status = etcdctlCommand(
      { etcd: { distribution: this.#distribution, cluster: "main" } },
      "endpoint",
      "status",
      "-w",
      "json",
    );
    const answers = await Promise.all(masters.map((master) => this.on(master, status)));
    const leaders = masters.filter((_, index) => /"member_id":(\d+),.*"leader":\1\b/.test(answers[index]));
    expect(leaders, answers.join()).to.have.length(1);
    return leaders[0];
  }

  /** Replaces a tool of a host with a script, in which `$real` is the original. Returns what puts it back. */
  async sabotage(master: LabMaster, tool: string, script: string) {
    const path = `/usr/local/bin/${tool}`;
    await this.on(
      master,
      `mv ${path} ${path}.real && echo ${quote(`#!/bin/bash\nreal=${path}.real\n${script}`)} >${path} && chmod +x ${path}`,
    );
    return () => this.on(master, `mv ${path}.real ${path}`);
  }

  /** A stop or a termination is a power cut, unless `SkipOsShutdown` says otherwise. */
  async ec2(parameters: Record<string, string>) {
    const response = await fetch(this.env.AWS_ENDPOINT_URL_EC2!, {
      method: "POST",
      body: new URLSearchParams({ SkipOsShutdown: "true", ...parameters }),
    });
    const text = await response.text();
    expect(response.status, text).to.equal(200);
    return text;
  }

  /** Changes with any write that a drill would make before its kill. */
  async fingerprint() {
    const objects = await this.items(
      `nodes,csr,deployments,configmaps${this.#kinds.length > 0 ? ",machines" : ""}`,
      "-A",
    );
    const leases = (await this.items("leases", "-A")).map(({ metadata }) => metadata.name);
    return [...objects.map(({ kind, metadata }) => `${kind}/${metadata.name}@${metadata.resourceVersion}`), ...leases];
  }

  #everything() {
    return this.items(
      ["nodes,csr,leases,configmaps,services,endpointslices,deployments,pods", ...this.#kinds].join(),
      "-A",
    );
  }

  /** As many healthy hosts as it began with, and nothing left of any drill. */
  async expectWhole() {
    const objects = await this.#everything();
    const of = (kind: string) => objects.filter((object) => object.kind === kind);
    const condition = (object, type: string) => object.status.conditions.find((one) => one.type === type)?.status;

    expect(of("Node").map((node) => [condition(node, "Ready"), node.spec.unschedulable])).to.deep.equal(
      Array(this.#hosts.nodes).fill(["True", undefined]),
    );
    expect(JSON.stringify(of("Node").map(({ spec }) => spec.taints))).not.to.include("remediation");
    expect(objects.filter(isMachine).map(({ status }) => status.phase)).to.deep.equal(
      Array(this.#hosts.machines).fill("Running"),
    );
    for (const operator of of("ClusterOperator")) {
      expect(condition(operator, "Degraded"), operator.metadata.name).to.equal("False");
    }
    for (const set of of("ControlPlaneMachineSet")) expect(set.spec.state).to.equal("Active");
    for (const { spec } of of("Etcd")) expect(spec.unsupportedConfigOverrides).to.equal(undefined);
    for (const { spec } of of("ClusterVersion")) expect(spec.overrides).to.equal(undefined);
    expect(of("SelfNodeRemediation")).to.deep.equal([]);
    // Events about a worker or a probe that is gone are Kubernetes' own to expire.
    const marks = [...objects, ...(await this.items("events"))].flatMap(({ metadata, involvedObject }) =>
      ["Node", "Pod", "ReplicaSet", "Deployment"].includes(involvedObject?.kind) ||
      /-(gap|later)$/.test(involvedObject?.name)
        ? []
        : [metadata.name, ...Object.keys(metadata.annotations ?? {})],
    );
    expect(marks.filter((mark) => /quorum-drill|exclude-node-draining|paused/.test(mark))).to.deep.equal([]);

    const masters = await this.masters();
    // The kernel lists a blackhole route with * for its device. So it does a simulated pod's route to the DNS address.
    const leftovers = [
      `find /home /etc /var/lib /var/tmp /mnt /run -maxdepth 2 -name 'quorum-drill*'`,
      `cat /proc/[0-9]*/net/route | grep '^[*]' | grep -v 0A001EAC`,
      `sudo ip rule | grep blackhole`,
      `grep -l '^State:.T' /proc/[0-9]*/status`,
    ].join("; ");
    const left = await Promise.all(masters.map((master) => this.on(master, `{ ${leftovers}; } 2>/dev/null; true`)));
    expect(left.join(""), "files, routes and stopped processes").to.equal("");
    const distribution = this.#distribution;
    for (const cluster of profileNamed(distribution).etcdClusters) {
      const command = etcdctlCommand(
        { etcd: { distribution, cluster } },
        "endpoint",
        "health",
        "--cluster",
        "-w",
        "json",
      );
      expect(JSON.parse(await this.on(masters[0]!, command)).map(({ health }) => health)).to.deep.equal([
        true,
        true,
        true,
      ]);
    }
    const alive = (await this.ec2({ Action: "DescribeInstances" })).match(/<name>(?!terminated)/g);
    expect(alive, "instances that are not terminated").to.have.length(this.#hosts.nodes);
    for (const Version of ["2012-06-01", "2015-12-01"]) {
      expect(await this.ec2({ Action: "DescribeLoadBalancers", Version })).not.to.include("<DNSName>");
    }
  }
}

/** A lab for the `describe` block that calls this. */
export function useLab(flags = "") {
  const lab = new Lab();
  before(() => lab.up(flags.split(" ").filter(Boolean)));
  after(() => lab.down());
  return lab;
}
