import { randomBytes, randomUUID } from "node:crypto";
import { MACHINE_NAMESPACE } from "../../objects/names.js";
import { messageOf } from "../../support/errors.js";
import { sleep } from "../../support/wait.js";
import { RealHost } from "../real/host.js";
import { log } from "../shared/control-loop.js";
import { serveJson } from "../shared/json-http.js";
import { CLOUD_PORT, type LabSpec } from "../shared/spec.js";
import { Host } from "./host.js";

/** From the request for an instance to its first process. */
const BOOT_MS = 1000;
/** How long a system takes to shut itself down. It answers until the end. */
const SHUTDOWN_MS = 4000;
const PROJECT = "lab";

export interface InstanceRequest {
  machineName: string;
  role: string;
  zone: string;
}

export interface Balancer {
  name: string;
  type: "classic" | "nlb";
  /** Its DNS name, or on gcp its IP address. */
  address: string;
  /** `namespace/name` */
  service: string;
  /** Instance IDs. */
  backends: string[];
}

export class Instance {
  readonly id = `i-${randomBytes(9).toString("hex").slice(1)}`;
  readonly role: string;
  readonly zone: string;
  readonly machineName: string;
  /** Undefined on the platform `none`. */
  readonly providerID: string | undefined;
  readonly dnsNames: string[];
  readonly host: Host;
  /** The UID of the Machine that asked for it, so that a repeated request finds it. */
  owner: string | undefined;
  /** EC2 attributes, such as `disableApiStop`, that are switched on. */
  readonly protections = new Set<string>();
  pending = true;
  terminated = false;
  private shutdown: { state: "stopping" | "shutting-down"; timer: NodeJS.Timeout } | undefined;

  constructor(spec: LabSpec, { machineName, role, zone }: InstanceRequest, address: string, onPowerOff: () => void) {
    const { platform } = spec.options;
    const nodeName = platform === "aws" ? `ip-${address.replaceAll(".", "-")}.ec2.internal` : machineName;
    const gcpNames = [`${machineName}.c.${PROJECT}.internal`, `${machineName}.${zone}.c.${PROJECT}.internal`];
    this.machineName = machineName;
    this.role = role;
    this.zone = zone;
    this.providerID = {
      aws: `aws:///${zone}/${this.id}`,
      gcp: `gce://${PROJECT}/${zone}/${machineName}`,
      baremetal: `baremetalhost:///${MACHINE_NAMESPACE}/${machineName}/${randomUUID()}`,
      none: undefined,
    }[platform];
    this.dnsNames = platform === "gcp" ? [nodeName, ...gcpNames] : [nodeName];
    this.host = new (spec.nodePrograms ? RealHost : Host)(spec, nodeName, address, onPowerOff);
  }

  get state(): "pending" | "running" | "stopping" | "stopped" | "shutting-down" | "terminated" {
    if (this.terminated) return "terminated";
    if (this.shutdown) return this.shutdown.state;
    if (this.pending) return "pending";
    return this.host.running || this.host.rebooting ? "running" : "stopped";
  }

  /** Cuts the power. An instance that was on its way to termination is terminated. */
  async stop(): Promise<void> {
    this.terminated ||= this.shutdown?.state === "shutting-down";
    clearTimeout(this.shutdown?.timer);
    await this.host.powerOff();
    this.shutdown = undefined;
  }

  async terminate(): Promise<void> {
    this.terminated = true;
    await this.stop();
  }

  /** Stops or terminates it once its system has shut down, and returns at once. */
  async shutDown(state: "stopping" | "shutting-down"): Promise<void> {
    if (!this.host.running) return state === "stopping" ? this.stop() : this.terminate();
    if (this.shutdown?.state === "shutting-down") return;
    this.shutdown = { state, timer: this.shutdown?.timer ?? setTimeout(() => void this.stop(), SHUTDOWN_MS) };
  }
}

/** The lab's instances and load balancers. No address is ever used twice. */
export class Cloud {
  readonly instances: Instance[] = [];
  readonly balancers = new Map<string, Balancer>();

  constructor(
    private readonly spec: LabSpec,
    private readonly ignite: (instance: Instance) => Promise<void>,
    private readonly onPowerOff: () => void,
  ) {}

  get runningMasters(): Host[] {
    const isUp = ({ state }: Instance): boolean => ["running", "stopping", "shutting-down"].includes(state);
    return this.instances.filter((instance) => instance.role === "master" && isUp(instance)).map(({ host }) => host);
  }

  byProviderId(providerID: string | undefined): Instance | undefined {
    if (providerID === undefined) return undefined;
    return this.instances.find((instance) => instance.providerID === providerID && !instance.terminated);
  }

  /** An instance with its disk written, not yet powered on. */
  async create(request: InstanceRequest): Promise<Instance> {
    const count = this.instances.length;
    const address = `10.0.${130 + Math.floor(count / 200)}.${10 + (count % 200)}`;
    const instance = new Instance(this.spec, request, address, this.onPowerOff);
    this.instances.push(instance);
    await this.ignite(instance);
    return instance;
  }

  async boot(instance: Instance): Promise<void> {
    if (!instance.terminated) await instance.host.powerOn();
    instance.pending = false;
  }

  bootSoon(instance: Instance): void {
    sleep(BOOT_MS)
      .then(() => this.boot(instance))
      .catch((error: unknown) => log(`${instance.machineName} did not boot: ${messageOf(error)}`));
  }
}

/** The cloud as the reference cloud controller reaches it, from inside the lab. Balancers are records, and carry no traffic. */
export function serveCloud(cloud: Cloud, { options }: LabSpec): void {
  let made = 0;
  const put = (wanted: Omit<Balancer, "address">): object => {
    const fresh = (): string =>
      options.platform === "aws"
        ? `internal-${wanted.name}-${++made}.elb.lab.invalid`
        : `10.0.250.${(++made % 250) + 1}`;
    const address = cloud.balancers.get(wanted.name)?.address ?? fresh();
    cloud.balancers.set(wanted.name, { ...wanted, address });
    return options.platform === "aws" ? { hostname: address } : { ip: address };
  };
  serveJson(CLOUD_PORT, {
    vms: () =>
      cloud.instances.filter(({ terminated }) => !terminated).map(({ id, host }) => ({ id, nodeName: host.name })),
    "put-balancer": put,
    "delete-balancer": ({ name }: { name: string }) => cloud.balancers.delete(name),
  });
}
