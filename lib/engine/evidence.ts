import { rm } from "node:fs/promises";
import { join } from "node:path";
import { fullNameOf, type Resource } from "../objects/discovery.js";
import type { Csr, Pod } from "../objects/types.js";
import type { DrillRecord } from "../snapshot/drill-record.js";
import { Gatherer } from "../snapshot/gather.js";
import { CSRS } from "../snapshot/gather-collections.js";
import { IDENTITY_ONLY, type Wanted } from "../snapshot/gather-included.js";
import { followedLogFile } from "../snapshot/layout.js";
import { readSnapshot } from "../snapshot/read.js";
import type { Snapshot } from "../snapshot/snapshot.js";
import { writeWhole } from "../snapshot/unfinished.js";
import { minutes } from "../support/duration.js";
import { messageOf, NoVerdictError } from "../support/errors.js";
import { clusterTime } from "./clock.js";
import type { Cluster } from "./cluster.js";
import { FollowedLog } from "./followed-log.js";
import { gatherAuditLog, gatherEtcdInfo } from "./host-evidence.js";
import type { EtcdHost } from "./hosts.js";
import { findResource } from "./resources.js";

/** The witness's clock may differ from that of the API server that gave the time. */
const CLOCK_MARGIN_MS = minutes(10);

/** What a suite adds to `drill.json`. */
export type Observed = Partial<
  Omit<DrillRecord, "formatVersion" | "suite" | "stage" | "capturedAt" | "plan" | "deadlines">
>;

/** The snapshots of one run. Checks judge what is read back from disk, never what is in memory. */
export class Evidence {
  readonly observed: Observed = {};
  readonly snapshots: Partial<Record<"before" | "after", Snapshot>> = {};
  private readonly startedAtMs: number;
  private readonly followed: FollowedLog[] = [];
  private readonly included = new Map<string, Wanted & { resource: Resource }>();
  private readonly extras: ((gatherer: Gatherer, stage: "before" | "after") => Promise<void>)[] = [];
  private readonly keptCsrs = new Map<string | undefined, Csr>();

  constructor(
    private readonly cluster: Cluster,
    private readonly folder: string,
    private readonly witness: (EtcdHost & { auditLog?: string }) | undefined,
  ) {
    this.startedAtMs = this.now().getTime();
  }

  async gather(stage: "before" | "after"): Promise<Snapshot> {
    const gatherer = this.gatherer(stage);
    return (this.snapshots[stage] = await this.take(gatherer, stage, () => this.gatherEverything(gatherer, stage)));
  }

  private async gatherEverything(gatherer: Gatherer, stage: "before" | "after"): Promise<void> {
    const { witness } = this;
    // The live ones overwrite these; what is left is what the hourly sweep has taken.
    if (stage === "after") for (const csr of this.keptCsrs.values()) await gatherer.writeObject(CSRS, csr);
    await Promise.all([gatherer.gatherAll(), witness && gatherEtcdInfo(this.cluster, witness, gatherer)]);
    if (stage === "after" && this.keptCsrs.size > 0 && gatherer.failures.has(CSRS.plural)) {
      throw new NoVerdictError(
        `the CSRs could not be read at the end, and their earlier copies may be out of date: ${messageOf(gatherer.failures.get(CSRS.plural))}`,
      );
    }
    for (const gather of this.extras) await gather(gatherer, stage);
    for (const { resource, ...wanted } of this.included.values()) await gatherer.gatherResource(resource, wanted);
    if (stage === "after") await this.gatherAuditLog(gatherer);
    for (const { namespace, pod, container, lines } of this.followed) {
      await gatherer.write(followedLogFile(namespace, pod, container), lines.map((line) => `${line}\n`).join(""));
    }
  }

  /**
   * Puts every object of a resource into the snapshots from now on: its identity and `fields`, such as `spec.replicas`.
   * Without `fields` it is whole, except for its containers' settings. Of a Secret only its identity is kept.
   */
  async include(name: string, fields?: readonly string[]): Promise<void> {
    // A suite may be plain JavaScript.
    if (typeof (fields as unknown) === "string") {
      throw new NoVerdictError(
        `the fields of evidence.include("${name}") are not a list`,
        'Write them as ["spec.replicas"].',
      );
    }
    const resource = await findResource(this.cluster.kube, name, `evidence.include("${name}")`);
    const earlier = this.included.get(fullNameOf(resource)) ?? IDENTITY_ONLY;
    const wanted = { whole: earlier.whole || !fields, fields: [...earlier.fields, ...(fields ?? [])] };
    this.included.set(fullNameOf(resource), { ...wanted, resource });
  }

  /** Has every snapshot from now on gather this too. What `include` asks for is written over it. */
  add(gather: (gatherer: Gatherer, stage: "before" | "after") => Promise<void>): void {
    this.extras.push(gather);
  }

  /** A small snapshot that is not kept, with one user's requests, to see whether waiting longer is useless. */
  async gatherTemporary(user: string): Promise<Snapshot> {
    const gatherer = this.gatherer("waiting");
    try {
      return await this.take(gatherer, "waiting", async () => {
        await gatherer.gatherCore();
        await this.gatherAuditLog(gatherer, [user]);
      });
    } finally {
      await rm(gatherer.root, { recursive: true, force: true });
    }
  }

  /** What the container logs from now on goes into the next snapshot, as far as it has been read by then. */
  async follow(pod: Pod, container: string): Promise<FollowedLog> {
    const log = await FollowedLog.start(this.cluster, pod, container);
    this.followed.push(log);
    return log;
  }

  keepCsrs(csrs: Csr[]): void {
    for (const csr of csrs) this.keptCsrs.set(csr.metadata.uid, csr);
  }

  /** Saves a namespace's logs into the coming `after` snapshot, since a pod that goes takes its logs with it. */
  keepLogs(namespace: string): Promise<void> {
    return this.gatherer("after").gatherLogs(namespace);
  }

  private gatherer(stage: DrillRecord["stage"]): Gatherer {
    return new Gatherer(this.cluster.kube, join(this.folder, stage), () => this.now());
  }

  private now(): Date {
    return clusterTime(this.cluster.journal.data.facts);
  }

  private gatherAuditLog(gatherer: Gatherer, users?: string[]): Promise<void> {
    const { witness } = this;
    if (witness?.auditLog === undefined) return Promise.resolve();
    return gatherAuditLog(this.cluster, witness, gatherer, { sinceMs: this.startedAtMs - CLOCK_MARGIN_MS, users });
  }

  /** Writes a snapshot with its record, and reads it back. */
  private async take(gatherer: Gatherer, stage: DrillRecord["stage"], gather: () => Promise<void>): Promise<Snapshot> {
    await writeWhole(gatherer, async () => {
      await gather();
      await gatherer.write("drill.json", `${JSON.stringify(this.recordOf(stage), null, 2)}\n`);
    });
    const snapshot = await readSnapshot(gatherer.root, { signal: this.cluster.signal });
    snapshot.warnings.push(...gatherer.warnings);
    return snapshot;
  }

  private recordOf(stage: DrillRecord["stage"]): DrillRecord {
    const { journal, deadlines } = this.cluster;
    const { suite = "", plan, facts, unsettledBefore } = journal.data;
    return {
      formatVersion: 1,
      suite,
      stage,
      capturedAt: this.now().toISOString(),
      distribution: facts.distribution,
      plan,
      deadlines: { joinMs: deadlines.join },

      unsettledBefore,
      ...this.observed,
    };
  }
}
