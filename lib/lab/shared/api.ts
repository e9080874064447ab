import type { IncomingMessage } from "node:http";
import { Agent, request } from "node:https";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { createSecureContext } from "node:tls";

const APPLY_QUERY = "fieldManager=lab&force=true";

export interface Endpoint {
  host: string;
  port?: number;
  /** In place of `port`. `host` is then only the name that the certificate must have. */
  socketPath?: string;
  ca: string;
  cert?: string;
  key?: string;
  token?: string;
}

export interface WatchEvent<T> {
  type: "ADDED" | "MODIFIED" | "DELETED" | "BOOKMARK" | "ERROR";
  object: T;
}

export interface Crd {
  spec: {
    group: string;
    names: { kind: string; plural: string };
    versions: { name: string; served: boolean }[];
    conversion?: { strategy: string };
  };
}

export class ApiError extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

/** For `.catch(…)`: turns these HTTP statuses into `undefined`. */
export function tolerate(...statuses: number[]): (error: unknown) => undefined {
  return (error) => {
    if (error instanceof ApiError && statuses.includes(error.status)) return undefined;
    throw error;
  };
}

/**
 * JSON over HTTPS, with no retries, for the programs inside a lab.
 * The harness's client would cost each of them a third more CPU: see bench/api-clients.ts.
 */
export class Api {
  private readonly pooled: Agent;
  /**
   * For watches. As the API goes away, an idle connection can be cut a moment after a watch's own. A watch resumed on it
   * would see a reset and list afresh, where client-go, with one connection for everything, is refused and resumes.
   */
  private readonly unpooled: Agent;

  constructor(
    private readonly endpoint: Endpoint,
    private readonly timeoutMs = 5000,
  ) {
    const { ca, cert, key } = endpoint;
    // Made once: for each connection it would cost more than the request.
    const secureContext = createSecureContext({ ca, cert, key });
    this.pooled = new Agent({ keepAlive: true, secureContext });
    this.unpooled = new Agent({ keepAlive: false, secureContext });
  }

  async send<T>(method: string, path: string, body?: unknown): Promise<T> {
    const response = await this.open(this.pooled, method, path, body, this.timeoutMs);
    const content = await text(response);
    return (response.headers["content-type"]?.includes("json") ? JSON.parse(content) : content) as T;
  }

  get<T>(path: string): Promise<T | undefined> {
    return this.send<T>("GET", path).catch(tolerate(404));
  }

  async list<T>(path: string): Promise<T[]> {
    return (await this.send<{ items: T[] }>("GET", path)).items;
  }

  create<T>(path: string, body: unknown): Promise<T> {
    return this.send("POST", path, body);
  }

  patch<T>(path: string, body: unknown): Promise<T> {
    return this.send("PATCH", path, body);
  }

  /** Creates or updates an object. Unlike a create, this is not held back for two seconds on a new custom resource. */
  apply<T>(path: string, body: unknown): Promise<T> {
    return this.send("PATCH", `${path}?${APPLY_QUERY}`, body);
  }

  async delete(path: string, options?: unknown): Promise<void> {
    await this.send("DELETE", path, options).catch(tolerate(404));
  }

  /** Rejects if the watch is not accepted. The events simply end when the connection does. */
  async watch<T>(
    path: string,
    query: Record<string, string>,
    signal?: AbortSignal,
  ): Promise<AsyncGenerator<WatchEvent<T>>> {
    const search = new URLSearchParams({ ...query, watch: "true" }).toString();
    const idleMs = (Number(query.timeoutSeconds) + 5) * 1000;
    const watchPath = `${path}${path.includes("?") ? "&" : "?"}${search}`;
    return eventsOf<WatchEvent<T>>(await this.open(this.unpooled, "GET", watchPath, undefined, idleMs, signal));
  }

  /** The lines of JSON that answer a POST, as for a watch on etcd's gateway. They end with the signal. */
  async stream<T>(path: string, body: unknown, signal: AbortSignal): Promise<AsyncGenerator<T>> {
    return eventsOf<T>(await this.open(this.unpooled, "POST", path, body, 0, signal));
  }

  private async open(
    agent: Agent,
    method: string,
    path: string,
    body: unknown,
    idleMs: number,
    signal?: AbortSignal,
  ): Promise<IncomingMessage> {
    const { host, port, socketPath, token } = this.endpoint;
    const payload = body === undefined ? "" : JSON.stringify(body);
    const patchType = path.endsWith(APPLY_QUERY) ? "application/apply-patch+yaml" : "application/merge-patch+json";
    const headers = {
      "content-type": method === "PATCH" ? patchType : "application/json",
      "content-length": Buffer.byteLength(payload),
      ...(token && { authorization: `Bearer ${token}` }),
    };
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      const call = request({ host, port, socketPath, method, path, headers, agent, timeout: idleMs, signal }, resolve);
      call.on("timeout", () => call.destroy(new Error(`${method} ${path} timed out`)));
      call.on("error", reject).end(payload);
    });
    const status = response.statusCode ?? 0;
    if (status < 300) return response;
    throw new ApiError(status, statusMessage(await text(response)));
  }
}

function statusMessage(body: string): string {
  try {
    return (JSON.parse(body) as { message?: string }).message ?? body;
  } catch {
    return body;
  }
}

async function* eventsOf<T>(response: IncomingMessage): AsyncGenerator<T> {
  const lines = createInterface({ input: response });
  response.on("close", () => lines.close());
  try {
    for await (const line of lines) yield JSON.parse(line) as T;
  } catch {
    // A cut connection is an ordinary end of a watch.
  } finally {
    response.destroy();
  }
}
