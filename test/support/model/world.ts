// A cluster as plain data, for tests that need thousands of crashes and so cannot have a lab for each.
import { MACHINE_NAMESPACE, OPERAND_NAMES } from "../../../lib/objects/names.js";
import { at, paths } from "../../../lib/objects/paths.js";

export interface ModelHost {
  name: string;
  address: string;
  machineId: string;
  power: boolean;
  /** The kubelet and the containers. */
  services: boolean;
  /** Which etcd cluster its data belongs to. */
  data?: "old" | "restored";
  hasManifest: boolean;
  /** The drill's folders and routes. */
  litter: string[];
  /** By folder, the exit code of each detached command. */
  jobs: Record<string, number>;
}

export interface ModelMember {
  id: string;
  name: string;
  address: string;
  isLearner?: boolean;
  /** Its data is lost, so it can never vote again. */
  isStale?: boolean;
}

export const STUCK = "example.com/never";
const MASTER_LABELS = { "node-role.kubernetes.io/master": "" };
const READY = [{ type: "Ready", status: "True" }];

export class World {
  objects = {};
  backup = {};
  revision = 100;
  hosts: ModelHost[] = [];
  /** As the witness's etcd has them. */
  members: ModelMember[] = [];
  witnessName = "";
  distribution = "openshift";
  /** By name, the Service of each balancer in the cloud. */
  balancers: Record<string, string> = {};
  restoreExit = 0;
  /** The witness's etcd was ended by its liveness probe, and stays down until a restore. */
  etcdIsGone = false;
  /** What no recovery may ever do. */
  harm: string[] = [];

  /** The healthy cluster that a journal's run began with. */
  constructor({ facts, survivor, victims, hosts, entries }) {
    const argsOf = (op: string) => entries.find((entry) => entry.op === op)?.args;
    const masters = survivor ? [survivor, ...victims] : [...(hosts ?? [])];
    const named = argsOf("stop-etcd-member")?.membersBefore;
    masters.push(...(named ?? []).filter(({ address }) => !masters.some((master) => master.address === address)));
    while (masters.length < 3) masters.push({ name: `other-${masters.length}`, address: `10.9.0.${masters.length}` });
    this.witnessName = masters[0].name;
    this.distribution = facts.distribution;
    this.put(at(paths.namespaces, "kube-system"), { metadata: { uid: facts.uid } });
    for (const master of masters) {
      this.addHost(master, "old");
      if (master.machineName) this.addMachine(master.replacement, master.machineName, master.machineUid, master);
    }
    this.members = structuredClone(
      named ?? masters.map(({ name, address }, index) => ({ id: `a${index}`, name, address })),
    );
    for (const operand of facts.distribution === "openshift" ? OPERAND_NAMES : []) {
      const conditions = [{ type: "NodeInstallerProgressing", status: "False", reason: "AllNodesAtLatestRevision" }];
      const nodeStatuses = Array(3).fill({ currentRevision: 2 });
      this.put(paths.operator(operand), { spec: {}, status: { conditions, nodeStatuses, latestAvailableRevision: 1 } });
    }
    const { pod } = argsOf("cut-pod-routes") ?? {};
    if (pod) this.put(at(paths.pods(pod.namespace), pod.name), { metadata: { uid: pod.uid } });
    const { original } = argsOf("worker-set") ?? {};
    if (original) this.put(at(paths.machineSets, original.metadata.name), { ...original, spec: { replicas: 0 } });
  }

  clone(): World {
    return Object.setPrototypeOf(structuredClone(this), World.prototype);
  }

  get witness(): ModelHost {
    return this.host(this.witnessName);
  }

  host(name: string): ModelHost {
    return this.hosts.find((host) => host.name === name)!;
  }

  put(path: string, object) {
    const metadata = { name: path.split("/").at(-1), uid: `uid-${this.revision}`, ...object.metadata };
    // In long strides, so that closing a gap takes few writes.
    this.revision += 50;
    return (this.objects[path] = { ...object, metadata: { ...metadata, resourceVersion: String(this.revision) } });
  }

  under(collection: string) {
    return Object.entries(this.objects)
      .filter(([path]) => path.slice(0, path.lastIndexOf("/")) === collection)
      .map(([, object]) => object);
  }

  runsEtcd(host: ModelHost): boolean {
    const isEnded = host === this.witness && this.etcdIsGone;
    return host.power && host.services && host.hasManifest && host.data !== undefined && !isEnded;
  }

  get healthyMembers(): ModelMember[] {
    const votes = ({ address, isLearner, isStale }: ModelMember) =>
      !isLearner &&
      !isStale &&
      this.hosts.some((host) => host.address === address && this.runsEtcd(host) && host.data === this.witness.data);
    return this.members.filter(votes);
  }

  get hasQuorum(): boolean {
    const voters = this.members.filter(({ isLearner }) => !isLearner);
    return this.runsEtcd(this.witness) && this.healthyMembers.length * 2 > voters.length;
  }

  /** Whether the cluster as it was before any restore takes writes. */
  get oldClusterLives(): boolean {
    return this.hosts.filter((host) => this.runsEtcd(host) && host.data === "old").length > 1;
  }

  get isSplit(): boolean {
    return this.witness.data === "restored" && this.oldClusterLives;
  }

  /** As a person would, who does not know of the drill. */
  startAgain(...names: string[]) {
    for (const name of names) Object.assign(this.host(name), { power: true, services: true });
    this.reconcile();
  }

  restore() {
    if (this.oldClusterLives) this.harm.push("restored while the old cluster had quorum");
    this.objects = structuredClone(this.backup);
    this.etcdIsGone = false;
    this.witness.data = "restored";
    this.members = [{ id: "b0", name: this.witness.name, address: this.witness.address }];
  }

  addMember({ name, address }, isLearner = false) {
    this.members.push({ id: (++this.revision).toString(16), name, address, isLearner });
  }

  /** One pass of the cluster's own controllers. */
  reconcile() {
    if (!this.hasQuorum) return;
    for (const set of this.under(paths.machineSets)) {
      const path = at(paths.machines, `${set.metadata.name}-0`);
      if (!set.spec.replicas) delete this.objects[path];
      else if (!this.objects[path]) this.put(path, { metadata: { labels: set.spec.template.metadata.labels } });
    }
    for (const machine of this.under(paths.machines).filter(({ spec, status }) => spec && !status)) {
      const host = { name: `host-of-${machine.metadata.name}`, address: `10.8.0.${this.hosts.length}` };
      this.addHost(host);
      this.addMachine(machine, machine.metadata.name, machine.metadata.uid, host);
    }
    for (const host of this.hosts.filter(({ power, services }) => power && services)) {
      const node = this.objects[at(paths.nodes, host.name)];
      if (!node) continue;
      node.status.conditions = READY;
      this.put(at(paths.leases("kube-node-lease"), host.name), { spec: { renewTime: String(this.revision) } });
      this.admitToEtcd(host);
    }
    for (const [name, service] of Object.entries(this.balancers)) {
      if (!this.objects[service]) delete this.balancers[name];
    }
  }

  /** What deleting an object sets off. */
  remove(path: string) {
    const nodeName = this.objects[path].status?.nodeRef?.name;
    delete this.objects[path];
    if (!nodeName) return;
    const hadQuorum = this.hasQuorum;
    this.host(nodeName).power = false;
    delete this.objects[at(paths.nodes, nodeName)];
    if (hadQuorum && !this.hasQuorum) this.harm.push(`lost quorum by deleting the Machine of ${nodeName}`);
  }

  /** What keeps it from being a whole cluster with nothing of the drill in it. */
  get problems(): string[] {
    const marks = /quorum-drill|exclude-node-draining|unschedulable|"unsupportedConfigOverrides"/;
    const marked = Object.entries(this.objects).filter(([, { spec, metadata }]) =>
      marks.test(JSON.stringify([metadata, { ...spec, forceRedeploymentReason: undefined }])),
    );
    const nodes = this.under(paths.nodes).map(({ metadata }) => this.host(metadata.name));
    return [
      ...marked.map(([path]) => path),
      ...nodes.flatMap(({ name, litter }) => litter.map((one) => `${one} on ${name}`)),
      ...Object.keys(this.balancers),
      ...(nodes.filter(({ power, services }) => power && services).length === 3 ? [] : ["not three masters"]),
      ...(this.healthyMembers.length === 3 && this.members.length === 3 ? [] : ["not three etcd members"]),
    ];
  }

  private admitToEtcd(host: ModelHost) {
    const member = this.members.find(({ address }) => address === host.address);
    const join = () => Object.assign(host, { data: this.witness.data, hasManifest: true });
    if (this.distribution === "openshift") {
      // The operator adds any master that has no member, and one with another cluster's data never catches up.
      if (member || this.members.length > this.healthyMembers.length) return;
      this.addMember(host, host.data !== undefined);
      if (!host.data) join();
    } else if (!host.data && host.hasManifest && member && (this.distribution === "kops" || !member.isStale)) {
      if (member.isStale) Object.assign(member, { isStale: false, id: (++this.revision).toString(16) });
      join();
    }
  }

  private addHost({ name, address, machineId = name, nodeUid = name }, data?: "old") {
    const state = { power: true, services: true, data, hasManifest: data !== undefined, litter: [], jobs: {} };
    this.hosts.push({ name, address, machineId, ...state });
    this.put(at(paths.nodes, name), {
      metadata: { uid: nodeUid, labels: MASTER_LABELS },
      status: { conditions: READY, addresses: [{ type: "InternalIP", address }], nodeInfo: { machineID: machineId } },
    });
  }

  private addMachine({ metadata }, name: string, uid: string, host: { name: string; address: string }) {
    const addresses = [{ type: "InternalIP", address: host.address }];
    this.put(at(paths.machines, name), {
      metadata: { name, uid, namespace: MACHINE_NAMESPACE, labels: metadata.labels },
      spec: {},
      status: { phase: "Running", nodeRef: { name: host.name }, addresses },
    });
  }
}
