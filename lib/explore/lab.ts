// One small lab that serves many plans.
import { randomBytes } from "node:crypto";
import { closeSync, openSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { labFolder } from "../lab/registry.js";
import { Api } from "../lab/shared/api.js";
import { EXPLORED_NODE, SOCKETS, type HostOrders, type SocketName } from "../lab/shared/explored.js";
import { callJson } from "../lab/shared/json-http.js";
import { API_CERTS, ETCD_CERTS, KUBE_CA } from "../lab/shared/spec.js";

import { at, paths } from "../objects/paths.js";
import type { KubeObject } from "../objects/types.js";
import { minutes, seconds } from "../support/duration.js";
import { messageOf, NoVerdictError } from "../support/errors.js";
import { notYet, waitFor, withDeadline } from "../support/wait.js";
import { releasedLock } from "./locks.js";
import { Proxy } from "./proxy/proxy.js";
import { CANARY, Store, type Objects } from "./store.js";

const POLL_MS = 15;
/** How many looks in a row must find the lab idle and unchanged. */
const CALM_LOOKS = { afterReset: 2, afterInstall: 10 };
const CALL_MS = seconds(30);

export const newLabName = (): string => `explore-${randomBytes(3).toString("hex")}`;

export interface Backup {
  objects: Objects;
  changes: number;
}

export class ExploredLab {
  readonly api: Api;
  readonly store: Store;
  readonly proxy: Proxy;
  /** What every run begins with. */
  installed: Objects = new Map();
  private readonly etcd: Api;
  /** A socket's path may have 107 bytes, and the lab's folder may have more. */
  private readonly socketFolder: number;

  constructor(
    name: string,
    readonly signal: AbortSignal,
  ) {
    const host = join(labFolder(name), "hosts", EXPLORED_NODE.address);
    const read = (path: string): string => readFileSync(join(host, path), "utf8");
    const identity = (ca: string, stem: string): Record<"ca" | "cert" | "key", string> => ({
      ca: read(ca),
      cert: read(`${stem}.crt`),
      key: read(`${stem}.key`),
    });
    const client = (name: SocketName, ca: string, stem: string): Api =>
      new Api({ host: "127.0.0.1", socketPath: this.socket(name), ...identity(ca, stem) }, CALL_MS);
    this.socketFolder = openSync(join(host, SOCKETS), "r");
    this.api = client("api", KUBE_CA, `${API_CERTS}/admin`);
    this.etcd = client("etcd", `${ETCD_CERTS}/ca.crt`, `${ETCD_CERTS}/etcd`);
    this.store = new Store(this.etcd);
    this.proxy = new Proxy(this.socket("api"), identity(KUBE_CA, `${API_CERTS}/serving`), this.store);
  }

  async prepare(): Promise<void> {
    await Promise.all([this.proxy.listen(this.socket("proxy")), this.order("place"), this.store.follow()]);
    await this.restartControllerManager();
    await this.untilCalm(CALM_LOOKS.afterInstall, async () => {
      await this.store.catchUp();
      return this.store.changes.splice(0).map(({ key }) => key);
    });
    this.installed = new Map(this.store.objects);
  }

  async versions(): Promise<{ kubernetes: string; etcd: string }> {
    const { gitVersion } = await this.api.send<{ gitVersion: string }>("GET", "/version");
    const { version } = await this.etcd.create<{ version: string }>("/v3/maintenance/status", {});
    return { kubernetes: gitVersion, etcd: version };
  }

  order<Name extends keyof HostOrders>(name: Name): Promise<HostOrders[Name]> {
    return withDeadline({ what: `the lab's host (${name})`, timeoutMs: minutes(1), signal: this.signal }, () =>
      callJson<HostOrders[Name]>({ socketPath: this.socket("control") }, name, {}, minutes(1)).catch(
        (error: unknown) => {
          throw new NoVerdictError(`the lab's host could not do "${name}": ${messageOf(error)}`);
        },
      ),
    );
  }

  /** Ends the user's pods, and puts every object back as it was installed. */
  async reset(): Promise<void> {
    this.proxy.clear();
    await this.shutOut(() => this.order("remove"));
    // Kubernetes may make an object again before it has seen that the owner is gone.
    await this.untilCalm(CALM_LOOKS.afterReset, () => this.store.putBack(this.installed));
    await this.store.compact();
    this.store.objects = new Map(this.installed);
    this.store.changes = [];
    this.proxy.clear();
  }

  /** With SIGKILL. Its leader lock is released, which spares the next process the wait for it to expire. */
  async killController(): Promise<void> {
    await this.shutOut(() => this.order("kill"));
    await this.store.catchUp();
    for (const key of new Set(this.store.changes.flatMap(({ by, key }) => (by === "controller" ? key : [])))) {
      const released = releasedLock(this.store.objects.get(key));
      if (released) await this.store.write(key, released);
    }
  }

  /** Definitions that the controller installs stay for good, since the garbage collector takes 30 s to find new ones. */
  async keepDefinitions(): Promise<void> {
    const isNew = ([key, { kind }]: [string, KubeObject]): boolean =>
      ["CustomResourceDefinition", "APIService"].includes(kind ?? "") && !this.installed.has(key);
    const added = [...this.store.objects].filter(isNew);
    if (added.length === 0) return;
    this.installed = new Map([...this.installed, ...added]);
    await this.restartControllerManager();
  }

  async backUp(): Promise<Backup> {
    await this.order("backUp");
    await this.store.catchUp();
    return { objects: new Map(this.store.objects), changes: this.store.changes.length };
  }

  /** With no bump. The control plane restarts, as a restore requires, and the user's pods do not. */
  async restore({ objects, changes }: Backup): Promise<void> {
    this.store.stop();
    await this.order("restore");
    await this.until("the API server after the restore", () => this.api.send("GET", "/readyz"), 100);
    this.store.objects = new Map(objects);
    this.store.changes.length = changes;
    await this.store.follow();
    await this.untilCollecting();
  }

  /** Lets go of the lab, which is for its starter to stop. */
  close(): void {
    this.store.stop();
    this.proxy.close();

    closeSync(this.socketFolder);
  }

  private socket(name: SocketName): string {
    return `/proc/self/fd/${this.socketFolder}/${name}`;
  }

  /** A write that was already on its way still lands, so the others are waited for. */
  private async shutOut(kill: () => Promise<void>): Promise<void> {
    this.proxy.isShut = true;
    await kill();
    await this.until("the killed controller's connections to end", () =>
      this.proxy.inFlight + this.proxy.watches.length > 0 ? notYet("some are open") : undefined,
    );
    this.proxy.isShut = false;
  }

  /** So that its garbage collector knows every custom resource. */
  private async restartControllerManager(): Promise<void> {
    await this.order("restartControllerManager");
    await this.untilCollecting();
  }

  /** The controller manager is running once it has removed an object whose owner does not exist. */
  private async untilCollecting(): Promise<void> {
    const { namespace, name } = CANARY;
    const path = at(paths.core(namespace, "configmaps"), name);
    const ownerReferences = [{ apiVersion: "v1", kind: "ConfigMap", name: "nothing", uid: "none" }];
    await this.api.apply(path, { apiVersion: "v1", kind: "ConfigMap", metadata: { name, ownerReferences } });
    await this.until("the garbage collector", async () => (await this.api.get(path)) && notYet("it has not begun"), 50);
  }

  private async untilCalm(looks: number, changedKeys: () => Promise<string[]>): Promise<void> {
    let calm = 0;
    await this.until("the lab to come to rest", async () => {
      const { busy } = await this.order("pulse");
      const [changed] = await changedKeys();
      calm = changed ? 0 : calm + Number(!busy);
      return calm >= looks ? undefined : notYet(changed ? `${changed} changes` : "it is busy");
    });
  }

  private async until(what: string, probe: () => unknown, intervalMs = POLL_MS): Promise<void> {
    await waitFor({ what, timeoutMs: minutes(2), intervalMs, signal: this.signal }, async () => {
      try {
        return await probe();
      } catch (error) {
        if (error instanceof NoVerdictError) throw error;
        return notYet(messageOf(error));
      }
    });
  }
}
