import { statSync } from "node:fs";
import { OVN_NAMESPACE, type Operand } from "../../objects/names.js";
import { paths } from "../../objects/paths.js";
import { isReady } from "../../objects/read.js";
import type { Pod } from "../../objects/types.js";
import { KUBELET_STALE_FLAG } from "../shared/spec.js";
import { ETCD_MANIFEST, RESTORE_COMMAND } from "../supervisor/control-plane.js";
import type { Host } from "../supervisor/host.js";
import { OVN_DATABASE } from "../supervisor/ignition.js";
import type { World } from "../supervisor/world.js";

export const runsRestorePod = (host: Host): boolean => host.read(ETCD_MANIFEST)?.includes(RESTORE_COMMAND) ?? false;

/** What a restore leaves broken until the documented steps are taken. It is read from the restored host's disk. */
export class Aftermath {
  readonly awaitingRedeploy = new Set<Operand>();
  private restoredAtMs = 0;
  private staleOvn: Host | undefined;

  constructor(private readonly world: World) {}

  /** Called more often than the API allows a pass, so that it sees the damage before anyone can repair it. */
  observe(): void {
    const host = this.world.cloud.runningMasters.find(runsRestorePod);
    const modifiedMs = host && statSync(host.path(ETCD_MANIFEST), { throwIfNoEntry: false })?.mtimeMs;
    if (!modifiedMs || modifiedMs === this.restoredAtMs) return;
    this.restoredAtMs = modifiedMs;
    for (const operand of this.world.flavor.redeployAfterRestore) this.awaitingRedeploy.add(operand);
    if (this.world.flavor.ovnBreaksOnRestore) this.staleOvn = host;
  }

  /** Why pods on the restored host, the machine controller among them, cannot work; undefined once they can. */
  async obstacle(): Promise<string | undefined> {
    const wedged = this.world.cloud.runningMasters.find((host) => host.has(KUBELET_STALE_FLAG));
    if (wedged) return `the kubelet on ${wedged.name} has not been restarted since the restore`;
    const host = this.staleOvn;
    if (!host) return undefined;
    if (host.read(OVN_DATABASE) !== "fresh\n") return `the OVN database on ${host.name} has not been rebuilt`;

    const pods = await this.world.api.list<Pod>(paths.pods(OVN_NAMESPACE));
    const isNew = (pod: Pod): boolean => Date.parse(pod.metadata.creationTimestamp ?? "") > this.restoredAtMs - 1000;
    for (const app of ["ovnkube-control-plane", "ovnkube-node"]) {
      const here = pods.filter(({ metadata, spec }) => metadata.labels?.app === app && spec?.nodeName === host.name);
      if (!here.some((pod) => isNew(pod) && isReady(pod))) return `${app} has not been restarted on ${host.name}`;
    }
    this.staleOvn = undefined;
    return undefined;
  }
}
