// Stands between the pinned pods and the API server. Their own token goes through, so their own RBAC applies.
import { once } from "node:events";
import type { IncomingHttpHeaders, IncomingMessage } from "node:http";
import {
  createSecureServer,
  type Http2SecureServer,
  type Http2ServerRequest,
  type Http2ServerResponse,
} from "node:http2";
import { Agent, request as httpsRequest } from "node:https";
import type { Duplex } from "node:stream";
import { buffer } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { connect, createSecureContext, type ConnectionOptions } from "node:tls";
import { subjectOf, type Change, type Store } from "../store.js";
import { isWrite, requestOf, type Request } from "./request.js";
import { Watch } from "./watch.js";
import { encodingOf, identityIn, statusOf } from "./wire.js";

/** What the caller of a write gets. */
export type Fate = "answer" | "timeout" | "silence";

/** How a perturbation takes part. */
export interface Rules {
  /** Before a request is passed on. True answers it with a timeout instead. */
  before?(request: Request): boolean | void;
  /** After a write that changed something, and before its answer. */
  afterWrite?(request: Request, change: Change): Fate;
  onWatch?(watch: Watch): void;
}

/** They belong to one hop. Without `accept-encoding` the answers come uncompressed, and can be read. */
const NOT_PASSED = /^(:.*|connection|keep-alive|transfer-encoding|te|host|expect|accept-encoding)$/;
const TIMEOUT = statusOf(504, "Timeout", "Timeout: request did not complete within requested timeout");
/** A controller in a tight loop must not fill the memory. */
const MOST_REQUESTS = 20_000;
const KEPT_LAST = 100;

const passed = (headers: IncomingHttpHeaders): IncomingHttpHeaders =>
  Object.fromEntries(Object.entries(headers).filter(([name]) => !NOT_PASSED.test(name)));

export class Proxy {
  rules: Rules = {};
  requests: Request[] = [];
  /** By resource, how many changes its watches have told of. */
  delivered = new Map<string, number>();
  /** The requests that await an answer. An open watch is not one. */
  inFlight = 0;
  /** While the controller is being killed, nothing more gets through. */
  isShut = false;
  private opened: Watch[] = [];
  private readonly server: Http2SecureServer;
  private readonly upstream: ConnectionOptions;
  private readonly agent: Agent;

  constructor(
    private readonly apiSocket: string,
    { ca, cert, key }: Record<"ca" | "cert" | "key", string>,
    private readonly store: Store,
  ) {
    this.upstream = { host: "127.0.0.1", secureContext: createSecureContext({ ca }) };
    this.agent = new Agent({ keepAlive: true, ...this.upstream });
    this.server = createSecureServer({ cert, key, allowHTTP1: true, maxSessionMemory: 1000 }, (incoming, response) => {
      // What the API server does not answer, the client does not get an answer to.
      this.serve(incoming, response).catch(() => response.destroy());
    });
    this.server.on("upgrade", (incoming: IncomingMessage, socket: Duplex, head: Buffer) =>
      this.tunnel(incoming, socket, head),
    );
  }

  get watches(): Watch[] {
    return (this.opened = this.opened.filter(({ isOpen }) => isOpen));
  }

  async listen(path: string): Promise<void> {
    await once(this.server.listen(path), "listening");
  }

  clear(): void {
    this.rules = {};
    this.requests = [];
    this.delivered = new Map();
  }

  close(): void {
    this.server.close();
    this.agent.destroy();
  }

  private record(method = "", url = ""): Request {
    const request = requestOf(method, url);
    if (this.requests.length < MOST_REQUESTS) this.requests.push(request);
    else this.requests.copyWithin(-KEPT_LAST, 1 - KEPT_LAST).splice(-1, 1, request);
    return request;
  }

  private async serve(incoming: Http2ServerRequest, response: Http2ServerResponse): Promise<void> {
    if (this.isShut) return;
    const request = this.record(incoming.method, incoming.url);
    let answer: IncomingMessage;
    this.inFlight++;
    try {
      const body = await buffer(incoming);
      if (this.rules.before?.(request)) return timeOut(request, response, "the proxy did not pass it on");
      if (isWrite(request)) return await this.write(request, incoming, body, response);
      answer = await this.forward(request, incoming, body);
    } finally {
      this.inFlight--;
    }
    response.writeHead(answer.statusCode ?? 0, passed(answer.headers));
    if (request.verb !== "watch" || answer.statusCode !== 200) return pipeline(answer, response);
    if (incoming.socket.destroyed) return void answer.destroy();
    // HTTP/1.1 would keep the headers back until the first event.
    if (incoming.httpVersionMajor === 1) (response as unknown as { flushHeaders(): void }).flushHeaders();
    const { delivered } = this;
    const count = (): unknown => delivered.set(request.resource, (delivered.get(request.resource) ?? 0) + 1);
    const watch = new Watch(request, answer, response, count);
    this.opened.push(watch);
    this.rules.onWatch?.(watch);
  }

  private async write(
    request: Request,
    incoming: Http2ServerRequest,
    body: Buffer,
    response: Http2ServerResponse,
  ): Promise<void> {
    const since = await this.store.currentRevision();
    const answer = await this.forward(request, incoming, body);
    const content = await buffer(answer);
    if ((answer.statusCode ?? 0) < 300) {
      await this.store.catchUp();
      const changes = changesOf(
        request,
        identityIn(content, answer.headers["content-type"]),
        since,
        this.store.changes,
      );
      for (const change of changes) change.by = "controller";
      const [change] = changes;
      request.change = change;
      request.name ??= change && subjectOf(change).metadata.name;
      const fate = change && this.rules.afterWrite?.(request, change);
      if (fate === "timeout")
        return timeOut(request, response, "it was applied, and the proxy answered with a timeout");
      if (fate === "silence") return;
    }
    response.writeHead(answer.statusCode ?? 0, passed(answer.headers)).end(content);
  }

  private async forward(request: Request, incoming: Http2ServerRequest, body: Buffer): Promise<IncomingMessage> {
    const search = request.query.toString();
    const call = httpsRequest({
      agent: this.agent,
      socketPath: this.apiSocket,
      method: incoming.method,
      path: search ? `${request.path}?${search}` : request.path,
      headers: { ...passed(incoming.headers), "content-length": body.length },
    });
    const [answer] = (await once(call.on("error", () => undefined).end(body), "response")) as [IncomingMessage];
    request.status = answer.statusCode;
    request.wire = `HTTP/${incoming.httpVersion} ${encodingOf(answer.headers["content-type"])}`;
    return answer;
  }

  /** Exec, port forwarding and watches over WebSocket pass through unread. */
  private tunnel({ method, url, rawHeaders }: IncomingMessage, client: Duplex, head: Buffer): void {
    this.record(method, url).verb = "connect";
    const server = connect({ ...this.upstream, path: this.apiSocket });
    const headers = rawHeaders.map((text, index) => (index % 2 === 0 ? `${text}: ` : `${text}\r\n`)).join("");
    server.write(Buffer.concat([Buffer.from(`${method} ${url} HTTP/1.1\r\n${headers}\r\n`), head]));
    pipeline(client, server, client).catch(() => undefined); // it has closed both ends
  }
}

function timeOut(request: Request, response: Http2ServerResponse, note: string): void {
  request.note = note;
  response.writeHead(504, { "content-type": "application/json" }).end(JSON.stringify(TIMEOUT));
}

/** The changes that a write made, among all those since the revision at which it began. */
function changesOf(request: Request, answered: ReturnType<typeof identityIn>, since: number, all: Change[]): Change[] {
  const name = request.name ?? answered.name;
  const candidates = all.slice(all.findLastIndex(({ revision }) => revision <= since) + 1).filter((change) => {
    const { metadata } = subjectOf(change);
    const isThere =
      change.resource === request.resource && (metadata.namespace ?? request.namespace) === request.namespace;
    return isThere && (request.verb === "deletecollection" || metadata.name === name);
  });
  const removals = candidates.filter(
    ({ before, after }) => !after || after.metadata.deletionTimestamp !== before?.metadata.deletionTimestamp,
  );
  if (request.verb === "deletecollection") return removals;
  const exact = candidates.filter(({ revision }) => revision === answered.revision);
  // A deletion, an eviction or the removal of the last finalizer may answer with an earlier revision, or with none.
  return (exact.length > 0 ? exact : request.subresource === "binding" ? candidates : removals).slice(0, 1);
}
