import { readFileSync, rmSync, writeFileSync } from "node:fs";
import type { Node, Pod } from "../../objects/types.js";
import { Api } from "../shared/api.js";
import { ControlLoop } from "../shared/control-loop.js";
import { Informer } from "../shared/informer.js";
import { API_PORT, GATEWAY, KUBE_CA, KUBELET_STOPPED_FLAG, type HostConfig } from "../shared/spec.js";
import { ApiPods } from "./api-pods.js";
import { obtainCertificate } from "./certificates.js";
import { heartbeat, register } from "./heartbeat.js";
import { serveLogs } from "./log-server.js";
import type { RunningPod } from "./running-pod.js";
import { StaticPods } from "./static-pods.js";

const HEARTBEAT_MS = 2000;
/** In place of client-go's back-off, which would add seconds to each drill and change no outcome. */
export const RETRY_MS = 200;

/** The service `kubelet`. The containers belong to the runtime, and go on when it stops. */
export class Kubelet {
  private readonly ca = readFileSync(KUBE_CA, "utf8");
  private readonly staticPods: StaticPods;
  private apiPods: ApiPods | undefined;
  private podLoop: ControlLoop | undefined;
  private running: AbortController | undefined;

  constructor(
    private readonly host: HostConfig,
    private readonly onContainerStart: (name: string) => void,
  ) {
    this.staticPods = new StaticPods(host, () => this.podLoop?.wake());
  }

  get pods(): RunningPod[] {
    return [...this.staticPods.pods, ...(this.apiPods?.pods ?? [])];
  }

  start(): void {
    if (this.running) return;
    this.running = new AbortController();
    rmSync(KUBELET_STOPPED_FLAG, { force: true });
    this.staticPods.resume();
    void this.join(this.running.signal);
  }

  stop(): void {
    this.running?.abort();
    this.running = undefined;
    writeFileSync(KUBELET_STOPPED_FLAG, "");
    this.staticPods.pause();
    this.apiPods?.pause();
  }

  private async join(signal: AbortSignal): Promise<void> {
    const { host, ca } = this;
    const endpoint = { host: GATEWAY, port: API_PORT, ca };
    const bootstrapApi = new Api({ ...endpoint, token: host.bootstrapToken });
    const identity = await obtainCertificate(bootstrapApi, host, "client", signal);
    if (!identity || signal.aborted) return;
    const api = new Api({ ...endpoint, cert: identity, key: identity });
    const apiPods = (this.apiPods ??= new ApiPods(api, host, () => this.podLoop?.wake(), this.onContainerStart));

    // The only list of its pods. From here on it knows what its watch tells it.
    const wake = (): void => this.podLoop?.wake();
    const bound = new Informer<Pod>(api, apiPods.path, wake, { onDelete: wake, retryMs: RETRY_MS, signal });
    let node: Node | undefined;
    this.podLoop = new ControlLoop("pods", 1000, async () => {
      const pods = await bound.list();
      if (!node || signal.aborted) return;
      // The watch can tell of a pod a moment before the Node authorizer lets it have the pod's token.
      await apiPods.sync(pods, node, this.staticPods.pods).catch((error: unknown) => {
        this.podLoop?.wakeAfter(RETRY_MS);
        throw error;
      });
    }).start(signal);

    await new Promise<void>((registered) => {
      const loop: ControlLoop = new ControlLoop("heartbeat", HEARTBEAT_MS, async () => {
        // As a kubelet does, it registers once for each start. A Node that is deleted later stays deleted.
        if (!node) {
          node = await register(api, host).catch((error: unknown) => {
            loop.wakeAfter(RETRY_MS);
            throw error;
          });
          wake();
          registered();
        }
        await heartbeat(api, host);
      }).start(signal);
    });
    const serving = await obtainCertificate(api, host, "server", signal);
    if (serving && !signal.aborted) serveLogs(serving, ca, () => this.pods, signal);
  }
}
