import { once } from "node:events";
import http, { type IncomingMessage, type ServerResponse } from "node:http";
import https from "node:https";
import { connect, createServer, type Socket } from "node:net";
import { text } from "node:stream/consumers";
import { listen } from "./loopback.js";

export interface SeenRequest {
  method: string;
  url: string;
  headers: IncomingMessage["headers"];
  body: string;
}

/** Answers in the server's place, or calls `pass`. Doing neither leaves the request hanging. */
export type Fault = (response: ServerResponse, pass: () => void, request: SeenRequest) => void;

export interface FrontOptions {
  /** The origin of the real server, on loopback. */
  upstream: string;
  /** The front's own certificate. Without one it speaks plain HTTP. */
  tls?: https.ServerOptions;
  /** The authority to trust upstream, and a client certificate for it. */
  upstreamTls?: Pick<https.RequestOptions, "ca" | "cert" | "key">;
}

/** Answers as an API server does when it fails. */
export const answerStatus =
  (code: number, reason = "", message = ""): Fault =>
  (response) =>
    response.writeHead(code).end(JSON.stringify({ kind: "Status", status: "Failure", code, reason, message }));

/** A reverse proxy that records requests and answers some of them itself. */
export class HttpFront {
  url = "";
  port = 0;
  seen: SeenRequest[] = [];
  /** Each meets one request, in turn. */
  next: Fault[] = [];
  /** Meets every request once `next` is used up, until it is unset. */
  fault: Fault | undefined;
  readonly #server: http.Server;

  private constructor(readonly options: FrontOptions) {
    this.#server = options.tls ? https.createServer(options.tls) : http.createServer();
    this.#server.on("request", (request, response) => this.#handle(request, response).catch(() => response.destroy()));
  }

  static async start(options: FrontOptions): Promise<HttpFront> {
    const front = new HttpFront(options);
    front.port = await listen(front.#server);
    front.url = `${options.tls ? "https" : "http"}://127.0.0.1:${front.port}`;
    return front;
  }

  reset(): void {
    [this.seen, this.next, this.fault] = [[], [], undefined];
  }

  async stop(): Promise<void> {
    this.#server.close().closeAllConnections();
    await once(this.#server, "close");
  }

  async #handle(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { method = "GET", url = "/", headers } = request;
    const seen = { method, url, headers, body: await text(request) };
    this.seen.push(seen);
    const { upstream, upstreamTls } = this.options;
    const pass = (): void => {
      const client = upstream.startsWith("https:") ? https : http;
      const options = { ...upstreamTls, method, headers: { ...headers, host: new URL(upstream).host } };
      client
        .request(upstream + url, options, (answer) => {
          answer
            .on("error", () => response.destroy())
            .pipe(response.writeHead(answer.statusCode ?? 502, answer.headers));
        })
        .on("error", () => response.destroy())
        .end(seen.body);
    };
    const fault = this.next.shift() ?? this.fault;
    if (fault) fault(response, pass, seen);
    else pass();
  }
}

export interface TunnelProxy {
  port: number;
  /** The target and the credentials of each CONNECT. */
  tunnels: { target?: string; authorization?: string }[];
  stop(): void;
}

/** A forward proxy that leads every tunnel to one loopback port, whichever name is asked for. */
export async function startTunnelProxy(targetPort: number, address?: "::1"): Promise<TunnelProxy> {
  const tunnels: TunnelProxy["tunnels"] = [];
  const sockets: Socket[] = [];
  const server = http.createServer().on("connect", (request: IncomingMessage, client: Socket) => {
    tunnels.push({ target: request.url, authorization: request.headers["proxy-authorization"] });
    const upstream = connect(targetPort, "127.0.0.1");
    sockets.push(...[client, upstream].map((socket) => socket.on("error", () => undefined)));
    client.write("HTTP/1.1 200 OK\r\n\r\n");
    client.pipe(upstream).pipe(client);
  });
  const stop = (): void => {
    server.close();
    for (const socket of sockets) socket.destroy();
  };
  return { port: await listen(server, address), tunnels, stop };
}

/** The same for SOCKS 5. A tunnel's target is the name that was asked for, and is absent for an address. */
export async function startSocksProxy(targetPort: number, address?: "::1"): Promise<TunnelProxy> {
  const BY_NAME = 3;
  const tunnels: TunnelProxy["tunnels"] = [];
  const server = createServer((socket) => {
    socket.on("error", () => undefined);
    socket.once("data", () => {
      socket.write(Buffer.from([5, 0]));
      socket.once("data", (request) => {
        tunnels.push({ target: request[3] === BY_NAME ? request.subarray(5, -2).toString() : undefined });
        socket.write(Buffer.from([5, 0, 0, 1, 0, 0, 0, 0, 0, 0]));
        socket.pipe(connect(targetPort, "127.0.0.1").on("error", () => undefined)).pipe(socket);
      });
    });
  });
  return { port: await listen(server, address), tunnels, stop: () => void server.close() };
}
