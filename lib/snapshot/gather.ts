import { dump } from "js-yaml";
import { mkdir, rename, rm, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { hasStatus, PermissionError, type Kube, type Query } from "../access/kube.js";
import { collectionOf, fullNameOf, type Resource } from "../objects/discovery.js";
import { APPROVER, MACHINE_NAMESPACE } from "../objects/names.js";
import { at, paths } from "../objects/paths.js";
import { isReady, nameOf } from "../objects/read.js";
import type { KubeObject, Node, Pod } from "../objects/types.js";
import { seconds } from "../support/duration.js";
import { messageOf } from "../support/errors.js";
import { groupBy } from "../support/group-by.js";
import { linesToScan } from "./components.js";
import {
  CORE_COLLECTIONS,
  CRDS,
  identityOf,
  MACHINES,
  OTHER_COLLECTIONS,
  pathOf,
  PODS,
  type Collection,
} from "./gather-collections.js";
import { COMPONENT_LOG, componentPods, ETCD_LOG, failingEtcdPods } from "./gather-components.js";
import { keptFieldsOf, withoutUrlPasswords } from "./gather-fields.js";
import { IDENTITY_ONLY, wantedFieldsOf, type Wanted } from "./gather-included.js";
import { fileName, folderOf, objectFile } from "./gather-paths.js";
import { NOT_SERVED_FILE, RESOURCES_FOLDER } from "./layout.js";

/** A kubelet that is slow to serve a log must not hold up the snapshot. */
const LOG_RETRY_MS = seconds(5);
/** Every Node has a remediation agent. */
const PODS_AT_ONCE = 8;

interface LogChoice {
  wants?: (container: string) => boolean;
  query?: Query;
  /** A container that has not started, or whose last log the kubelet has dropped, is no cause for a warning. */
  mayBeAbsent?: true;
}

/** Writes a must-gather into one root. It reads a Secret or a ConfigMap only for `gatherResource`. */
export class Gatherer {
  /** What could not be collected. The checks that need it will be `unknown`. */
  readonly warnings: string[] = [];
  /** By namespace and name. Several parts of a snapshot can add pods to one namespace's List, and at once. */
  private readonly pods = new Map<string, Map<string, Pod>>();
  private podListWritten: Promise<unknown> = Promise.resolve();
  /** The errors behind those, by what was attempted. */
  readonly failures = new Map<string, unknown>();

  constructor(
    private readonly kube: Kube,
    readonly root: string,
    /** The time by the cluster's clock. */
    private readonly now = () => new Date(),
  ) {}

  /** Nodes and their Leases, Machines, CSRs, and the approver's pod and logs. */
  async gatherCore(): Promise<void> {
    await this.write("version", "quorum-drill\ngather\n");
    await this.write("timestamp", `${this.now().toISOString().replace("T", " ").replace("Z", " +0000 UTC")}\n`);
    await Promise.all(CORE_COLLECTIONS.map((collection) => this.collect(collection)));
    // Last, so that the log covers every object.
    await this.gatherLogs(APPROVER.namespace);
  }

  async gatherAll(): Promise<void> {
    await Promise.all([
      this.gatherCore(),
      this.gatherLogs(MACHINE_NAMESPACE),
      this.attempt("the components under test", () => this.gatherComponents()),
      ...OTHER_COLLECTIONS.map((collection) => this.collect(collection)),
      ...CRDS.map((name) => this.attempt(name, () => this.collectCrd(name))),
      ...[paths.nodes, paths.machines, paths.csrs].map((path) =>
        this.attempt(path, () => this.compareWatchCache(path)),
      ),
    ]);
  }

  /** The logs of a namespace's pods, except those on Nodes that cannot answer. */
  async gatherLogs(namespace: string): Promise<void> {
    await this.attempt(`logs in ${namespace}`, async () => {
      const pods = await this.kube.list<Pod>(paths.pods(namespace));
      for (const pod of await this.onReadyNodes(pods.items)) await this.gatherLogsOf(pod);
    });
  }

  /** Every object of any resource: who it is, and what else is `wanted`. Of a Secret, never more. */
  gatherResource(resource: Resource, wanted: Wanted): Promise<void> {
    const name = fullNameOf(resource);
    const kept = (object: KubeObject): unknown => wantedFieldsOf(object, name === "secrets" ? IDENTITY_ONLY : wanted);
    return this.attempt(name, async () => {
      const { items } = await this.kube.list<KubeObject>(collectionOf(resource));
      const lines = items.map((item) => withoutUrlPasswords(JSON.stringify(kept(item))));
      await this.write(`${RESOURCES_FOLDER}/${fileName(name)}.json`, `{"items":[\n${lines.join(",\n")}\n]}\n`);
    });
  }

  /** The pods of a controller under test, and the ends of their logs. */
  async gatherPods(pods: Pod[]): Promise<void> {
    await this.writePods(pods);
    for (const pod of await this.onReadyNodes(pods))
      await this.gatherLogsOf(pod, { query: COMPONENT_LOG, mayBeAbsent: true });
  }

  writeObject(kind: Pick<Collection, "group" | "plural">, object: KubeObject): Promise<void> {
    return this.writeYaml(objectFile(kind, object), keptFieldsOf(kind, object));
  }

  async write(file: string, content: string): Promise<void> {
    await mkdir(dirname(join(this.root, file)), { recursive: true });
    await writeFile(join(this.root, file), content);
  }

  /** Turns a failure into a warning, unless the run is being cancelled. */
  async attempt(what: string, work: () => Promise<void>): Promise<void> {
    try {
      await work();
    } catch (error) {
      this.kube.options.signal?.throwIfAborted();
      this.failures.set(what, error);
      this.warnings.push(`${what} could not be gathered: ${messageOf(error)}`);
    }
  }

  private writeYaml(file: string, value: object): Promise<void> {
    // The reader tells a cut file by the order of its keys.
    const yaml = dump(value, { lineWidth: -1, noRefs: true, skipInvalid: true, sortKeys: true });
    return this.write(file, `---\n${withoutUrlPasswords(yaml)}`);
  }

  private collect(collection: Collection): Promise<void> {
    const { plural, namespace, fieldSelector, keep, asList } = collection;
    return this.attempt(plural, async () => {
      const query: Query = fieldSelector ? { fieldSelector } : {};
      const listing = await this.kube.listIfServed<KubeObject>(pathOf(collection), query);
      if (!listing) return collection === MACHINES ? this.recordNotServed(collection) : undefined;
      const items = keep ? listing.items.map(keep) : listing.items;
      if (plural === PODS.plural && namespace) return this.writePodsOf(namespace, items);
      // An empty List says "none", where no file would say "not collected".
      if (asList || (items.length === 0 && !fieldSelector)) {
        return this.writeList(collection, namespace ?? (collection.namespaced ? "default" : undefined), items);
      }
      for (const item of items) await this.writeObject(collection, item);
    });
  }

  private writeList(collection: Collection, namespace: string | undefined, objects: KubeObject[]): Promise<void> {
    const { group, version, kind, plural } = collection;
    const items = objects.map((object) => keptFieldsOf(collection, object));
    const list = { apiVersion: group ? `${group}/${version}` : version, items, kind: `${kind}List`, metadata: {} };
    return this.writeYaml(join(folderOf(group, namespace), `${plural}.yaml`), list);
  }

  private async writePods(pods: Pod[]): Promise<void> {
    for (const [namespace, own] of groupBy(pods, ({ metadata }) => metadata.namespace ?? "")) {
      await this.writePodsOf(namespace, own);
    }
  }

  /** Each pod beside its logs, and all of them in the List from which omc reads them. */
  private async writePodsOf(namespace: string, pods: Pod[]): Promise<void> {
    const listed = this.pods.get(namespace) ?? new Map<string, Pod>();
    this.pods.set(namespace, listed);
    for (const pod of pods) listed.set(nameOf(pod), pod);
    const writeList = (): Promise<void> => this.writeList(PODS, namespace, [...listed.values()]);
    await (this.podListWritten = this.podListWritten.then(writeList, writeList));
    for (const pod of pods) await this.writeObject(PODS, pod);
  }

  /** An API server that has just started answers 404 for a resource that it does have, so the definition decides. */
  private async recordNotServed({ plural, group, namespace }: Collection): Promise<void> {
    const name = `${plural}.${group}`;
    // An empty file says that there may be Machines, where no file would say nothing.
    if (await this.kube.get(at(paths.crds, name)))
      return this.write(join(folderOf(group, namespace), `${plural}.yaml`), "");
    await this.write(NOT_SERVED_FILE, `${JSON.stringify({ resources: [name] })}\n`);
  }

  private async gatherComponents(): Promise<void> {
    const [{ components, controlPlane }, etcds] = await Promise.all([
      componentPods(this.kube),
      failingEtcdPods(this.kube),
    ]);
    await this.writePods([...components, ...controlPlane]);
    const waiting = await this.onReadyNodes([...components, ...etcds]);
    const work = async (): Promise<void> => {
      for (let pod = waiting.pop(); pod; pod = waiting.pop()) {
        const { namespace = "", name } = pod.metadata;
        const wants = (container: string): boolean => linesToScan({ namespace, pod: name, container }) > 0;
        const query = etcds.includes(pod) ? ETCD_LOG : COMPONENT_LOG;
        await this.gatherLogsOf(pod, { wants, query, mayBeAbsent: true });
      }
    };
    await Promise.all(Array.from({ length: PODS_AT_ONCE }, work));
  }

  private async onReadyNodes(pods: Pod[]): Promise<Pod[]> {
    if (pods.length === 0) return [];
    const ready = new Set((await this.kube.list<Node>(paths.nodes)).items.filter(isReady).map(nameOf));
    return pods.filter(({ spec }) => ready.has(spec?.nodeName ?? ""));
  }

  private async gatherLogsOf(pod: Pod, choice: LogChoice = {}): Promise<void> {
    const containers = (pod.status?.containerStatuses ?? []).filter(({ name }) => choice.wants?.(name) ?? true);
    await Promise.all(
      containers.flatMap(({ name, restartCount }) => [
        this.gatherLog(pod, name, "current", choice),
        ...(restartCount ? [this.gatherLog(pod, name, "previous", choice)] : []),
      ]),
    );
  }

  private async collectCrd(name: string): Promise<void> {
    const crd = await this.kube.get<KubeObject>(at(paths.crds, name));
    if (crd) await this.writeObject({ group: "apiextensions.k8s.io", plural: "customresourcedefinitions" }, crd);
  }

  private async gatherLog(
    pod: Pod,
    container: string,
    instance: "current" | "previous",
    choice: LogChoice,
  ): Promise<void> {
    const { namespace = "", name } = pod.metadata;
    const podFolder = join(this.root, "namespaces", namespace, "pods", fileName(name));
    const folder = join(podFolder, fileName(container), fileName(container), "logs");
    const query = { ...choice.query, container, timestamps: "true", previous: String(instance === "previous") };
    const kube = this.kube.with({ retryForMs: LOG_RETRY_MS });
    const save = async (file: string, extra: Record<string, string>): Promise<void> => {
      // A failed download must not cost the copy that an earlier look kept.
      const draft = join(folder, ".draft-" + file);
      try {
        await kube.download(at(paths.pods(namespace), name, "log"), { ...query, ...extra }, draft);
        await rename(draft, join(folder, file));
      } finally {
        await rm(draft, { force: true });
      }
    };
    await mkdir(folder, { recursive: true });
    await this.attempt(`the ${instance} log of ${name}/${container}`, () =>
      save(`${instance}.log`, {}).catch((error: unknown) => {
        if (choice.mayBeAbsent && hasStatus(error, 400, 404)) return;
        if (error instanceof PermissionError || hasStatus(error, 400, 404)) throw error;
        return save(`${instance}.insecure.log`, { insecureSkipTLSVerifyBackend: "true" });
      }),
    );
  }

  /** A list from the API server's cache between two from etcd, to tell a stale server from a stale controller. */
  private async compareWatchCache(path: string): Promise<void> {
    const lists: Record<string, object> = {};
    const queries = { consistent: {}, cached: { resourceVersion: "0" }, consistentAfter: {} };
    for (const [name, query] of Object.entries<Query>(queries)) {
      const listing = await this.kube.listIfServed<KubeObject>(path, query);
      if (!listing) return;
      lists[name] = { metadata: { resourceVersion: listing.resourceVersion }, items: listing.items.map(identityOf) };
    }
    await this.write(`watch-cache/${path.split("/").at(-1)}.json`, JSON.stringify(lists, null, 2));
  }
}
