import { statSync } from "node:fs";
import { OVN_NAMESPACE, type Operand } from "../../objects/names.js";
import { paths } from "../../objects/paths.js";
import { isReady } from "../../objects/read.js";
import type { Pod } from "../../objects/types.js";
import { POD_LOGS } from "../shared/spec.js";
import { ETCD_MANIFEST, resourcesOf } from "../supervisor/control-plane.js";
import type { Host } from "../supervisor/host.js";
import { OVN_DATABASE } from "../supervisor/ignition.js";
import type { World } from "../supervisor/world.js";

/** Every revision that the operator installs names its folder of resources. */
export const runsRestorePod = (host: Host): boolean =>
  host.read(ETCD_MANIFEST)?.includes(resourcesOf("etcd")) === false;

/** Not its modification time, which a copy may keep. */
const changeTimeOf = (host: Host, file: string): number | undefined =>
  statSync(host.path(file), { throwIfNoEntry: false })?.ctimeMs;

/** What a restore leaves broken until the documented steps are taken. It is read from the restored host's disk. */
export class Aftermath {
  readonly awaitingRedeploy = new Set<Operand>();
  private restoredAtMs = 0;
  private restored: Host | undefined;
  /** The other masters of that time. The operators believe that these have their static pods. */
  private leftBehind: Host[] = [];
  private staleOvn = new Set<Host>();

  constructor(private readonly world: World) {}

  /** Called more often than the API allows a pass, so that it sees the damage before anyone can repair it. */
  observe(): void {
    const host = this.world.cloud.runningMasters.find(runsRestorePod);
    const changedMs = host && changeTimeOf(host, ETCD_MANIFEST);
    if (!changedMs || changedMs === this.restoredAtMs) return;
    const { cloud, flavor } = this.world;
    const hostsIn = (wanted: string): Host[] =>
      cloud.instances.filter(({ role }) => role === wanted).map((instance) => instance.host);
    this.restoredAtMs = changedMs;
    this.restored = host;
    this.leftBehind = hostsIn("master").filter((master) => master !== host);
    for (const operand of flavor.redeployAfterRestore) this.awaitingRedeploy.add(operand);
    if (flavor.ovnBreaksOnRestore) this.staleOvn = new Set([host, ...hostsIn("worker")]);
  }

  /** Whether the restore pod is over. A real kubelet takes seconds to start what has replaced it. */
  hasLeftRestorePod(host: Host): boolean {
    if (runsRestorePod(host)) return false;
    if (host !== this.restored) return true;
    const replacedMs = changeTimeOf(host, ETCD_MANIFEST) ?? 0;
    return host.list(POD_LOGS).some((pod) => (changeTimeOf(host, `${POD_LOGS}/${pod}/etcd`) ?? 0) >= replacedMs);
  }

  wasLeftBehind(host: Host): boolean {
    return this.leftBehind.includes(host);
  }

  /** Only a new revision puts a static pod back on a master that has had it. */
  holdsBack(host: Host, operand: Operand): boolean {
    return this.wasLeftBehind(host) && this.awaitingRedeploy.has(operand);
  }

  /** Why pods on the restored host, the machine controller among them, cannot work; undefined once they can. */
  obstacle(): Promise<string | undefined> {
    return this.firstOvnProblem([...this.staleOvn].filter((host) => host === this.restored));
  }

  /** The same for every host that runs. */
  networkProblem(): Promise<string | undefined> {
    return this.firstOvnProblem([...this.staleOvn].filter(({ running }) => running));
  }

  private async firstOvnProblem(hosts: Host[]): Promise<string | undefined> {
    for (const host of hosts) {
      const problem = await this.ovnProblem(host);
      if (problem) return problem;
      this.staleOvn.delete(host);
    }
    return undefined;
  }

  private async ovnProblem(host: Host): Promise<string | undefined> {
    const isRebuilt = (changeTimeOf(host, OVN_DATABASE) ?? 0) > this.restoredAtMs;
    if (!isRebuilt) return `the OVN database on ${host.name} has not been rebuilt`;

    const pods = await this.world.api.list<Pod>(paths.pods(OVN_NAMESPACE));
    const isNew = (pod: Pod): boolean => Date.parse(pod.metadata.creationTimestamp ?? "") > this.restoredAtMs - 1000;
    for (const app of host === this.restored ? ["ovnkube-control-plane", "ovnkube-node"] : ["ovnkube-node"]) {
      const here = pods.filter(({ metadata, spec }) => metadata.labels?.app === app && spec?.nodeName === host.name);
      if (!here.some((pod) => isNew(pod) && isReady(pod))) return `${app} has not been restarted on ${host.name}`;
    }
    return undefined;
  }
}
