import { rmSync } from "node:fs";
import { connect, createServer, type Server, type Socket } from "node:net";
import { paths } from "../../objects/paths.js";
import { Api, type Crd, type Endpoint } from "../shared/api.js";
import { ControlLoop, log } from "../shared/control-loop.js";
import { API_PORT, API_READY_FLAG, GATEWAY } from "../shared/spec.js";
import type { Host } from "../supervisor/host.js";

const CHECK_MS = 250;
const CHECK_TIMEOUT_MS = 4000;
/** What the kubelet and kube-proxy watch. */
const NODE_WATCHES = [paths.allPods, paths.nodes, "/api/v1/services", "/apis/discovery.k8s.io/v1/endpointslices"];

/**
 * The API's load balancer in a lab with real nodes. It also keeps `API_READY_FLAG` on each master.
 *
 * client-go resumes a watch after "connection refused". It relists after a reset, a 429, or a watch that lasted under a
 * second. So that a drill repeats, a client therefore loses its connection only once, and is then refused until an
 * API server is ready and its caches are warm. A master's own clients stay with its own API server for the same reason.
 */
export class ProbingBalancer {
  private ready: Host[] = [];
  private turn = 0;
  private listener: Server | undefined;
  private readonly backends = new Map<Socket, Host>();
  private readonly clients = new Map<Host, Api>();
  private afterNextCheck: (() => void)[] = [];
  private readonly loop = new ControlLoop("load balancer", CHECK_MS, () => this.probe());

  constructor(
    private readonly masters: () => Host[],
    private readonly administrator: Omit<Endpoint, "host" | "port">,
  ) {
    setImmediate(() => this.loop.start());
  }

  readonly accept = (client: Socket): void => {
    client.on("error", () => client.destroy());
    const candidates = this.ready.filter(({ running }) => running);
    const backend =
      candidates.find(({ address }) => address === client.remoteAddress) ?? candidates[this.turn++ % candidates.length];
    if (!backend) return void client.resetAndDestroy();

    const upstream = connect({ host: backend.address, port: API_PORT, noDelay: true });
    this.backends.set(client.setNoDelay(), backend);
    client.pipe(upstream).pipe(client, { end: false });
    client.on("close", () => {
      this.backends.delete(client);
      upstream.destroy();
    });
    // The client would be back at once, so first find out whether its API server has gone.
    upstream
      .on("error", () => undefined)
      .on("close", () => {
        if (client.destroyed) return;
        this.afterNextCheck.push(() => client.destroySoon());
        this.loop.wake();
      });
  };

  /** For a host that is off. Its clients are cut off after the next check, when it is known who is left. */
  check(): void {
    this.loop.wake();
  }

  private async probe(): Promise<void> {
    const waiting = this.afterNextCheck.splice(0);
    const masters = this.masters();
    const answers = await Promise.all(masters.map((host) => this.isReady(host)));
    const before = this.ready;
    this.ready = masters.filter((host, index) => answers[index] && host.running);

    if (this.ready.length > 0) this.listen();
    else this.refuse();
    for (const [client, backend] of this.backends) {
      const own = this.ready.find(({ address }) => address === client.remoteAddress);
      if (!this.ready.includes(backend) || (own && own !== backend)) client.destroy();
    }
    for (const act of waiting) act();

    for (const host of before.filter((one) => !this.ready.includes(one))) {
      log(`the API server of ${host.name} is not ready`);
      rmSync(host.path(API_READY_FLAG), { force: true });
    }
    for (const host of this.ready.filter((one) => !before.includes(one))) {
      log(`the API server of ${host.name} is ready`);
      host.write(API_READY_FLAG, "");
    }
  }

  private async isReady(host: Host): Promise<boolean> {
    const api =
      this.clients.get(host) ??
      new Api({ host: host.address, port: API_PORT, ...this.administrator }, CHECK_TIMEOUT_MS);
    this.clients.set(host, api);
    try {
      await api.send("GET", "/readyz");
      if (!this.ready.includes(host)) await warmCaches(api);
      return true;
    } catch {
      return false;
    }
  }

  private listen(): void {
    this.listener ??= createServer(this.accept)
      .on("error", (error) => log(`the load balancer cannot listen: ${error.message}`))
      .listen(API_PORT, GATEWAY);
  }

  private refuse(): void {
    this.listener?.close();
    this.listener = undefined;
  }
}

/** A cold cache answers 429 to an unlimited list from any revision, and starts to fill. */
async function warmCaches(api: Api): Promise<void> {
  const custom = (await api.list<Crd>(paths.crds)).flatMap(({ spec: { group, names, versions, conversion } }) => {
    // A conversion webhook may itself be waiting for the API.
    const listable = versions.filter(({ served }) => served && conversion?.strategy !== "Webhook");
    return listable.map(({ name }) => `/apis/${group}/${name}/${names.plural}`);
  });
  await Promise.all([...NODE_WATCHES, ...custom].map((path) => api.list(`${path}?resourceVersion=0`)));
}
