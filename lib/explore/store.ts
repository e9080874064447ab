// A copy of the lab's etcd, with every change in the one order in which it was made.
import pMap from "p-map";
import { tolerate, type Api } from "../lab/shared/api.js";
import { groupOf, qualifiedName } from "../objects/discovery.js";
import type { KubeObject } from "../objects/types.js";
import { seconds } from "../support/duration.js";
import { notYet, waitFor } from "../support/wait.js";

export type Objects = ReadonlyMap<string, KubeObject>;

/** A creation has no `before`, and a removal no `after`. */
export interface Change {
  key: string;
  /** Such as `deployments.apps`. */
  resource: string;
  revision: number;
  atMs: number;
  before?: KubeObject;
  after?: KubeObject;
  /** Absent for the changes of Kubernetes itself. */
  by?: "controller" | "workload";
}

/** In base64, with numbers as text, as etcd's gateway has them. */
interface Entry {
  key: string;
  value?: string;
  mod_revision: string;
}

interface Range {
  header: { revision: string };
  kvs?: Entry[];
}

export const CANARY = { namespace: "kube-system", name: "quorum-drill-canary" };
const FILLER = "/quorum-drill/filler";
const EVERY_KEY = { key: btoa("\0"), range_end: btoa("\0") };
/** What is no object, or is the lab's own and changes all the time. */
const NOT_COPIED = new RegExp(
  `^(?!/registry/)|^/registry/(masterleases|peerserverleases)/|^/registry/leases/kube-system/(kube-)?apiserver-|/${CANARY.name}$`,
);
/** The resources whose keys still have the names of early releases. */
const OLD_NAMES: Record<string, string> = {
  specs: "services",
  minions: "nodes",
  controllers: "replicationcontrollers",
  ingress: "ingresses",
};
const CALLS_AT_ONCE = 8;

export const subjectOf = ({ before, after }: Change): KubeObject => (after ?? before) as KubeObject;

export class Store {
  objects = new Map<string, KubeObject>();
  changes: Change[] = [];
  revision = 0;
  private following = new AbortController();

  constructor(private readonly etcd: Api) {}

  /** Reads all, and follows from there. What differs from the copy counts as changed. */
  async follow(): Promise<void> {
    this.stop();
    const { signal } = (this.following = new AbortController());
    const { header, kvs = [] } = await this.etcd.create<Range>("/v3/kv/range", EVERY_KEY);
    const present = new Set(kvs.map(({ key }) => textOf(key)));
    for (const key of this.objects.keys())
      if (!present.has(key)) this.record({ key: base64(key), mod_revision: header.revision });
    for (const entry of kvs) this.record(entry);
    this.revision = Number(header.revision);

    const request = { create_request: { ...EVERY_KEY, start_revision: this.revision + 1 } };
    const replies = await this.etcd.stream<{ result?: { events?: { kv: Entry }[] } }>("/v3/watch", request, signal);
    void (async () => {
      for await (const { result } of replies) {
        for (const { kv } of signal.aborted ? [] : (result?.events ?? [])) {
          this.record(kv);
          this.revision = Number(kv.mod_revision);
        }
      }
    })();
  }

  stop(): void {
    this.following.abort();
  }

  /** etcd's own, which the copy may not have reached. */
  async currentRevision(): Promise<number> {
    return Number((await this.etcd.create<Range>("/v3/kv/range", { key: base64(FILLER) })).header.revision);
  }

  /** Returns once the copy has every change that was made before the call. */
  async catchUp(): Promise<void> {
    const revision = await this.currentRevision();
    await waitFor({ what: "the changes in the lab's etcd", timeoutMs: seconds(30), intervalMs: 1 }, () =>
      this.revision >= revision ? undefined : notYet(`revision ${this.revision} of ${revision}`),
    );
  }

  /** Past admission and finalizers. The API server and its watchers see it as any other write. */
  async write(key: string, object: KubeObject | undefined): Promise<void> {
    const value = object && base64(JSON.stringify(object));
    await this.etcd.create(object ? "/v3/kv/put" : "/v3/kv/deleterange", { key: base64(key), value });
  }

  /** Makes the store hold `wanted` again, owners first. Returns the keys that it had to write. */
  async putBack(wanted: Objects): Promise<string[]> {
    await this.catchUp();
    // An Event expires by itself, and one that was put back would stay.
    const keys = [...new Set([...this.objects.keys(), ...wanted.keys()])].filter((key) =>
      key.startsWith("/registry/events/") ? !wanted.has(key) : !isSame(this.objects.get(key), wanted.get(key)),
    );
    await pMap(keys, (key) => this.write(key, wanted.get(key)), { concurrency: CALLS_AT_ONCE });
    return keys;
  }

  /** Drops etcd's history, which would otherwise grow with every plan. */
  async compact(): Promise<void> {
    // 400: it is compacted that far already.
    await this.etcd.create("/v3/kv/compaction", { revision: this.revision }).catch(tolerate(400));
  }

  /** Moves the revision on, and changes no object. */
  async writeFiller(revisions: number): Promise<void> {
    const put = (): Promise<unknown> => this.etcd.create("/v3/kv/put", { key: base64(FILLER) });
    await pMap(Array.from({ length: revisions }), put, { concurrency: CALLS_AT_ONCE });
  }

  private record({ key: encoded, value, mod_revision }: Entry): void {
    const key = textOf(encoded);
    if (NOT_COPIED.test(key)) return;
    const before = this.objects.get(key);
    const after = value === undefined ? undefined : (JSON.parse(textOf(value)) as KubeObject);
    if (isSame(before, after)) return;
    if (after) this.objects.set(key, after);
    else this.objects.delete(key);
    const resource = resourceOf(key, (after ?? before) as KubeObject);
    this.changes.push({ key, resource, revision: Number(mod_revision), atMs: Date.now(), before, after });
  }
}

const base64 = (text: string): string => Buffer.from(text).toString("base64");
const textOf = (encoded: string): string => Buffer.from(encoded, "base64").toString();
const isSame = (a?: KubeObject, b?: KubeObject): boolean => a === b || JSON.stringify(a) === JSON.stringify(b);

export function resourceOf(key: string, { apiVersion = "", metadata }: KubeObject): string {
  const [plural = "", group] = [key.split("/").at(metadata.namespace ? -3 : -2), groupOf(apiVersion)];
  const isCustom = key.startsWith(`/registry/${group}/`);
  return qualifiedName(isCustom ? plural : (OLD_NAMES[plural] ?? plural), group);
}
