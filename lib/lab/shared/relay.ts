import { connect, createServer, type Server, type Socket } from "node:net";
import { log } from "./control-loop.js";

export interface Backend {
  host: string;
  port: number;
}

export function accepts(backend: Backend, timeout = 1000): Promise<boolean> {
  return new Promise((resolve) => {
    const socket = connect({ ...backend, timeout }, () => {
      resolve(true);
      socket.destroy();
    });
    socket
      .on("timeout", () => socket.destroy())
      .on("error", () => undefined)
      .on("close", () => resolve(false));
  });
}

/** Forwards TCP connections to whichever backend `choose` names at that moment. */
export class Relay {
  private readonly clients = new Map<Socket, string>();
  private listener: Server | undefined;

  constructor(
    private readonly choose: () => Backend | { path: string } | undefined,
    /** Called before the client learns that its backend has closed the connection, or never took it. */
    private readonly onBackendEnd: (wasReached: boolean) => void = () => undefined,
  ) {}

  readonly accept = (client: Socket): void => {
    const backend = this.choose();
    client.on("error", () => client.destroy());
    if (backend === undefined) {
      client.resetAndDestroy();
      return;
    }
    const upstream = connect({ ...backend, noDelay: true });
    this.clients.set(client.setNoDelay(), "host" in backend ? backend.host : backend.path);
    // A healthy API server also resets some connections, so a reset alone does not show that it is down.
    let wasReached = false;
    upstream.on("connect", () => (wasReached = true));
    upstream.on("end", () => this.onBackendEnd(true));
    upstream.on("error", () => {
      this.onBackendEnd(wasReached);
      client.destroy();
    });
    client.on("close", () => {
      this.clients.delete(client);
      upstream.destroy();
    });
    client.pipe(upstream).pipe(client);
  };

  listen(host: string, port: number, accept = this.accept): void {
    this.listener ??= createServer(accept)
      .on("error", (error) => log(`cannot listen on ${host}:${port}: ${error.message}`))
      .listen(port, host);
  }

  /** New connections are refused from now on, rather than accepted and dropped. */
  refuse(): void {
    this.listener?.close();
    this.listener = undefined;
  }

  /** Cuts the connections to one backend, or all. */
  drop(host?: string): void {
    for (const [client, backend] of this.clients) if (host === undefined || backend === host) client.destroy();
  }
}
