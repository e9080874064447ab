import { paths } from "../../objects/paths.js";
import { addressesOf, isMasterNode, isReady } from "../../objects/read.js";
import type { Machine, Node, StaticPodOperator } from "../../objects/types.js";
import { RealHost } from "../real/host.js";
import { KUBELET_STOPPED_FLAG } from "../shared/spec.js";
import type { Host } from "../supervisor/host.js";
import type { World } from "../supervisor/world.js";

export type Operator = StaticPodOperator & { status?: { deployedReason?: string } };

/** The cluster as one pass of the controllers finds it, read afresh. */
export interface View {
  nodes: Node[];
  machines: Machine[];
  /** Hosts whose kubelet runs and whose Node is a Ready master. */
  masters: Host[];
}

const kubeletRuns = (host: Host): boolean =>
  host instanceof RealHost ? host.has("/run/lab/units/kubelet") : !host.has(KUBELET_STOPPED_FLAG);

export async function look({ api, cloud }: World): Promise<View> {
  const [nodes, machines] = await Promise.all([api.list<Node>(paths.nodes), api.list<Machine>(paths.machines)]);
  const joined = nodes.filter((node) => isMasterNode(node) && isReady(node));
  const masters = cloud.runningMasters.filter(
    (host) => kubeletRuns(host) && joined.some((node) => addressesOf(node, "InternalIP").includes(host.address)),
  );
  return { nodes, machines, masters };
}

/** Whether `held` already has everything in `wanted`, so that a pass writes only on change. */
export function holds(held: unknown, wanted: unknown): boolean {
  if (typeof wanted !== "object" || wanted === null) return held === wanted || (wanted === null && held === undefined);
  if (typeof held !== "object" || held === null) return false;
  if (Array.isArray(wanted) && (held as unknown[]).length !== wanted.length) return false;
  return Object.entries(wanted).every(([key, value]) => holds((held as Record<string, unknown>)[key], value));
}
