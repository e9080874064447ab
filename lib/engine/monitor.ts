import type { Interval, Timeline } from "../checks/types.js";
import type { Snapshot } from "../snapshot/snapshot.js";
import { sleep } from "../support/wait.js";
import { currentRevision } from "./api.js";
import type { Cluster } from "./cluster.js";

const POLLS_PER_SAMPLE = 3;

/** Keeps a run's timeline: samples the API and etcd's revision in the background, and takes what the drill tells it. */
export class Monitor {
  private readonly timeline: Timeline = { intervals: [], revisions: [] };
  private readonly stopped = new AbortController();
  private clockOffsetMs = 0;

  constructor(private readonly timelineOf: (snapshot: Snapshot) => Timeline) {}

  watch({ kube, deadlines, journal }: Cluster): void {
    this.clockOffsetMs = journal.data.facts.clockOffsetMs ?? 0;
    const { signal } = this.stopped;
    const probe = kube.with({ signal, retryForMs: 0, requestTimeoutMs: 2 * deadlines.silence });
    const sample = async (): Promise<void> => {
      while (!signal.aborted) {
        const at = new Date().toISOString();
        const revision = await currentRevision(probe).catch(() => undefined);
        if (signal.aborted) return;
        if (revision) this.revision(revision);
        this.enter("api", "API", revision ? "Available" : "Unavailable", revision ? "Info" : "Error", at);
        await sleep(POLLS_PER_SAMPLE * deadlines.poll, signal).catch(() => undefined);
      }
    };
    void sample();
  }

  revision(revision: number): void {
    this.timeline.revisions.push({ at: new Date().toISOString(), revision });
  }

  /** The revisions read since a time of this machine, dated by the cluster's clock. */
  revisionsSince(sinceMs: number): Timeline["revisions"] {
    return this.timeline.revisions
      .filter(({ at }) => Date.parse(at) >= sinceMs)
      .map(({ at, revision }) => ({ at: new Date(Date.parse(at) + this.clockOffsetMs).toISOString(), revision }));
  }

  /** Ends the lane's open interval, unless that is already in this state, and opens the next. */
  enter(
    kind: Interval["kind"],
    subject: string,
    state: string,
    level: Interval["level"],
    at = new Date().toISOString(),
  ): void {
    const open = this.timeline.intervals.findLast(
      (one) => one.kind === kind && one.subject === subject && one.to === undefined,
    );
    if (open?.state === state) return;
    if (open) open.to = at;
    this.timeline.intervals.push({ kind, subject, state, level, from: at });
  }

  /** Opens an interval that may overlap others on its lane, and returns what ends it. */
  open(kind: Interval["kind"], subject: string, state: string, level: Interval["level"]): () => void {
    const interval: Interval = { kind, subject, state, level, from: new Date().toISOString() };
    this.timeline.intervals.push(interval);
    return () => void (interval.to ??= new Date().toISOString());
  }

  /** Ends one lane, or every lane of a kind. */
  leave(kind: Interval["kind"], subject?: string): void {
    for (const one of this.timeline.intervals) {
      if (one.kind === kind && one.subject === (subject ?? one.subject)) one.to ??= new Date().toISOString();
    }
  }

  /** Ends every lane but those of the masters and the API. */
  leaveSubjects(): void {
    for (const { kind } of this.timeline.intervals) if (kind !== "master" && kind !== "api") this.leave(kind);
  }

  /** What the run saw itself, and from its last snapshot the lanes that it did not follow. */
  timelineWith(snapshot: Snapshot | undefined, healedSince: boolean): Timeline {
    const { intervals, revisions } = this.timeline;
    if (!snapshot) return this.timeline;
    const beganMs = Date.parse(intervals[0]?.from ?? "");
    // A snapshot's times are whole seconds, so a successor of the same name can seem to begin a little early.
    const isFollowed = ({ kind, subject, from }: Interval): boolean =>
      intervals.some(
        (own) =>
          own.kind === kind && own.subject === subject && (!own.to || Date.parse(from) < Date.parse(own.to) - 1000),
      );
    const ownTime = (time: string | number): string =>
      new Date(new Date(time).getTime() - this.clockOffsetMs).toISOString();
    const recorded = this.timelineOf(snapshot)
      .intervals.map((one) => ({ ...one, from: ownTime(one.from), ...(one.to && { to: ownTime(one.to) }) }))
      .filter((one) => !isFollowed(one) && !(one.to && Date.parse(one.to) < beganMs))
      .map((one) =>
        healedSince && one.level === "Error" ? { ...one, to: one.to ?? ownTime(snapshot.capturedAtMs) } : one,
      );
    return { intervals: [...intervals, ...recorded], revisions };
  }

  stop(): void {
    this.stopped.abort();
  }
}
