import type { KubeObject } from "../../objects/types.js";
import { codeOf, messageOf } from "../../support/errors.js";
import { sleep } from "../../support/wait.js";
import type { Api } from "./api.js";
import { klog } from "./klog.js";

const log = klog("informer.ts");
const SHORT_WATCH_MS = 1000;
const MIN_WATCH_SECONDS = 300;

/** client-go's schedule: 0.8 s doubling to 30 s, stretched by up to 100 %, and forgotten after two quiet minutes. */
class Backoff {
  private nextMs = 0;
  private lastAt = 0;

  constructor(private readonly fixedMs?: number) {}

  wait(): Promise<void> {
    if (this.fixedMs !== undefined) return sleep(this.fixedMs);
    this.nextMs = Date.now() - this.lastAt > 120_000 ? 800 : Math.min(this.nextMs * 2, 30_000);
    this.lastAt = Date.now();
    return sleep(this.nextMs * (1 + Math.random()));
  }
}

interface InformerOptions {
  onDelete?: () => void;
  /** A fixed pause between tries, in place of the back-off. */
  retryMs?: number;
  signal?: AbortSignal;
}

const keyOf = ({ metadata }: KubeObject): string => `${metadata.namespace}/${metadata.name}`;

/**
 * A list-and-watch cache that behaves as client-go's does. It lists once. When a watch ends, or the connection is
 * refused, it resumes from the last revision that it saw; only another kind of error makes it list again.
 * Nothing here knows of restores: the stale cache follows from these rules.
 */
export class Informer<T extends KubeObject> {
  private objects = new Map<string, T>();
  private revision = "0";
  private synced: Promise<void> | undefined;
  private readonly refusedBackoff: Backoff;

  constructor(
    private readonly api: Api,
    private readonly path: string,
    private readonly onUpdate: (object: T) => void = () => undefined,
    private readonly options: InformerOptions = {},
  ) {
    this.refusedBackoff = new Backoff(options.retryMs);
  }

  /** Starts on first use, as controller-runtime's caches do. */
  async list(): Promise<T[]> {
    await (this.synced ??= new Promise((resolve) => void this.run(resolve)));
    return [...this.objects.values()];
  }

  private async run(onSynced: () => void): Promise<void> {
    const { retryMs, signal, onDelete } = this.options;
    const backoff = new Backoff(retryMs);
    log.info(`Starting reflector ${this.path}`);
    const firstPath = `${this.path}${this.path.includes("?") ? "&" : "?"}resourceVersion=0`;
    let lastProblem = "";
    for (let path = firstPath; !signal?.aborted; path = this.path) {
      try {
        const list = await this.api.send<{ items: T[]; metadata: { resourceVersion: string } }>("GET", path);
        const before = this.objects;
        this.objects = new Map(list.items.map((object) => [keyOf(object), object]));
        this.revision = list.metadata.resourceVersion;
        lastProblem = "";
        onSynced();
        list.items.forEach((object) => this.onUpdate(object));
        if ([...before.keys()].some((key) => !this.objects.has(key))) onDelete?.();
        while (!signal?.aborted) await this.watchOnce();
      } catch (error) {
        if (messageOf(error) !== lastProblem) log.warning(`watch of ${this.path} ended with: ${messageOf(error)}`);
        lastProblem = messageOf(error);
      }
      await backoff.wait();
    }
  }

  private async watchOnce(): Promise<void> {
    const startedAt = Date.now();
    const query = {
      allowWatchBookmarks: "true",
      resourceVersion: this.revision,
      timeoutSeconds: String(Math.floor(MIN_WATCH_SECONDS * (1 + Math.random()))),
    };
    const events = await this.api.watch<T>(this.path, query, this.options.signal).catch((error: unknown) => {
      if (codeOf(error) !== "ECONNREFUSED") throw error;
    });
    if (!events) return this.refusedBackoff.wait();

    let count = 0;
    for await (const { type, object } of events) {
      if (type === "ERROR") throw new Error((object as { message?: string }).message);
      count += 1;
      this.revision = object.metadata.resourceVersion ?? this.revision;
      if (type === "DELETED") {
        this.objects.delete(keyOf(object));
        this.options.onDelete?.();
      }
      if (type === "ADDED" || type === "MODIFIED") {
        this.objects.set(keyOf(object), object);
        this.onUpdate(object);
      }
    }
    if (count === 0 && Date.now() - startedAt < SHORT_WATCH_MS) throw new Error("very short watch");
  }
}
