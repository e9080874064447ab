import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import type { Socket } from "node:net";
import { paths } from "../../objects/paths.js";
import { Api, type Crd } from "../shared/api.js";
import { ControlLoop } from "../shared/control-loop.js";
import { Relay } from "../shared/relay.js";
import { API_CERTS, API_PORT, API_READY_FLAG, GATEWAY, KUBE_CA, MANIFESTS, SERVICE_ADDRESS } from "../shared/spec.js";
import { Latch } from "./latch.js";

const STARTING_POLL_MS = 100;
const READY_POLL_MS = 1000;

/** Takes the connections from some addresses in place of the API server. */
export interface Detour {
  takes(address: string | undefined): boolean;
  relay: Relay;
}

/**
 * The in-cluster API address of one host.
 *
 * client-go resumes a watch after "connection refused", but lists again after a 429 or a dropped handshake. So that a
 * drill is repeatable, the address refuses connections until the local API server is ready and its caches are warm,
 * and from the moment that it is told to stop.
 */
export class ApiGate {
  private readonly relay: Relay;
  private readonly loop = new ControlLoop("api gate", READY_POLL_MS, () => this.probe());
  private local: Api | undefined;
  private hasApiServer = false;
  private readonly latch = new Latch();
  private closings = 0;

  constructor(
    private readonly apiServerRuns: () => boolean,
    private readonly detour?: Detour,
  ) {
    this.relay = new Relay(
      () => ({ host: this.hasApiServer ? "127.0.0.1" : GATEWAY, port: API_PORT }),
      (wasReached) => {
        if (!wasReached) this.relay.refuse();
      },
    );
    this.loop.start();
  }

  whenOpen(): Promise<void> {
    return this.latch.whenOpen();
  }

  wake(): void {
    this.loop.wake();
  }

  close(): void {
    this.latch.close();
    this.closings += 1;
    rmSync(API_READY_FLAG, { force: true });
    this.relay.refuse();
    this.relay.drop();
    this.detour?.relay.drop();
  }

  private readonly accept = (client: Socket): void =>
    (this.detour?.takes(client.remoteAddress) ? this.detour.relay : this.relay).accept(client);

  private async probe(): Promise<void> {
    if (!this.hasApiServer && readdirSync(MANIFESTS).some((file) => file.startsWith("kube-apiserver"))) {
      this.hasApiServer = true;
      this.close();
    }
    if (!this.hasApiServer) return this.relay.listen(SERVICE_ADDRESS, 443);
    if (!this.apiServerRuns()) return;

    const closings = this.closings;
    if (!(await this.isReady())) {
      rmSync(API_READY_FLAG, { force: true });
      return this.loop.wakeAfter(STARTING_POLL_MS);
    }
    if (closings !== this.closings) return;
    this.relay.listen(SERVICE_ADDRESS, 443, this.accept);
    writeFileSync(API_READY_FLAG, "");
    this.latch.open();
  }

  private async isReady(): Promise<boolean> {
    const read = (path: string): string => readFileSync(path, "utf8");
    const api = (this.local ??= new Api({
      host: "127.0.0.1",
      port: API_PORT,
      ca: read(KUBE_CA),
      cert: read(`${API_CERTS}/admin.crt`),
      key: read(`${API_CERTS}/admin.key`),
    }));
    try {
      await api.send("GET", "/readyz");
      if (!this.latch.isOpen) await Promise.all((await api.list<Crd>(paths.crds)).map((crd) => warmCache(api, crd)));
      return true;
    } catch {
      return false;
    }
  }
}

/** A cold cache answers 429 to an unlimited list from any revision, and starts to fill. */
function warmCache(api: Api, { spec }: Crd): Promise<unknown> {
  const served = spec.versions.filter((version) => version.served);
  return Promise.all(
    served.map(({ name }) => api.list(`/apis/${spec.group}/${name}/${spec.names.plural}?resourceVersion=0`)),
  );
}
