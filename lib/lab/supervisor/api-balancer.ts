import type { Socket } from "node:net";
import { Relay } from "../shared/relay.js";
import { API_PORT, GATEWAY } from "../shared/spec.js";

const HEALTH_CHECK_MS = 50;
/** Longer than the time between the deaths of two masters that are killed together. */
const FAILOVER_MS = 800;

/**
 * The load balancer of the API servers, on the gateway.
 *
 * client-go resumes a watch after "connection refused", but relists after a reset or a watch of under a second. So that
 * a drill is repeatable, this refuses connections while no API server is ready, and it does not send the clients of a
 * master that has died straight to one that is about to.
 */
export class ApiBalancer {
  private readonly relay = new Relay(
    () => this.choose(),
    () => this.check(),
  );
  private ready: string[] = [];
  private turn = 0;
  private lostAtMs = 0;

  /** `readyAddresses` is asked often, and at the moment that a backend closes a connection. */
  constructor(private readonly readyAddresses: () => string[]) {
    setInterval(() => this.check(), HEALTH_CHECK_MS);
  }

  /** For connections from outside the lab. */
  readonly accept = (client: Socket): void => this.relay.accept(client);

  check(): void {
    const before = this.ready;
    this.ready = this.readyAddresses();
    if (this.ready.length === 0) this.relay.refuse();
    else this.relay.listen(GATEWAY, API_PORT, (client) => this.acceptAfterFailover(client));
    for (const address of before.filter((one) => !this.ready.includes(one))) {
      this.lostAtMs = Date.now();
      // A kept connection would otherwise hang on an API server without its etcd.
      this.relay.drop(address);
    }
  }

  private acceptAfterFailover(client: Socket): void {
    const waitMs = this.lostAtMs + FAILOVER_MS - Date.now();
    if (waitMs <= 0) return this.accept(client);
    client.on("error", () => client.destroy());
    setTimeout(() => client.destroyed || this.accept(client), waitMs);
  }

  private choose(): { host: string; port: number } | undefined {
    this.check();
    const host = this.ready[this.turn++ % this.ready.length];
    return host === undefined ? undefined : { host, port: API_PORT };
  }
}
