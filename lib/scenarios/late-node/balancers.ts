import { balancerNameOf, Elb } from "../../access/elb.js";
import type { Plan } from "../../config/plan.js";
import { ignore } from "../../engine/api-operations.js";
import { inTime, waitOn, type Access, type Cluster } from "../../engine/cluster.js";
import { callLimitsOf } from "../../engine/connect.js";
import { defineOperation, perform } from "../../engine/operation.js";
import { CLOUD_CONTROLLER } from "../../objects/names.js";
import { at, paths } from "../../objects/paths.js";
import { ingressOf, nameOf, revisionOf } from "../../objects/read.js";
import type { Event, Service } from "../../objects/types.js";
import { NoVerdictError } from "../../support/errors.js";
import { notYet } from "../../support/wait.js";
import type { BalancerRecord } from "./record.js";

const NAMESPACE = "default";
const SERVICES = paths.core(NAMESPACE, "services");
const EVENTS = paths.core(NAMESPACE, "events");
/** Each cloud ignores the others' words. */
const PRIVATE = {
  "service.beta.kubernetes.io/aws-load-balancer-internal": "true",
  "service.beta.kubernetes.io/azure-load-balancer-internal": "true",
  "service.beta.kubernetes.io/openstack-internal-load-balancer": "true",
  "service.kubernetes.io/ibm-load-balancer-cloud-provider-ip-type": "private",
  "networking.gke.io/load-balancer-type": "Internal",
};

export async function withElb<T>(access: Access, region: string, use: (elb: Elb) => Promise<T>): Promise<T> {
  const elb = await Elb.connect(region, access.env, callLimitsOf(access));
  try {
    return await use(elb);
  } finally {
    elb.close();
  }
}

/** Oldest first. */
async function eventsOf({ kube }: Access, service: string): Promise<Event[]> {
  const fieldSelector = `involvedObject.kind=Service,involvedObject.name=${service}`;
  return (await kube.list<Event>(EVENTS, { fieldSelector })).items.toSorted((a, b) => revisionOf(a) - revisionOf(b));
}

/** A Service with no pods, on a balancer that is private to the cluster's network. */
export const balancerService = defineOperation<{ name: string; type: Plan["balancer"] }, Service | undefined>({
  name: "balancer-service",
  describe: ({ name, type }) =>
    `CREATE ${at(SERVICES, name)}, a private LoadBalancer${type === "nlb" ? " of type nlb" : ""}`,
  assume: ({ name }) => ({ metadata: { name, uid: name } }),
  async apply({ kube }, { name, type }) {
    const annotations = { ...PRIVATE, ...(type === "nlb" && { [CLOUD_CONTROLLER.typeAnnotation]: type }) };
    const service = { metadata: { name, annotations }, spec: { type: "LoadBalancer", ports: [{ port: 80 }] } };
    return (await kube.create<Service>(SERVICES, service).catch(ignore(409))) ?? kube.get(at(SERVICES, name));
  },
  beginUndo: ({ kube }, { name }) => kube.delete(at(SERVICES, name)),
  /** Its finalizer is never stripped: the balancer would leak. */
  async undo(cluster, { name }) {
    const { kube } = cluster;
    await kube.delete(at(SERVICES, name));
    await waitOn(cluster, `the balancer of ${name} to be deleted`, cluster.deadlines.machines, async () =>
      (await kube.get(at(SERVICES, name))) ? notYet(`Service ${name} still has its finalizer`) : undefined,
    );
    for (const event of await eventsOf(cluster, name)) await kube.delete(at(EVENTS, nameOf(event)));
  },
});

/** Changes nothing. It records what the cloud will call a balancer, so that its end can be confirmed there. */
export const awsBalancer = defineOperation<{ region: string; name: string }>({
  name: "aws-balancer",
  describe: ({ name }) => `read the balancer ${name}`,
  planned: () => ({ on: "AWS", command: "note the name of its balancer" }),
  describeUndo: () => "wait for that balancer to go",
  apply: () => Promise.resolve(),
  undo: (cluster, { region, name }) =>
    withElb(cluster, region, (elb) =>
      waitOn(cluster, `the balancer ${name} to be gone from AWS`, cluster.deadlines.machines, async () =>
        (await elb.find({ name })) ? notYet("it is still there") : undefined,
      ),
    ),
});

/** One LoadBalancer Service of a drill, and what has been seen of it. */
export class Balancer {
  readonly record: BalancerRecord;

  private constructor(
    private readonly cluster: Cluster,
    private readonly service: Service,
    /** Set on AWS, where its backends are read. */
    private readonly region: string | undefined,
    readonly createdAtMs: number,
  ) {
    this.record = { namespace: NAMESPACE, name: nameOf(service) };
  }

  static async create(cluster: Cluster, purpose: string, region: string | undefined): Promise<Balancer> {
    const { runId, plan } = cluster.journal.data;
    const createdAtMs = Date.now();
    const name = `quorum-drill-${runId}-${purpose}`;
    const service = await perform(cluster, balancerService, { name, type: plan.balancer });
    if (!service) throw new NoVerdictError("somebody else has deleted the drill's Service");
    if (region) await perform(cluster, awsBalancer, { region, name: balancerNameOf(service.metadata.uid ?? "") });
    return new Balancer(cluster, service, region, createdAtMs);
  }

  /** Says what it still lacks: an address, and then `instance` as a backend or, where none are read, a new sync. */
  async lack(instance?: string): Promise<string | undefined> {
    const { cluster, record, region } = this;
    const [service, events] = await Promise.all([
      cluster.kube.get<Service>(at(SERVICES, record.name)),
      eventsOf(cluster, record.name),
    ]);
    const dnsName = service && ingressOf(service);
    const latest = events.at(-1);
    const complaint = latest?.type === "Warning" ? `: ${latest.message}` : "";
    if (!dnsName) return `${record.name} has no address${complaint}`;
    record.addressMs ??= Date.now() - this.createdAtMs;
    if (!region) {
      if (!latest || !/^(Ensured|Updated)LoadBalancer$/.test(latest.reason ?? ""))
        return `${record.name} is not synced${complaint}`;
      if (instance === undefined) record.warmRevision = revisionOf(latest);
      else if (revisionOf(latest) <= (record.warmRevision ?? 0))
        return `${record.name} is not synced with the new Node`;
      return undefined;
    }

    const name = balancerNameOf(this.service.metadata.uid ?? "");
    record.backends = (await withElb(cluster, region, (elb) => elb.find({ name, dnsName })))?.backends;
    if (!record.backends?.length) return `AWS shows no balancer with backends at ${dnsName}`;
    return instance === undefined || record.backends.includes(instance)
      ? undefined
      : `${instance} is not behind ${record.name}`;
  }
}

/** Returns what they still lack when the time is up. */
export async function awaitBalancers(
  cluster: Cluster,
  balancers: Balancer[],
  instance?: string,
): Promise<string | undefined> {
  let lack: string | undefined;
  let readAtMs = 0;
  const waiting = waitOn(cluster, "the balancers", cluster.deadlines.balancer, async () => {
    lack = (await Promise.all(balancers.map((one) => one.lack(instance)))).findLast(Boolean);
    readAtMs = Date.now();
    return lack === undefined ? undefined : notYet(lack);
  });
  if (await inTime(cluster, waiting)) return undefined;
  // A call that is still being repeated would leave an old reading to be judged.
  if (Date.now() - readAtMs < cluster.deadlines.balancer / 4) return lack;
  throw new NoVerdictError(
    "the Services or their balancers could not be read as their time ran out",
    "Check the connection to the API and to AWS.",
  );
}
