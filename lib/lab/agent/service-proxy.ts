import { readFileSync } from "node:fs";
import { paths } from "../../objects/paths.js";
import type { KubeObject, Service } from "../../objects/types.js";
import { Api } from "../shared/api.js";
import { ControlLoop } from "../shared/control-loop.js";
import { Informer } from "../shared/informer.js";
import { ip } from "../shared/ip.js";
import { Relay, type Backend } from "../shared/relay.js";
import { API_PORT, GATEWAY, KUBE_CA, SERVICE_ADDRESS } from "../shared/spec.js";
import { RETRY_MS } from "./kubelet.js";

const ENDPOINT_SLICES = "/apis/discovery.k8s.io/v1/endpointslices";

interface EndpointSlice extends KubeObject {
  ports?: { name?: string; port: number }[];
  endpoints?: { addresses: string[]; conditions?: { ready?: boolean } }[];
}

interface Route {
  from: Backend;
  to: Backend[];
}

/** Relays each ClusterIP on this host. It learns of them as kube-proxy does, and so it can go stale. */
export class ServiceProxy {
  private readonly api: Api;
  private readonly relays = new Map<string, Relay>();
  private routes = new Map<string, Route>();
  private running = new AbortController();

  constructor(identity: { cert: string; key: string }) {
    this.api = new Api({ host: GATEWAY, port: API_PORT, ca: readFileSync(KUBE_CA, "utf8"), ...identity });
    this.restart();
  }

  /** It relists. Its relays stay meanwhile, as rules in the kernel do. */
  restart(): void {
    this.running.abort();
    this.running = new AbortController();
    const { signal } = this.running;
    const wake = (): void => loop.wake();
    const options = { onDelete: wake, retryMs: RETRY_MS, signal };
    const services = new Informer<Service>(this.api, paths.allServices, wake, options);
    const slices = new Informer<EndpointSlice>(this.api, ENDPOINT_SLICES, wake, options);
    const loop = new ControlLoop("service proxy", 5000, async () => {
      const routes = routesOf(...(await Promise.all([services.list(), slices.list()])));
      if (!signal.aborted) await this.apply(routes);
    }).start(signal);
  }

  private async apply(routes: Route[]): Promise<void> {
    const before = this.routes;
    this.routes = new Map(routes.map((route) => [`${route.from.host}:${route.from.port}`, route]));
    for (const [key, { from }] of before) {
      if (this.routes.has(key)) continue;
      this.relays.get(key)?.refuse();
      this.relays.delete(key);
      if (!routes.some((route) => route.from.host === from.host)) await ip([`address flush dev lo to ${from.host}/32`]);
    }
    for (const [key, { from }] of this.routes) {
      if (this.relays.has(key)) continue;
      await ip([`address replace ${from.host}/32 dev lo`]);
      let turn = 0;
      const relay = new Relay(() => {
        const backends = this.routes.get(key)?.to ?? [];
        return backends[turn++ % backends.length];
      });
      relay.listen(from.host, from.port);
      this.relays.set(key, relay);
    }
  }
}

/** The TCP ports that have a ready endpoint. The API's own address is the gate's. */
function routesOf(services: Service[], slices: EndpointSlice[]): Route[] {
  return services.flatMap(({ metadata, spec: { clusterIP = "None", ports = [] } = {} }) => {
    if (["None", "", SERVICE_ADDRESS].includes(clusterIP)) return [];
    const own = slices.filter(
      (slice) =>
        slice.metadata.namespace === metadata.namespace &&
        slice.metadata.labels?.["kubernetes.io/service-name"] === metadata.name,
    );
    return ports
      .filter(({ protocol }) => protocol === "TCP")
      .map(({ name = "", port }) => ({
        from: { host: clusterIP, port },
        to: own.flatMap((slice) => backendsOf(slice, name)),
      }))
      .filter(({ to }) => to.length > 0);
  });
}

function backendsOf({ ports, endpoints }: EndpointSlice, portName: string): Backend[] {
  const port = ports?.find(({ name = "" }) => name === portName)?.port;
  const ready = (endpoints ?? []).filter(({ conditions }) => conditions?.ready !== false);
  return port === undefined ? [] : ready.flatMap(({ addresses }) => addresses.map((host) => ({ host, port })));
}
