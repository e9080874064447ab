import { watchesNotBack } from "../../checks/pinned.js";
import { nameOfWatch, resourceOf } from "../../checks/pod-fates.js";
import { isTouchedRevision } from "../../checks/rewind.js";
import type { Master } from "../../cluster/masters.js";
import { outageOf } from "../../cluster/outage.js";
import { awaitPods, describePods, podsOf, runsOn } from "../../cluster/placement.js";
import type { Pinned } from "../../cluster/workload.js";
import { clusterTime } from "../../engine/clock.js";
import { inTime, waitOn, type Cluster } from "../../engine/cluster.js";
import type { Observed } from "../../engine/evidence.js";
import { isDeleting, isReady } from "../../objects/read.js";
import type { Pod } from "../../objects/types.js";
import type { PinnedPod, PinnedRecord } from "../../snapshot/drill-record.js";
import type { ApiRequest, Stream } from "../../snapshot/snapshot.js";
import { DeadlineError, NoVerdictError } from "../../support/errors.js";
import { notYet, type NotYet } from "../../support/wait.js";
import type { Subject } from "../subject.js";
import { Election } from "./leader.js";
import { watchesOnAnyMaster } from "./other-masters.js";
import { placePinned, titleOfPinned } from "./placement.js";
import { containerIdsOf, exitOf, processOf, recordOf } from "./pods.js";
import { seesATouch } from "./touches.js";
import { OpenWatches } from "./watches.js";

const distinct = (streams: Stream[], nameOf = nameOfWatch): string[] => [...new Set(streams.map(nameOf))].sort();
const isSame = (pod: Pod, { uid }: { uid?: string }): boolean => pod.metadata.uid === uid;

/** One workload of `--pin`, followed through an outage. */
export class Pin implements Subject {
  readonly title: string;
  readonly user: string;
  /** For `drill.json`. It is filled in as the drill goes. */
  readonly record: PinnedRecord & { pods: PinnedPod[] };
  readonly watches: OpenWatches;
  private placed: Pod[] = [];
  private readonly election: Election;

  constructor(
    private readonly cluster: Cluster,
    readonly pinned: Pinned,
  ) {
    this.title = titleOfPinned(pinned);
    this.user = pinned.user;
    this.record = { name: this.title, kind: pinned.kind, user: pinned.user, watched: [], pods: [] };
    // A DaemonSet's pods on the victims have watches of their own, such as of their Node, which the kill ends.
    const doomed = pinned.kind === "DaemonSet" ? outageOf(cluster.journal).victims : [];
    this.watches = new OpenWatches(cluster, pinned.user, () => this.placed.filter((pod) => !runsOn(pod, doomed)));
    this.election = new Election(cluster.kube);
  }

  async place(hosts: Master[]): Promise<string> {
    // An old pod's Lease tells that the new ones have one to wait for.
    await this.election.look(await this.currentPods());
    this.placed = await placePinned(this.cluster, this.pinned, hosts);
    return `${this.title} on ${[...new Set(this.placed.map(({ spec }) => spec?.nodeName))].join(" and ")}`;
  }

  /** A controller may wait for its Lease first. Until it watches, a touch would reach nothing that could go stale. */
  async warm(): Promise<void> {
    const { cluster, election, title, watches } = this;
    if (cluster.dryRun) return watches.read();
    await election.look(this.placed);
    let [seen, changedAtMs] = ["", Date.now()];
    const settling = waitOn(
      cluster,
      `the watches of ${title}`,
      cluster.deadlines.place + 2 * election.takeoverMs,
      async () => {
        const [{ vacant }] = await Promise.all([election.look(this.placed), watches.read()]);
        const state = JSON.stringify([vacant, watches.streams.length]);
        if (state !== seen) [seen, changedAtMs] = [state, Date.now()];
        if (vacant.length > 0) return notYet(`no new pod of ${title} holds the Lease ${vacant.join(" or ")}`);
        if (watches.streams.length === 0) return notYet(`the audit logs show no watch by ${title}, as ${this.user}`);
        const isSettled = Date.now() - changedAtMs >= cluster.deadlines.watchesSettle;
        return isSettled ? undefined : notYet(`${title} is still opening watches`);
      },
    );
    await settling.catch((error: unknown) => {
      if (!(error instanceof DeadlineError)) throw error;
      throw new NoVerdictError(
        `the drill would test nothing: ${error.message}`,
        "Nothing was killed. Check its log and its permissions, and on a lab that --lab-bin or --lab-image gives it a program.",
      );
    });
  }

  async requireUnmoved(): Promise<void> {
    const pods = await this.currentPods();
    const idsOf = (some: Pod[]): string => some.flatMap(containerIdsOf).sort().join();
    if (idsOf(pods) !== idsOf(this.placed)) {
      throw new NoVerdictError(
        `${this.title} has restarted or moved since it was placed: ${describePods(pods)}`,
        "Nothing was killed. Its log says why. If it crashed on an object that the drill made, name what to --touch.",
      );
    }
    const [{ leaders }] = await Promise.all([this.election.look(pods), this.watches.read()]);
    this.record.watched = distinct(this.watches.streams, resourceOf);
    this.record.pods = pods.map((pod) => {
      const own = this.watches.streams.filter(({ podUid }) => podUid === pod.metadata.uid);
      const touched = distinct(own.filter((stream) => seesATouch(stream, this.cluster)));
      return { ...recordOf(pod), watched: distinct(own), touched, led: leaders.includes(pod), process: "runs" };
    });
  }

  /** Whether any process that was placed still runs. */
  async survived(): Promise<boolean> {
    await this.lookAtProcesses(await this.currentPods());
    return this.record.pods.some(({ process }) => process === "runs");
  }

  /** Waits for its pods, its leader and each of its watches to be back, and gives a stale watch time to be noticed. */
  async awaitReturn(observed: Observed): Promise<void> {
    const { cluster, pinned, record } = this;
    const { watchersReturn, selfHeal } = cluster.deadlines;
    const awaitReady = async (): Promise<boolean> =>
      (record.ready = await inTime(
        cluster,
        awaitPods(cluster, pinned, pinned.replicas, () => true),
      ));
    if (!(await awaitReady())) return;
    const timeoutMs = watchersReturn + 2 * this.election.takeoverMs + selfHeal;
    const isBack = await inTime(
      cluster,
      waitOn(cluster, `the watches of ${this.title}`, timeoutMs, () => this.whatIsAway(observed)),
    );
    // It may have exited meanwhile.
    if (!isBack) await awaitReady();
  }

  private async whatIsAway({ restore, revisions }: Observed): Promise<NotYet | undefined> {
    const { cluster, record } = this;
    const restoredMs = Date.parse(restore?.at ?? "");
    // The log first: a process that ends later than this is then still seen with its watch open, and waited for.
    const watches = await watchesOnAnyMaster(cluster, this.user);
    const pods = await this.currentPods();
    await this.lookAtProcesses(pods);
    const { leaders } = await this.election.look(pods, restoredMs);
    for (const one of record.pods) one.leads = leaders.some((pod) => isSame(pod, one));

    const unreported = record.pods.find(
      (one) => one.process === "ended" && !one.exit && pods.some((pod) => isSame(pod, one)),
    );
    if (unreported) return notYet(`the pod ${unreported.name} has ended, and its kubelet has not said how`);
    if (!pods.every((pod) => isReady(pod) || isDeleting(pod))) return notYet(describePods(pods));
    const [away] = watchesNotBack(record, watches, restoredMs);
    if (away) return notYet(away);

    const nowMs = clusterTime(cluster.journal.data.facts).getTime();
    const mayYetHeal = (watch: ApiRequest): boolean =>
      watch.verb === "watch" &&
      watch.atMs >= Math.max(restoredMs, nowMs - cluster.deadlines.selfHeal) &&
      isTouchedRevision(watch.revision ?? 0, { touchedAt: restore?.touchedAt, revisions }) &&
      record.pods.some(({ uid, process }) => uid === watch.stream.podUid && process === "runs") &&
      !watches.some(({ stream, atMs }) => stream === watch.stream && atMs > watch.atMs);
    const suspect = watches.find(mayYetHeal);
    return suspect && notYet(`${this.title} may yet notice that its watch of ${suspect.stream.resource} is stale`);
  }

  private async lookAtProcesses(pods: Pod[]): Promise<void> {
    const { record } = this;
    for (const pod of pods) if (!record.pods.some((one) => isSame(pod, one))) record.pods.push(recordOf(pod));
    for (const one of record.pods) {
      const [placed, current] = [this.placed, pods].map((some) => some.find((pod) => isSame(pod, one)));
      if (!placed) Object.assign(one, current && recordOf(current));
      if (placed && one.process === "runs") one.process = await processOf(this.cluster, placed, current);
      // A pod that is being deleted was told to exit.
      if (placed && current && !isDeleting(current) && one.process === "ended")
        one.exit = exitOf(placed, current) ?? one.exit;
    }
  }

  private async currentPods(): Promise<Pod[]> {
    return (await podsOf(this.cluster, this.pinned)) ?? [];
  }
}
