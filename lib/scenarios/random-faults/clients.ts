import {
  createObject,
  inTime,
  KubeError,
  letTimePass,
  notYet,
  waitOn,
  type Cluster,
  type KubeObject,
} from "../../api.js";
import type { History, Span, Write } from "./record.js";

const CONFIG_MAPS = "/api/v1/namespaces/default/configmaps";
const LABEL = "quorum-drill/clients";
const WRITERS = ["a", "b", "c", "d"];
const WATCHERS = ["first", "second", "third"];
const SHORTEST_PAUSE_MS = 200;
/** Each revision of an object holds all its writes so far. Past so many, writers slow down, or they would fill etcd. */
const WRITES_AT_FULL_SPEED = 1000;

export const pauseAfter = (writes: number): number => SHORTEST_PAUSE_MS * Math.max(1, writes / WRITES_AT_FULL_SPEED);

type Store = KubeObject & { data?: Record<string, string> };

/** Clients that write and watch through the API, and keep what they were told. Each write adds a key to a ConfigMap. */
export class Clients {
  private readonly writes: Write[] = [];
  private readonly spans: Span[] = [];
  private order = 0;

  private readonly writing = new AbortController();
  private readonly watching = new AbortController();
  private writers: Promise<unknown>[] = [];

  constructor(private readonly cluster: Cluster) {}

  async start(): Promise<void> {
    const { cluster } = this;
    const labels = { [LABEL]: cluster.journal.data.runId };
    for (const writer of WRITERS) {
      await createObject(cluster, {
        apiVersion: "v1",
        kind: "ConfigMap",
        metadata: { namespace: "default", name: this.nameOf(writer), labels },
      });
    }
    if (cluster.dryRun) return void (await Promise.all(WRITERS.map((writer) => this.write(writer))));
    for (const watcher of WATCHERS) void this.keepWatching(watcher);
    await waitOn(cluster, "the watchers to list", cluster.deadlines.command, () =>
      Promise.resolve(this.spans.length < WATCHERS.length ? notYet("not all have") : undefined),
    );
    this.writers = WRITERS.map((writer) => this.keepWriting(writer));
  }

  /** However slow the writers have become, each fault meets some writes. */
  writeNow(): void {
    if (!this.cluster.dryRun) this.writers.push(...WRITERS.map((writer) => this.write(writer)));
  }

  /** Ends the writes, lets the watchers catch up, and reads what is stored. */
  async finish(): Promise<Pick<History, "writes" | "spans" | "stored">> {
    const { cluster, writes, spans } = this;
    this.writing.abort();
    await Promise.all(this.writers);
    await inTime(cluster, this.catchUp());
    this.stop();
    const stores = await Promise.all(WRITERS.map((writer) => cluster.kube.get<Store>(this.pathOf(writer)))).catch(
      (error: unknown) => {
        if (!(error instanceof KubeError)) throw error;
      },
    );
    return { writes, spans, stored: stores?.flatMap((store) => Object.keys(store?.data ?? {})) };
  }

  stop(): void {
    this.writing.abort();
    this.watching.abort();
  }

  private nameOf(writer: string): string {
    return `quorum-drill-${this.cluster.journal.data.runId}-${writer}`;
  }

  private pathOf(writer: string): string {
    return `${CONFIG_MAPS}/${this.nameOf(writer)}`;
  }

  /** One attempt, so that no write is made twice. Whatever fails may have been stored all the same. */
  private async write(writer: string): Promise<Write> {
    const { kube, deadlines } = this.cluster;
    const write: Write = { id: `${writer}${++this.order}`, order: this.order };
    this.writes.push(write);
    const written = await kube
      .with({ retryForMs: 0, requestTimeoutMs: 2 * deadlines.silence })
      .patch<Store>(this.pathOf(writer), { data: { [write.id]: "", last: write.id } })
      .catch(() => undefined);
    if (written) write.revision = Number(written.metadata.resourceVersion);
    return write;
  }

  private async keepWriting(writer: string): Promise<void> {
    const signal = AbortSignal.any([this.writing.signal, this.cluster.signal]);
    while (!signal.aborted) {
      await this.write(writer);
      await letTimePass({ ...this.cluster, signal }, pauseAfter(this.writes.length)).catch(() => undefined);
    }
  }

  /** As client-go does: it resumes from the last revision that it saw, and lists again only after a 410. */
  private async keepWatching(watcher: string): Promise<void> {
    const { deadlines, journal } = this.cluster;
    const signal = AbortSignal.any([this.watching.signal, this.cluster.signal]);
    const kube = this.cluster.kube.with({ signal, retryForMs: 0, requestTimeoutMs: 3 * deadlines.silence });
    const labelSelector = `${LABEL}=${journal.data.runId}`;
    let span: Span | undefined;
    while (!signal.aborted) {
      try {
        if (!span) {
          const listedAt = Number((await kube.list(CONFIG_MAPS, { labelSelector })).resourceVersion);
          this.spans.push((span = { watcher, order: ++this.order, listedAt, events: [] }));
        }
        const { events, listedAt } = span;
        await kube.watch<Store>(
          CONFIG_MAPS,
          { labelSelector, resourceVersion: String(events.at(-1)?.revision ?? listedAt) },
          ({ object }) => {
            if (!signal.aborted)
              events.push({ id: object.data?.last ?? "", revision: Number(object.metadata.resourceVersion) });
          },
        );
      } catch (error) {
        if (error instanceof KubeError && error.status === 410) span = undefined;
      }
      await letTimePass({ ...this.cluster, signal }, SHORTEST_PAUSE_MS).catch(() => undefined);
    }
  }

  /** Writes until each watcher has seen the latest write. What it has not seen by then, it has missed. */
  private catchUp(): Promise<void> {
    const { cluster } = this;
    let last: Write | undefined;
    let sentAtMs = 0;
    return waitOn(cluster, "the watchers to catch up", cluster.deadlines.watchersReturn, async () => {
      const behind = WATCHERS.filter(
        (name) => !this.spans.findLast(({ watcher }) => watcher === name)?.events.some(({ id }) => id === last?.id),
      );
      if (behind.length === 0) return undefined;
      if (Date.now() - sentAtMs > 2 * cluster.deadlines.poll) [last, sentAtMs] = [await this.write("a"), Date.now()];
      return notYet(`${behind.join(" and ")} behind`);
    });
  }
}
