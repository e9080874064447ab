// The two ways in which lost masters come back, as a drill leads and watches them.
import { outageOf } from "../../cluster/outage.js";
import { procedureOf } from "../../distributions/index.js";
import { currentRevision } from "../../engine/api.js";
import { inTime, waitOn } from "../../engine/cluster.js";
import type { Drill } from "../../engine/drill.js";
import { APPROVER } from "../../objects/names.js";
import { paths } from "../../objects/paths.js";
import { isPending, isTrue, nameOf, revisionOf } from "../../objects/read.js";
import type { Csr } from "../../objects/types.js";
import { provenStuck } from "../../subjects/approver/stuck.js";
import { notYet } from "../../support/wait.js";
import type { RevisionGap } from "./gap.js";
import { awaitSuccessors, bringBackAll, type Heartbeats } from "./rejoin.js";
import { createMasters, deleteMasters, describeJoiners, newMachines, readJoiners, type Joiner } from "./replace.js";
import { evictStranded } from "./stranded.js";

export interface Comeback {
  /** Whether its own writes are among those that `--touch` keeps in the gap. */
  readonly writesInGap: boolean;
  /** Closes the gap on its way. Returns whether there are hosts to wait for. */
  begin(): Promise<boolean>;
  /** Returns whether both joined. */
  awaitJoin(): Promise<boolean>;
}

/** New Machines, whose hosts the approver has to admit. */
export class NewMachines implements Comeback {
  private earlyCsrs: string[] = [];

  constructor(
    private readonly drill: Drill,
    private readonly gap: RevisionGap,
  ) {}

  get writesInGap(): boolean {
    return this.gap.touches("machines", "nodes", "csrs");
  }

  async begin(): Promise<boolean> {
    const { cluster, note, evidence } = this.drill;
    const placed = await inTime(cluster, this.swapMachines());
    const machines = await newMachines(cluster);
    evidence.observed.replacements = machines.map(({ metadata }) => ({
      machine: metadata.name,
      machineUid: metadata.uid ?? "",
    }));
    const written = Math.max(...machines.map(revisionOf));
    const made =
      machines.length > 0 ? `${machines.map(nameOf).join(" and ")}, at revision ${written}` : "no new Machine";
    note(this.earlyCsrs.length > 0 ? `${made}; wrote ${this.earlyCsrs.join(" and ")} again, past the gap` : made);
    return placed;
  }

  private async swapMachines(): Promise<void> {
    const { cluster, monitor } = this.drill;
    const { victims } = outageOf(cluster.journal);
    await deleteMasters(cluster, victims);
    for (const { name } of victims) monitor.leave("master", name);
    if (this.gap.touches("nodes"))
      this.gap.expectInside("the old Nodes were gone", await currentRevision(cluster.kube));
    if (!this.gap.touches("machines", "csrs")) await this.gap.close();

    const machines = await createMasters(cluster, victims);
    if (this.gap.touches("machines")) {
      for (const machine of machines) this.gap.expectInside(`${nameOf(machine)} was written`, revisionOf(machine));
    }
    if (this.gap.touches("csrs") && !cluster.dryRun) {
      const csrs = await waitOn(cluster, "the first CSRs", cluster.deadlines.join, async () => {
        const joiners = await readJoiners(cluster);
        return joiners.every(({ csrs }) => csrs.length > 0)
          ? joiners.flatMap(({ csrs }) => csrs)
          : notYet(describeJoiners(joiners));
      });
      for (const csr of csrs.filter(isPending)) this.gap.expectInside(`${nameOf(csr)} arrived`, revisionOf(csr));
    }
    await this.gap.close();
    if (this.gap.touches("csrs")) return;
    this.earlyCsrs = await this.gap.moveCsrsOutside((await readJoiners(cluster)).flatMap(({ csrs }) => csrs));
  }

  /** Ends early only on success or on proof of failure. */
  async awaitJoin(): Promise<boolean> {
    const { cluster, note, evidence } = this.drill;
    const { deadlines } = cluster;
    if (cluster.dryRun) return true;
    let joiners: Joiner[] = [];
    let nextProofAt: number | undefined;
    const waiting = waitOn(cluster, "the new masters", deadlines.join, async () => {
      joiners = await readJoiners(cluster);
      const csrs = joiners.flatMap(({ csrs }) => csrs);
      evidence.keepCsrs(csrs);
      if (joiners.length >= 2 && joiners.every(({ joined }) => joined)) return;
      if (joiners.some(({ machine }) => machine.status?.phase === "Failed")) return;
      if (csrs.some((csr) => isTrue(csr, "Denied"))) return;
      await evictStranded(cluster, outageOf(cluster.journal).victims);

      // Only when every Machine has asked, so that the verdict does not blame a slower one for having no CSR.
      const asking = joiners.every(({ joined, csrs }) => joined || csrs.some(isPending));
      nextProofAt = asking ? (nextProofAt ?? Date.now() + deadlines.proofInterval) : undefined;
      if (nextProofAt !== undefined && Date.now() >= nextProofAt) {
        if (provenStuck(await evidence.gatherTemporary(APPROVER.user))) return;
        await evidence.keepLogs(APPROVER.namespace);
        nextProofAt = Date.now() + deadlines.proofInterval;
      }
      return notYet(describeJoiners(joiners));
    });
    await inTime(cluster, waiting);
    await evidence.keepLogs(APPROVER.namespace);
    note(describeJoiners(joiners));
    return joiners.length >= 2 && joiners.every(({ joined }) => joined);
  }
}

/** The victims themselves, or hosts that the user's program brings. */
export class ReturningHosts implements Comeback {
  readonly writesInGap = false;
  private heartbeats: Heartbeats | undefined;

  constructor(
    private readonly drill: Drill,
    private readonly gap: RevisionGap,
  ) {}

  async begin(): Promise<boolean> {
    const { cluster, evidence, note } = this.drill;
    const outage = outageOf(cluster.journal);
    await this.gap.close();
    this.heartbeats = await bringBackAll(cluster, outage.victims);
    const nodes = Object.values(outageOf(cluster.journal).successors ?? {});
    const withCsr = procedureOf(outage).rejoinsWithCsr;
    evidence.observed.rejoined = nodes.map((node) => ({ node, withCsr }));
    evidence.keepCsrs((await cluster.kube.list<Csr>(paths.csrs)).items);
    note(nodes.join(" and "));
    return true;
  }

  async awaitJoin(): Promise<boolean> {
    const { cluster, monitor, note } = this.drill;
    const { victims, successors = {} } = outageOf(cluster.journal);
    if (!(await inTime(cluster, awaitSuccessors(cluster, this.heartbeats), note))) return false;
    for (const { name } of victims) monitor.leave("master", name);
    for (const name of Object.values(successors)) monitor.enter("master", name, "Ready", "Info");
    note(`${Object.values(successors).join(" and ")} are Ready`);
    return true;
  }
}
