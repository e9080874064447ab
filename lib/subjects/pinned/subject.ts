import { covers, scopeOf } from "../../checks/selectors.js";
import type { Master } from "../../cluster/masters.js";
import { outageOf, touchedIn } from "../../cluster/outage.js";
import { isTouchKind } from "../../cluster/outage-plan.js";
import { awaitPods, describePods, podsOf, runningOnSurvivor } from "../../cluster/placement.js";
import type { Pinned } from "../../cluster/workload.js";
import { inTime, waitOn, type Cluster } from "../../engine/cluster.js";
import { watchesBy } from "../../engine/host-evidence.js";
import { fullNameOf, qualifiedName } from "../../objects/discovery.js";
import { containerIdOf } from "../../objects/read.js";
import type { Pod } from "../../objects/types.js";
import type { PinnedRecord } from "../../snapshot/drill-record.js";
import type { ApiRequest, Stream } from "../../snapshot/snapshot.js";
import { NoVerdictError } from "../../support/errors.js";
import { notYet } from "../../support/wait.js";
import type { Subject } from "../subject.js";
import { placePinned, titleOfPinned } from "./placement.js";

const FULL_NAMES = {
  machines: "machines.machine.openshift.io",
  nodes: "nodes",
  csrs: "certificatesigningrequests.certificates.k8s.io",
};

const resourceOf = ({ resource, group }: Stream): string => qualifiedName(resource, group);
const resourcesOf = (watches: ApiRequest[]): string[] => watches.map(({ stream }) => resourceOf(stream));
const touchedKindsOf = ({ journal }: Cluster): string[] =>
  touchedIn(outageOf(journal))
    .filter(isTouchKind)
    .map((kind) => FULL_NAMES[kind]);

/** The full names of everything in `--touch`. */
export const touchedResourcesOf = (cluster: Cluster): string[] => [
  ...touchedKindsOf(cluster),
  ...(outageOf(cluster.journal).touches ?? []).map(({ resource }) => fullNameOf(resource)),
];

function seesATouch(stream: Stream, cluster: Cluster): boolean {
  if (touchedKindsOf(cluster).includes(resourceOf(stream))) return true;
  // Only the object's metadata is known here.
  const fieldSelector = stream.fieldSelector?.match(/\bmetadata\.[^,]*/g)?.join();
  return (outageOf(cluster.journal).touches ?? []).some(
    ({ resource, ...metadata }) =>
      fullNameOf(resource) === resourceOf(stream) && covers({ ...stream, fieldSelector }, { metadata }),
  );
}

const containerIdsOf = (pods: Pod[]): string[] =>
  pods.flatMap((pod) => (pod.spec?.containers ?? []).map(({ name }) => containerIdOf(pod, name))).sort();

/** One Deployment of `--pin`, followed through an outage. */
export class Pin implements Subject {
  readonly title: string;
  readonly user: string;
  /** For `drill.json`. It is filled in as the drill goes. */
  readonly record: PinnedRecord;
  private pods: Pod[] = [];
  /** Its containers that the survivor ran at the kill. */
  private onSurvivor: string[] = [];

  constructor(
    private readonly cluster: Cluster,
    private readonly pinned: Pinned,
  ) {
    this.title = titleOfPinned(pinned);
    this.user = pinned.user;
    this.record = { name: this.title, user: pinned.user, watched: [] };
  }

  async place(hosts: Master[]): Promise<string> {
    this.pods = await placePinned(this.cluster, this.pinned, hosts);
    return `${this.title} on ${[...new Set(this.pods.map(({ spec }) => spec?.nodeName))].join(" and ")}`;
  }

  /** A controller may wait for its Lease first. Until it watches, a touch would reach nothing that could go stale. */
  async warm(): Promise<void> {
    const { cluster } = this;
    const touched = touchedResourcesOf(cluster);
    let watches: ApiRequest[] = [];
    const waiting = waitOn(cluster, `a watch by ${this.title}`, cluster.deadlines.place, async () => {
      watches = await this.readWatches();
      const isEnough = watches.some(({ stream }) => touched.length === 0 || seesATouch(stream, cluster));
      return isEnough ? undefined : notYet(`${this.title} does not watch ${touched.join(" or ") || "anything"} yet`);
    });
    if (await inTime(cluster, waiting)) return;
    const narrow = watches.find(({ stream }) => touched.includes(resourceOf(stream)))?.stream;
    if (narrow) {
      throw new NoVerdictError(
        `${this.title} watches only some ${resourceOf(narrow)} (${scopeOf(narrow)}), and not the one that would be touched`,
        `Nothing was killed. Name one of those: --touch ${resourceOf(narrow)}/<namespace>/<name>.`,
      );
    }
    if (watches.length > 0) {
      throw new NoVerdictError(
        `${this.title} does not watch ${touched.join(" or ")}, so the drill would test nothing`,
        `Nothing was killed. Give --touch one that it watches: ${this.record.watched.join(", ")}.`,
      );
    }
    throw new NoVerdictError(
      `the audit logs show no watch by ${this.title}, as ${this.pinned.user}, so the drill would test nothing`,
      "Nothing was killed. Check its log and its permissions, and on a lab that --lab-bin gives it a binary.",
    );
  }

  async requireUnmoved(): Promise<void> {
    const pods = (await podsOf(this.cluster, this.pinned)) ?? [];
    const ids = containerIdsOf(this.pods);
    if (String(containerIdsOf(pods)) !== String(ids)) {
      throw new NoVerdictError(
        `${this.title} has restarted or moved since it was placed: ${describePods(pods)}`,
        "Nothing was killed.",
      );
    }
    await this.readWatches();
    this.onSurvivor = await runningOnSurvivor(this.cluster, ids);
  }

  async survived(): Promise<boolean> {
    if (this.onSurvivor.length === 0) return false;
    return (await runningOnSurvivor(this.cluster, this.onSurvivor)).length === this.onSurvivor.length;
  }

  /** Waits for its pods, and for each of its watches to be back. `restoredAt` is by the survivor's clock. */
  async awaitReturn(restoredAt: string): Promise<void> {
    const { cluster, pinned } = this;
    const { deadlines, journal } = cluster;
    const starting = awaitPods(cluster, pinned, pinned.replicas, () => true);
    this.record.ready = await inTime(cluster, starting);
    if (!this.record.ready) return;
    const watching = waitOn(cluster, `the watches of ${this.title}`, deadlines.watchersReturn, async () => {
      const watches = await watchesBy(cluster, outageOf(journal).survivor, pinned.user);
      const back = resourcesOf(watches.filter(({ atMs }) => atMs >= Date.parse(restoredAt)));
      const away = this.record.watched.filter((resource) => !back.includes(resource));
      return away.length === 0 ? undefined : notYet(`${this.title} has not resumed its watch of ${away.join(", ")}`);
    });
    await inTime(cluster, watching);
  }

  private async readWatches(): Promise<ApiRequest[]> {
    const { survivor, victims } = outageOf(this.cluster.journal);
    const logs = await Promise.all(
      [survivor, ...victims].map((host) => watchesBy(this.cluster, host, this.pinned.user)),
    );
    const isOfPlacedPod = ({ stream }: ApiRequest): boolean =>
      this.pods.some(({ metadata }) => stream.process.includes(metadata.uid ?? "none"));
    const watches = logs.flat().filter(isOfPlacedPod);
    // What was seen before stays, since an audit log may have been rotated since.
    this.record.watched = [...new Set([...this.record.watched, ...resourcesOf(watches)])].sort();
    return watches;
  }
}
