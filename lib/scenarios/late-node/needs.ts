import { parseProviderId } from "../../access/ec2.js";
import { draw } from "../../engine/draw.js";
import type { Preflight } from "../../engine/preflight.js";
import { CLOUD_CONTROLLER } from "../../objects/names.js";
import { paths } from "../../objects/paths.js";
import { containerStatusOf, nameOf } from "../../objects/read.js";
import type { Node, Service, WorkerSet } from "../../objects/types.js";
import { requireApprovals } from "../../subjects/approver/preflight.js";
import { builtInNeeds } from "../../suite/needs.js";
import { RefusedError, UnmetNeedError } from "../../support/errors.js";
import { withElb } from "./balancers.js";
import { findCloudLeader, findCloudNamespace, type CloudLeader } from "./cloud-controller.js";
import { scenario } from "./scenario.js";
import { findWorkerSets } from "./workers.js";

export interface LateNode {
  leader: CloudLeader;
  /** The one that the new worker is modelled on. */
  set: WorkerSet;
  /** Set on AWS, where backends are read. */
  region?: string;
}

export const lateNode = builtInNeeds<LateNode>(scenario, {
  harm: "restarts the cloud controller, and adds a worker and two load balancers to",

  async survey(preflight) {
    const { kube } = preflight.access;
    const namespace = await preflight.need("a cloud controller manager is installed", async () => {
      const found = await findCloudNamespace(kube);
      if (found) return found;
      throw new UnmetNeedError(
        "the cluster has no cloud controller manager: there is no Lease of that name",
        "A provider inside kube-controller-manager cannot be restarted through the API. Use a cluster with an external one.",
      );
    });
    await preflight.need("it makes load balancers", () => requireBalancers(preflight));
    const { leader, sets } = await preflight.settle(
      "the cloud controller has a leader, and a worker is ready",
      async () => {
        const [leader, all] = await Promise.all([findCloudLeader(kube, namespace), findWorkerSets(kube)]);
        // Only a set with a ready worker is known to make working ones.
        const sets = all.filter(({ status }) => status?.readyReplicas);
        const problems = sets.length > 0 ? [] : all.map((one) => `${nameOf(one)} has no ready worker`);
        if (!leader) problems.push(`no Ready pod in ${namespace} holds the cloud controller's Lease`);
        return { value: { leader: leader as CloudLeader, sets }, problems };
      },
    );
    const set = await preflight.need("a worker can be added", () => chooseSet(preflight, sets));
    await requireApprovals(preflight, "a new host");
    await preflight.check("deleting its pod restarts it", () => {
      if (leader.pod.metadata.annotations?.["kubernetes.io/config.mirror"] === undefined) return;
      throw new UnmetNeedError(`${nameOf(leader.pod)} is a static pod, which the API cannot restart`);
    });
    const region = await preflight.need("on AWS, the balancers can be read", () => findRegion(preflight));
    const image = containerStatusOf(leader.pod, leader.container)?.imageID;
    const note = `${nameOf(leader.pod)} (${image || "image unknown"}) leads; the new worker will be like those of ${nameOf(set)}`;
    return { found: { leader, set, region }, victims: [], note };
  },
});

/** Nutanix's controller makes none, and vSphere's only with NSX. Its finalizer on a Service shows that it does. */
export async function requireBalancers({ access, facts: { platform } }: Preflight): Promise<void> {
  if (!["nutanix", "vsphere"].includes(platform)) return;
  const { items } = await access.kube.list<Service>(paths.allServices);
  if (items.some(({ metadata }) => metadata.finalizers?.includes(CLOUD_CONTROLLER.finalizer))) return;
  throw new UnmetNeedError(
    `on ${platform} the cloud controller makes no load balancers by default, and it has made none here`,
    "If yours does, create a LoadBalancer Service first.",
  );
}

function chooseSet({ plan }: Preflight, sets: WorkerSet[]): WorkerSet {
  const named = plan.workerSet?.toLowerCase();
  const set =
    named === undefined ? draw(plan.seed, "worker set", sets, nameOf) : sets.find((one) => nameOf(one) === named);
  if (set) return set;
  if (sets.length === 0) throw new UnmetNeedError("the cluster has no MachineSet or MachineDeployment with a worker");
  throw new RefusedError(
    `--worker-set ${plan.workerSet} is not a set with a ready worker`,
    `Use one of: ${sets.map(nameOf).join(", ")}.`,
  );
}

async function findRegion({ access, facts, plan }: Preflight): Promise<string | undefined> {
  if (facts.platform !== "aws") {
    if (plan.balancer === undefined) return undefined;
    throw new RefusedError(
      `--balancer ${plan.balancer} needs AWS, and this cluster's platform is ${facts.platform || "unknown"}`,
      "Leave it out.",
    );
  }
  const nodes = (await access.kube.list<Node>(paths.nodes)).items;
  const region = nodes.map(({ spec }) => parseProviderId(spec?.providerID)?.region).find(Boolean);
  if (!region) throw new UnmetNeedError("no Node has a providerID that names an EC2 instance");
  await withElb(access, region, (elb) => elb.with({ retryForMs: access.deadlines.connect }).assertReadable());
  return region;
}
