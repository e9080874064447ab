import { nameOfWatch, resourceOf } from "../../checks/pod-fates.js";
import { outageOf } from "../../cluster/outage.js";
import type { Cluster } from "../../engine/cluster.js";
import { pathOfRef, refOf, type ObjectRef } from "../../engine/resources.js";
import { fullNameOf } from "../../objects/discovery.js";
import { revisionOf } from "../../objects/read.js";
import type { RestoreRecord } from "../../snapshot/drill-record.js";
import type { Stream } from "../../snapshot/snapshot.js";
import { chooseTouches, isWorthTouching } from "./auto-touch.js";
import { createSample, samplesMade } from "./samples.js";
import type { Pin } from "./subject.js";
import { awaitWatchersOfTouches, requireReached, sees, seesATouch } from "./touches.js";

/** Ends the search where each object leads to yet another watch. */
const MOST_SAMPLES = 200;

/** What the drill writes for the pinned pods to see, and what it could not bring within their sight. */
export class Reach {
  /** Objects that `--touch` names and that no pinned pod watches. */
  unwatched: ObjectRef[] = [];
  private readonly obstacles = new Map<string, string>();
  private readonly doomed: (ObjectRef & { revision: number })[] = [];

  constructor(
    private readonly cluster: Cluster,
    private readonly pins: Pin[],
  ) {}

  private get isAuto(): boolean {
    return outageOf(this.cluster.journal).plan.touch.includes("auto");
  }

  /** For pods that are warm, and before the backup, which has to hold each object that is touched. */
  async settle(): Promise<void> {
    const { cluster, pins } = this;
    if (pins.length === 0) return;
    this.unwatched = await awaitWatchersOfTouches(cluster, pins);
    for (const pin of pins) {
      const found = this.isAuto ? await this.chooseFor(pin) : [];
      const obstacles = [...found].map(([stream, why]) => [nameOfWatch(stream), why] as const);
      for (const [watch, why] of obstacles) this.obstacles.set(watch, why);
      requireReached(
        cluster,
        pin,
        obstacles.map(([watch, why]) => `it watches ${watch}, but ${why}`),
      );
    }
  }

  /** A controller may open more watches once it has an object to work on. */
  private async chooseFor(pin: Pin): Promise<Map<Stream, string>> {
    const { cluster } = this;
    for (;;) {
      const made = samplesMade(cluster);
      const obstacles = await chooseTouches(cluster, pin.watches.streams, pin.pinned.namespace);
      if (samplesMade(cluster) === made || samplesMade(cluster) > MOST_SAMPLES) return obstacles;
      await pin.warm();
    }
  }

  /** After the backup: makes an object for each touched watch, which the restore then removes. Returns their revisions. */
  async plantDoomed(): Promise<number[]> {
    const { cluster, doomed } = this;
    const { touches = [], plan } = outageOf(cluster.journal);
    if (plan.restore === "quorum") return [];
    for (const { watches, pinned } of this.pins) {
      for (const stream of watches.streams) {
        const touch = touches.find((one) => sees(stream, one));
        // In each watcher's own namespace, where they can refer to each other.
        const homes = [undefined, stream.namespace ?? pinned.namespace];
        if (!touch || doomed.some((one) => sees(stream, one) && homes.includes(one.namespace))) continue;
        const wish = { home: pinned.namespace, role: "removed", model: pathOfRef(touch) } as const;
        const made = await createSample(cluster, touch.resource, stream, wish);
        if (typeof made !== "string") doomed.push({ ...refOf(touch.resource, made), revision: revisionOf(made) });
      }
    }
    return doomed.map(({ revision }) => revision);
  }

  /** After the restore: those of them that are seen to be gone. */
  async removed(): Promise<NonNullable<RestoreRecord["removed"]>> {
    const left = await Promise.all(this.doomed.map((one) => this.cluster.kube.get(pathOfRef(one))));
    return this.doomed
      .filter((_, index) => !left[index])
      .map(({ resource, revision, ...metadata }) => ({
        resource: fullNameOf(resource),
        kind: resource.kind,
        metadata,
        revision,
      }));
  }

  /** At the kill: one sentence for each thing that a pass will not cover. */
  describeUntouched(): string[] {
    const missed = this.pins.flatMap(({ title, watches }) =>
      watches.streams
        .filter((stream) => this.isAuto && isWorthTouching(stream) && !seesATouch(stream, this.cluster))
        .map((stream) => {
          const why =
            this.obstacles.get(nameOfWatch(stream)) ??
            `it began too late; --touch auto,${resourceOf(stream)} waits for it`;
          return `the watch of ${nameOfWatch(stream)} by ${title} was not tested: ${why}`;
        }),
    );
    const unwatched = this.unwatched.map(
      (touch) => `no pinned pod watched ${pathOfRef(touch)}, so its touch tested nothing`,
    );
    return [...new Set([...missed, ...unwatched])];
  }
}
