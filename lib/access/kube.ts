import type { IncomingMessage } from "node:http";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { seconds } from "../support/duration.js";
import { impersonationHeaders, type Identity } from "./impersonation.js";
import { errorFromResponse, hasStatus, KubeError, PermissionError, UntrustedServerError } from "./kube-errors.js";
import { KubeTransport, type KubeRequest } from "./kube-transport.js";
import type { KubeTarget } from "./kubeconfig.js";
import { allowManyListeners, retrying, type RetryOptions } from "./retry.js";
import { saveStream } from "./save-stream.js";

export { hasStatus, KubeError, PermissionError } from "./kube-errors.js";

export interface KubeOptions extends RetryOptions {
  /** For one attempt. For a download, the longest silence. */
  requestTimeoutMs: number;
  /** How long denials in a row are retried, since an API server denies everything for a moment as it starts. */
  forbiddenGraceMs?: number;
  impersonate?: Identity;
  /** With this, no write is sent. It is told of each, and the caller gets its own body back, with `metadata`. */
  insteadOfWrite?: (call: string) => void;
}

export type Query = Record<string, string>;

export interface Listing<T> {
  items: T[];
  resourceVersion: string;
}

interface Page<T> {
  apiVersion?: string;
  kind?: string;
  metadata?: { resourceVersion?: string; continue?: string };
  items?: T[] | null;
}

const PAGE_SIZE = "500";
const MAX_LIST_RESTARTS = 3;
const LONGEST_RETRY_AFTER_MS = seconds(60);

/** The Kubernetes API as raw JSON, so that no field is dropped or retyped on the way. */
export class Kube {
  readonly #transport: KubeTransport;

  constructor(
    readonly target: KubeTarget,
    readonly options: KubeOptions,
    transport = new KubeTransport(target),
  ) {
    this.#transport = transport;
    allowManyListeners(options.signal);
  }

  /** The same connections under other options. */
  with(overrides: Partial<KubeOptions>): Kube {
    return new Kube(this.target, { ...this.options, ...overrides }, this.#transport);
  }

  get<T>(path: string, query?: Query): Promise<T | undefined> {
    return unlessMissing(this.#json<T>({ method: "GET", path, query }));
  }

  /** Every page. A `limit` in the query sets the size of a page, not of the result. */
  async list<T>(path: string, query: Query = {}): Promise<Listing<T>> {
    for (let restarts = 0; ; restarts++) {
      try {
        return await this.#allPages<T>(path, query);
      } catch (error) {
        // A compaction between two pages expires the token that joins them.
        if (!hasStatus(error, 410) || restarts === MAX_LIST_RESTARTS) throw error;
      }
    }
  }

  listIfServed<T>(path: string, query?: Query): Promise<Listing<T> | undefined> {
    return unlessMissing(this.list<T>(path, query));
  }

  /** If an answer is lost, the retry meets its own object and fails with 409. */
  create<T>(path: string, body: unknown, query?: Query): Promise<T> {
    return this.#json({ method: "POST", path, query, ...jsonBody(body) });
  }

  replace<T>(path: string, body: unknown): Promise<T> {
    return this.#json({ method: "PUT", path, ...jsonBody(body) });
  }

  /** A JSON merge patch: `null` removes a field, and a list is replaced whole. */
  patch<T>(path: string, body: unknown, query?: Query): Promise<T> {
    return this.#json({ method: "PATCH", path, query, ...jsonBody(body, "application/merge-patch+json") });
  }

  /** False if there was nothing to delete. */
  async delete(path: string, deleteOptions?: object): Promise<boolean> {
    const body = deleteOptions && jsonBody(deleteOptions);
    return (await unlessMissing(this.#send({ method: "DELETE", path, ...body, read: text }))) !== undefined;
  }

  text(path: string, query?: Query): Promise<string> {
    return this.#send({ method: "GET", path, query, read: text });
  }

  /**
   * One watch, with no retry, until the server ends it. It rejects if the connection is lost or silent for longer than a
   * request may take, and with the status of an ERROR event, such as 410 for a revision that is too old.
   */
  watch<T>(path: string, query: Query, onEvent: (event: { type: string; object: T }) => void): Promise<void> {
    const read: KubeRequest<void>["read"] = async (response, progressed) => {
      for await (const line of createInterface({ input: response })) {
        progressed();
        const event = JSON.parse(line) as { type: string; object: T & { code?: number } };
        if (event.type !== "ERROR") onEvent(event);
        else {
          response.destroy();
          throw errorFromResponse(`the watch of ${path}`, event.object.code ?? 500, JSON.stringify(event.object));
        }
      }
    };
    return this.with({ retryForMs: 0 }).#send({ method: "GET", path, query: { ...query, watch: "true" }, read });
  }

  /** The server's clock, cut to a second. Undefined if a proxy has dropped the header. */
  serverTime(): Promise<number | undefined> {
    const read = async (response: IncomingMessage): Promise<number | undefined> => {
      await text(response);
      return Date.parse(response.headers.date ?? "") || undefined;
    };
    return unlessMissing(this.#send({ method: "GET", path: "/version", read }));
  }

  /** Streams to `file`, which a retry starts afresh. */
  download(path: string, query: Query | undefined, file: string): Promise<void> {
    const read: KubeRequest<void>["read"] = (response, progressed) => saveStream(response, file, progressed);
    return this.#send({ method: "GET", path, query, read });
  }

  /** Ends the calls and connections of this client and of all made from it by `with`, for good. */
  close(): void {
    this.#transport.close();
  }

  async #allPages<T>(path: string, query: Query): Promise<Listing<T>> {
    const items: T[] = [];
    const pageQuery: Query = { limit: PAGE_SIZE, ...query };
    for (;;) {
      const page = await this.#json<Page<T>>({ method: "GET", path, query: pageQuery });
      if (page.items === undefined) throw new KubeError(`GET ${path} did not return a list`, { status: 200 });
      const type = { apiVersion: page.apiVersion, kind: page.kind?.replace(/List$/, "") };
      for (const item of page.items ?? []) items.push({ ...type, ...item });
      if (!page.metadata?.continue) return { items, resourceVersion: page.metadata?.resourceVersion ?? "" };
      // The token carries the revision, and the server refuses to be told twice.
      delete pageQuery.resourceVersion;
      delete pageQuery.resourceVersionMatch;
      pageQuery.continue = page.metadata.continue;
    }
  }

  #json<T>(request: Omit<KubeRequest<T>, "read">): Promise<T> {
    const read = async (response: IncomingMessage): Promise<T> => {
      const body = await text(response);
      try {
        return JSON.parse(body) as T;
      } catch {
        throw new KubeError(`${request.method} ${request.path} did not return JSON`, {
          status: response.statusCode,
          remedy: `Check that ${this.target.server}, the server in KUBECONFIG, is a Kubernetes API server.`,
        });
      }
    };
    return this.#send({ ...request, read });
  }

  #send<T>(request: KubeRequest<T>): Promise<T> {
    if (this.options.insteadOfWrite && request.method !== "GET") {
      this.options.insteadOfWrite(`${request.method} ${request.path}`);
      return Promise.resolve({ metadata: {}, ...JSON.parse(request.body ?? "{}") } as T);
    }
    const { forbiddenGraceMs = seconds(5), impersonate = this.target.impersonate } = this.options;
    const headers = { ...request.headers, ...(impersonate && impersonationHeaders(impersonate)) };
    const retryUntil = performance.now() + this.options.retryForMs;

    let notBefore = 0;
    let deniedSince: number | undefined;
    const canPass = (error: Error): boolean => {
      const askedMs = (error instanceof KubeError && error.retryAfterMs) || 0;
      notBefore = Math.min(performance.now() + Math.min(askedMs, LONGEST_RETRY_AFTER_MS), retryUntil);
      if (error instanceof PermissionError || error instanceof UntrustedServerError) {
        deniedSince ??= performance.now();
        return performance.now() - deniedSince < forbiddenGraceMs;
      }
      deniedSince = undefined;
      return error instanceof KubeError && (error.status === undefined || error.status === 429 || error.status >= 500);
    };
    return retrying(this.options, canPass, async () => {
      const pauseMs = notBefore - performance.now();
      if (pauseMs > 0) await this.#transport.pause(pauseMs, this.options.signal);
      return this.#transport.attempt({ ...request, headers }, this.options);
    });
  }
}

function jsonBody(body: unknown, contentType = "application/json"): Pick<KubeRequest<unknown>, "body" | "headers"> {
  return { body: JSON.stringify(body), headers: { "content-type": contentType } };
}

function unlessMissing<T>(call: Promise<T>): Promise<T | undefined> {
  return call.catch((error: unknown) => {
    if (hasStatus(error, 404)) return undefined;
    throw error;
  });
}
