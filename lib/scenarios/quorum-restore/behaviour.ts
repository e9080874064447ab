import { SshError } from "../../access/ssh.js";
import { restartContainers, restartKubelet, survivingHosts } from "../../cluster/components.js";
import { outageOf } from "../../cluster/outage.js";
import { procedureOf } from "../../distributions/index.js";
import { inTime, waitOn, withoutRetries, type Cluster } from "../../engine/cluster.js";
import { sshHostOf } from "../../engine/hosts.js";
import type { Healing } from "../../engine/lifecycle.js";
import { perform } from "../../engine/operation.js";
import { paths } from "../../objects/paths.js";
import { isMasterNode } from "../../objects/read.js";
import type { Node } from "../../objects/types.js";
import { NoVerdictError } from "../../support/errors.js";
import { notYet } from "../../support/wait.js";
import { nameOfComponent } from "./checks/behaviour.js";
import { withSandboxImage, type ProbedHost } from "./probe-objects.js";
import { isActedOn, onEach, podRuns, sendPods, sendProbes, sendService, standingService } from "./probes.js";
import type { BehaviourRecord, Probe } from "./record.js";

declare module "../../engine/journal.js" {
  interface JournalData {
    /** The probes that failed. Healing restarts what they name, and tries them again. */
    failedProbes?: Probe[];
  }
}

const describe = (probes: Probe[]): string => `waiting for ${[...new Set(probes.map(nameOfComponent))].join(", ")}`;

/** Asks each probe until `holds` for it. Returns those for which it never did, or stops early if `isFinal` says so. */
async function awaitProbes(
  cluster: Cluster,
  probes: Probe[],
  holds: (probe: Probe) => Promise<boolean>,
  isFinal: (open: Probe[]) => boolean = () => false,
): Promise<Probe[]> {
  let open = cluster.dryRun ? [] : probes;
  const waiting = waitOn(cluster, "the probes", cluster.deadlines.probes, async () => {
    const answers = await onEach(open, holds);
    open = open.filter((_, index) => !answers[index]);
    return open.length === 0 || isFinal(open) ? undefined : notYet(describe(open));
  });
  await inTime(cluster, waiting);
  return open;
}

/**
 * Tries a restored cluster by what it does, in three rounds of probes: one that the restore removes, one in the
 * revision gap, and one past it. A component that acts on the last and not on an earlier one has a stale watch.
 */
export class Behaviour {
  /** For `drill.json`. It is filled in as the drill goes. */
  readonly record: BehaviourRecord = {};
  private hosts: ProbedHost[] = [];
  private sent: Probe[] = [];

  constructor(private readonly cluster: Cluster) {}

  /**
   * Gives the components that are tried later an event in the gap, and proves that the probes work on this cluster.
   * Returns the lowest revision that they have seen by it.
   */
  async plant(): Promise<number> {
    const { cluster } = this;
    this.hosts = await onEach(survivingHosts(outageOf(cluster.journal)), (host) => withSandboxImage(cluster, host));
    // A proxy that the procedure does not restart is not made stale for nothing.
    const services = procedureOf(outageOf(cluster.journal)).restartCaches
      ? await sendService(cluster, "removed", this.hosts)
      : await standingService(cluster, this.hosts);
    const probes = [...services, ...(await sendPods(cluster, "removed", this.hosts))];
    const works = (probe: Probe): Promise<boolean> =>
      probe.kind === "pod" ? podRuns(cluster, probe) : isActedOn(cluster, probe, this.hosts);
    const open = await awaitProbes(cluster, probes, works);
    if (open.length > 0) {
      throw new NoVerdictError(
        `the cluster does not act on a test pod and a Service even before the outage: ${describe(open)}`,
        "Nothing was killed. See the events of the namespace default.",
      );
    }
    // A quorum restore keeps the data, so it removes nothing.
    if (outageOf(cluster.journal).plan.restore !== "quorum") this.sent = probes.filter(({ kind }) => kind === "pod");
    return Math.min(...probes.map(({ revision }) => revision));
  }

  /** Returns the highest revision among them. */
  async sendInGap(): Promise<number> {
    const probes = await sendProbes(this.cluster, "gap", this.hosts);
    this.sent.push(...probes);
    return Math.max(...probes.map(({ revision }) => revision));
  }

  /** For a cluster that has its masters back, and whose gap is closed. Returns the probes that failed. */
  async observe(): Promise<Probe[]> {
    const { cluster } = this;
    const hosts = [...this.hosts, ...(await this.newMasters())];
    const probes = [...this.sent, ...(await sendProbes(cluster, "later", hosts))];
    let answeredAtMs: number | undefined;
    // Once the last round is answered, every watch is known to be open again, and what it skipped will not come.
    const isFinal = (open: Probe[]): boolean =>
      open.every(({ round }) => round !== "later") &&
      Date.now() - (answeredAtMs ??= Date.now()) >= cluster.deadlines.probeGrace;
    const failed = await awaitProbes(cluster, probes, (probe) => isActedOn(cluster, probe, hosts), isFinal);
    this.record.probes = probes.map((probe) => ({ ...probe, actedOn: !failed.includes(probe) }));
    if (failed.length > 0) cluster.journal.update({ failedProbes: failed });
    return failed;
  }

  private async newMasters(): Promise<ProbedHost[]> {
    const { cluster } = this;
    const masters = (await cluster.kube.list<Node>(paths.nodes)).items.filter(isMasterNode).map(sshHostOf);
    const found = await onEach(
      masters.filter(({ name }) => !this.hosts.some((host) => host.name === name)),
      (host) =>
        withSandboxImage(withoutRetries(cluster), host).catch((error: unknown) => {
          // A known_hosts file cannot list a host that did not exist when the run began.
          if (!(error instanceof SshError) || error.problem !== "host-key") throw error;
          (this.record.untried ??= []).push(host.name);
        }),
    );
    return found.filter((host) => host !== undefined);
  }
}

/** Restarts each component that failed a probe, and sees it act on that probe. */
export async function restartFailedComponents(cluster: Cluster, healing: Healing): Promise<void> {
  const outage = outageOf(cluster.journal);
  const { failedProbes = [] } = outage;
  if (failedProbes.length === 0) return;
  const proxy = procedureOf(outage).serviceProxy(outage.facts);
  const components = new Map(failedProbes.map((probe) => [nameOfComponent(probe), probe]));
  const remedy = `restart ${[...components.keys()].join(" and ")}`;
  healing.tried.push(remedy);
  for (const { component, node, address } of components.values()) {
    const containers = component === proxy.name ? proxy.containers : component;
    if (component === "kubelet") await perform(cluster, restartKubelet, { node, address });
    else await perform(cluster, restartContainers, { node, address, containers });
  }
  const open = await awaitProbes(cluster, failedProbes, (probe) => isActedOn(cluster, { ...probe }, []));
  if (open.length > 0) {
    throw new NoVerdictError(
      `a restart did not help: still ${describe(open)}`,
      "Look at that component's log, then run the recover command.",
    );
  }
  healing.remedy = [healing.remedy, remedy].filter(Boolean).join("; ");
  cluster.journal.update({ failedProbes: undefined });
}
