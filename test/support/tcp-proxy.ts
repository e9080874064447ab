import { once } from "node:events";
import { connect, createServer, type Socket } from "node:net";
import { listen } from "./loopback.js";

/** A relay to a loopback port, which can fail in the ways a network does. */
export class TcpProxy {
  port = 0;
  /** How many connections it has taken. */
  accepted = 0;
  /** What happens to new connections. */
  mode: "relay" | "hang-up" | "silent" = "relay";
  readonly #sockets = new Set<Socket>();
  readonly #server = createServer({ noDelay: true }, (client) => this.#accept(client));

  private constructor(public targetPort: number) {}

  static async start(targetPort: number): Promise<TcpProxy> {
    const proxy = new TcpProxy(targetPort);
    proxy.port = await listen(proxy.#server);
    return proxy;
  }

  get isIdle(): boolean {
    return this.#sockets.size === 0;
  }

  dropAll(): void {
    for (const socket of this.#sockets) socket.destroy();
  }

  /** The connections made so far stay open and carry nothing more, as after a power cut. */
  silenceAll(): void {
    for (const socket of this.#sockets) socket.unpipe().resume();
  }

  async stop(): Promise<void> {
    this.#server.close();
    this.dropAll();
    await once(this.#server, "close");
  }

  #accept(client: Socket): void {
    this.accepted++;
    this.#track(client);
    if (this.mode === "hang-up") return void client.resume().end();
    if (this.mode === "silent") return void client.resume();
    const server = this.#track(connect({ host: "127.0.0.1", port: this.targetPort, noDelay: true }));
    client.on("close", () => server.destroy());
    server.on("error", () => client.destroy());
    client.pipe(server).pipe(client);
  }

  #track(socket: Socket): Socket {
    this.#sockets.add(socket);
    return socket.on("error", () => undefined).on("close", () => this.#sockets.delete(socket));
  }
}
