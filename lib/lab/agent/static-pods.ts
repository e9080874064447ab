import { load } from "js-yaml";
import { createHash } from "node:crypto";
import { existsSync, readdirSync, readFileSync, watch } from "node:fs";
import { join } from "node:path";
import type { Pod } from "../../objects/types.js";
import { messageOf } from "../../support/errors.js";
import { ControlLoop, log } from "../shared/control-loop.js";
import { accepts } from "../shared/relay.js";
import { API_READY_FLAG, imageKey, KUBELET_STOPPED_FLAG, MANIFESTS, type HostConfig } from "../shared/spec.js";
import { ApiGate, type Detour } from "./api-gate.js";
import type { Container } from "./container.js";
import { Latch } from "./latch.js";
import { RunningPod } from "./running-pod.js";

const API_SERVER = "kube-apiserver";
/** These would spend their first seconds in back-off if they started before the API server. */
const API_CLIENTS = ["kube-controller-manager", "kube-scheduler"];
/** By now an API server's etcd client retries so seldom that a new process is quicker. */
const UNREADY_MS = 8000;

/** Runs what the manifest folder holds, with or without an API. */
export class StaticPods {
  private readonly byFile = new Map<string, RunningPod>();
  private readonly kubeletRuns = new Latch();
  private readonly loop = new ControlLoop("static pods", 1000, () => {
    if (this.kubeletRuns.isOpen) this.sync();
  });
  private readonly gate: ApiGate;

  constructor(
    private readonly host: HostConfig,
    private readonly onChange: () => void,
    detour?: Detour,
  ) {
    this.gate = new ApiGate(() => this.apiServer !== undefined, detour);
    watch(MANIFESTS, () => this.loop.wake());
    this.loop.start();
    if (host.livenessPorts) keepAlive(host.livenessPorts, () => this.apiServer);
  }

  get pods(): RunningPod[] {
    return [...this.byFile.values()];
  }

  /** It reads the folder first, so that it restarts no container of a manifest that has gone meanwhile. */
  resume(): void {
    try {
      this.sync();
    } catch (error) {
      log(`static pods: ${messageOf(error)}`);
    }
    this.kubeletRuns.open();
  }

  pause(): void {
    this.kubeletRuns.close();
  }

  private get apiServer(): Container | undefined {
    return this.pods
      .flatMap(({ containers }) => containers)
      .find(({ spec, running }) => spec.name === API_SERVER && running);
  }

  private sync(): void {
    const wanted = new Map(
      readdirSync(MANIFESTS)
        .filter((file) => !file.startsWith("."))
        .map((file) => [file, readFileSync(join(MANIFESTS, file), "utf8")]),
    );
    for (const [file, running] of this.byFile) {
      if (running.stopping || running.pod.metadata.uid === hashOf(wanted.get(file) ?? "")) continue;
      void running.stop().then(() => {
        this.byFile.delete(file);
        this.loop.wake();
      });
    }
    for (const [file, manifest] of wanted) if (!this.byFile.has(file)) this.byFile.set(file, this.start(manifest));
  }

  private start(manifest: string): RunningPod {
    const pod = load(manifest) as Pod;
    pod.metadata = { ...pod.metadata, name: `${pod.metadata.name}-${this.host.nodeName}`, uid: hashOf(manifest) };
    const { address, images } = this.host;
    return new RunningPod(pod, { hostIP: address, podIP: address }, ({ name, command = [], args = [], env = [] }) => {
      const image = images[imageKey(pod.metadata.namespace, name)];
      return {
        command: [...(image?.command ?? command), ...args, ...(image?.args ?? [])],
        imageID: image?.digest ?? "",
        env: Object.fromEntries(env.map(({ name, value = "" }) => [name, value])),
        precondition: async () => {
          if (API_CLIENTS.includes(name)) await this.gate.whenOpen();
          await this.kubeletRuns.whenOpen();
        },
        onDown: name === API_SERVER ? () => this.gate.close() : undefined,
        onChange: () => {
          this.gate.wake();
          this.onChange();
        },
      };
    });
  }
}

const hashOf = (manifest: string): string => createHash("md5").update(manifest).digest("hex");

/** The liveness probe of an API server: one that was ready, and has long been without its etcd, restarts when that is back. */
function keepAlive(etcdPorts: number[], apiServer: () => Container | undefined): void {
  let readyAtMs: number | undefined;
  new ControlLoop("liveness", 500, async () => {
    if (existsSync(API_READY_FLAG)) readyAtMs = Date.now();
    if (existsSync(KUBELET_STOPPED_FLAG)) return;
    if (readyAtMs === undefined || Date.now() - readyAtMs < UNREADY_MS) return;
    if ((await Promise.all(etcdPorts.map((port) => accepts({ host: "127.0.0.1", port })))).includes(false)) return;
    readyAtMs = undefined;
    await apiServer()?.interrupt(0);
  }).start();
}
