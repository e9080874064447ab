import { CLOUD_CONTROLLER } from "../../objects/names.js";
import { at, paths } from "../../objects/paths.js";
import { hasLabel, isDeleting, isReady, nameOf } from "../../objects/read.js";
import type { Node, Service } from "../../objects/types.js";
import { minutes, seconds } from "../../support/duration.js";
import { messageOf } from "../../support/errors.js";
import { tolerate, type Api } from "../shared/api.js";
import { klog } from "../shared/klog.js";
import type { VmCache } from "./vm-cache.js";

const FIRST_RETRY_MS = seconds(5);
const MAX_RETRY_MS = minutes(5);

const log = klog("services.ts");

export type CloudCall = <T>(route: "vms" | "put-balancer" | "delete-balancer", input?: object) => Promise<T>;

interface Progress {
  /** The Nodes of the last sync that worked. */
  synced?: string;
  retryAtMs: number;
  retryMs: number;
}

const pathOf = ({ metadata }: Service, subresource?: string): string =>
  at(paths.core(metadata.namespace ?? "", "services"), metadata.name, subresource);
const fullNameOf = ({ metadata }: Service): string => `${metadata.namespace}/${metadata.name}`;
const balancerOf = ({ metadata }: Service): string => `a${metadata.uid?.replaceAll("-", "")}`.slice(0, 32);

/** Kubernetes' service controller: one balancer for each LoadBalancer Service, with every Ready Node behind it. */
export class ServiceController {
  private readonly progress = new Map<string | undefined, Progress>();

  constructor(
    private readonly api: Api,
    private readonly cloud: CloudCall,
    private readonly vms: VmCache,
  ) {}

  async reconcile(): Promise<void> {
    const [services, nodes] = await Promise.all([
      this.api.list<Service>(paths.allServices),
      this.api.list<Node>(paths.nodes),
    ]);
    for (const service of services.filter(({ spec }) => spec?.type === "LoadBalancer")) {
      await (isDeleting(service) ? this.remove(service) : this.sync(service, nodes));
    }
  }

  private async sync(service: Service, nodes: Node[]): Promise<void> {
    const hosts = nodes.filter((node) => isReady(node) && !hasLabel(node, CLOUD_CONTROLLER.excludeLabel)).map(nameOf);
    const progress = this.progress.get(service.metadata.uid) ?? { retryAtMs: 0, retryMs: FIRST_RETRY_MS };
    this.progress.set(service.metadata.uid, progress);
    if (progress.synced === String(hosts) || Date.now() < progress.retryAtMs) return;

    const isNew = progress.synced === undefined;
    try {
      if (isNew) {
        await this.record(service, "Normal", "EnsuringLoadBalancer", "Ensuring load balancer");
        await this.api.patch(pathOf(service), { metadata: { finalizers: [CLOUD_CONTROLLER.finalizer] } });
      }
      const ingress = await this.ensure(service, hosts, nodes.map(nameOf));
      await this.api.patch(pathOf(service, "status"), { status: { loadBalancer: { ingress: [ingress] } } });
      Object.assign(progress, { synced: String(hosts), retryMs: FIRST_RETRY_MS });
      const reason = isNew ? "EnsuredLoadBalancer" : "UpdatedLoadBalancer";
      await this.record(service, "Normal", reason, "Synced load balancer");
    } catch (error) {
      progress.retryAtMs = Date.now() + progress.retryMs;
      progress.retryMs = Math.min(2 * progress.retryMs, MAX_RETRY_MS);
      const reason = isNew ? "SyncLoadBalancerFailed" : "UpdateLoadBalancerFailed";
      await this.record(service, "Warning", reason, `Error syncing load balancer: ${messageOf(error)}`);
    }
  }

  /** One node that cannot be placed fails the whole sync. The lab has no scale sets, so each such node does. */
  private async ensure(service: Service, hosts: string[], nodeNames: string[]): Promise<object> {
    const name = balancerOf(service);
    const backends: string[] = [];
    for (const host of hosts) {
      const vm = await this.vms.find(host, nodeNames);
      if (!vm) {
        const problem = `EnsureHostInPool(${fullNameOf(service)}): backendPoolID(${name}) - failed to ensure host in pool: "not a vmss instance"`;
        log.error(problem);
        throw new Error(problem);
      }
      backends.push(vm.id);
    }
    const type = service.metadata.annotations?.[CLOUD_CONTROLLER.typeAnnotation] === "nlb" ? "nlb" : "classic";
    return this.cloud("put-balancer", { name, type, service: fullNameOf(service), backends });
  }

  private async remove(service: Service): Promise<void> {
    await this.cloud("delete-balancer", { name: balancerOf(service) });
    await this.api.patch(pathOf(service), { metadata: { finalizers: null } }).catch(tolerate(404));
    this.progress.delete(service.metadata.uid);
  }

  private async record({ metadata }: Service, type: string, reason: string, message: string): Promise<void> {
    const { namespace = "", name, uid } = metadata;
    const now = new Date().toISOString();
    log.info(`"Event occurred" object="${namespace}/${name}" type="${type}" reason="${reason}"`);
    await this.api.create(paths.core(namespace, "events"), {
      metadata: { name: `${name}.${process.hrtime.bigint().toString(16)}` },
      involvedObject: { apiVersion: "v1", kind: "Service", namespace, name, uid },
      type,
      reason,
      message,
      count: 1,
      firstTimestamp: now,
      lastTimestamp: now,
      source: { component: "service-controller" },
    });
  }
}
