import { outageOf } from "../../cluster/outage.js";
import { clusterTime } from "../../engine/clock.js";
import type { Cluster } from "../../engine/cluster.js";
import { watchesBy } from "../../engine/host-evidence.js";
import type { Pod } from "../../objects/types.js";
import type { Stream } from "../../snapshot/snapshot.js";
import { seconds } from "../../support/duration.js";
import { groupBy } from "../../support/group-by.js";

/** A cache whose watch has timed out opens the next one sooner than this. */
const REOPENS_WITHIN_MS = seconds(10);

/** What some pods are watching before the kill, as the masters' audit logs show it. */
export class OpenWatches {
  private readonly open = new Map<string, Stream>();

  constructor(
    private readonly cluster: Cluster,
    private readonly user: string,
    private readonly pods: () => Pod[],
  ) {}

  get streams(): Stream[] {
    return [...this.open.values()];
  }

  /** What a log no longer mentions stays as it was, since the log may have been rotated. */
  async read(): Promise<void> {
    const { dryRun, ssh, journal } = this.cluster;
    const { survivor, victims, facts } = outageOf(journal);
    // This only reads, so a dry run may. It has placed no pod, and goes by those that there are.
    const access = { ...this.cluster, dryRun: undefined, ssh: ssh.with({ insteadOfRun: undefined }) };
    const logs = await Promise.all([survivor, ...victims].map((host) => watchesBy(access, host, this.user)));
    const uids = this.pods().map(({ metadata }) => metadata.uid);
    const watches = logs.flat().filter(({ stream }) => dryRun ?? uids.includes(stream.podUid));
    const sinceMs = clusterTime(facts).getTime() - REOPENS_WITHIN_MS;
    for (const [key, ofStream] of groupBy(watches, ({ stream }) => JSON.stringify(stream))) {
      // One that ran until its timeout was opened again, which an old API server has not logged yet.
      const stream = ofStream.find(
        ({ atMs, endedMs = Infinity, timeoutMs = Infinity }) => endedMs > sinceMs || endedMs - atMs >= timeoutMs,
      )?.stream;
      if (stream) this.open.set(key, stream);
      else this.open.delete(key);
    }
  }
}
