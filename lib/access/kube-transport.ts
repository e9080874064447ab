import http, { type ClientRequest, type IncomingMessage, type OutgoingHttpHeaders } from "node:http";
import https from "node:https";
import { text } from "node:stream/consumers";
import { createSecureContext, type SecureContext } from "node:tls";
import { formatDuration } from "../support/duration.js";
import { codeOf, DeadlineError, ExplainedError, messageOf } from "../support/errors.js";
import { sleep, withDeadline } from "../support/wait.js";
import { errorFromResponse, KubeError, UntrustedServerError } from "./kube-errors.js";
import type { KubeCredentials, KubeTarget } from "./kubeconfig.js";
import { createAgent, identityCheckFor } from "./proxy.js";
import { allowManyListeners, unlessAborted } from "./retry.js";

export interface KubeRequest<T> {
  method: "GET" | "POST" | "PUT" | "PATCH" | "DELETE";
  path: string;
  query?: Record<string, string>;
  headers?: OutgoingHttpHeaders;
  body?: string;
  /** Consumes a successful response. Each call of `progressed` starts the deadline afresh. */
  read: (response: IncomingMessage, progressed: () => void) => Promise<T>;
}

interface Limits {
  signal?: AbortSignal;
  requestTimeoutMs: number;
}

const UNTRUSTED = /CERT|UNABLE_TO_VERIFY|UNABLE_TO_GET_ISSUER/;

/** The connections and credentials for one API server. It makes single attempts; retrying is the caller's choice. */
export class KubeTransport {
  readonly #target: KubeTarget;
  readonly #server: URL;
  readonly #closing = new AbortController();
  #agent: Promise<http.Agent> | undefined;
  #credentials: KubeCredentials | undefined;
  #renewal: Promise<KubeCredentials> | undefined;
  /** Node.js would parse the certificates again for each connection. */
  readonly #contexts = new WeakMap<KubeCredentials["tls"], SecureContext>();

  constructor(target: KubeTarget) {
    this.#target = target;
    this.#server = new URL(target.server);
    allowManyListeners(this.#closing.signal);
  }

  async attempt<T>(request: KubeRequest<T>, { signal, requestTimeoutMs }: Limits): Promise<T> {
    const call = `${request.method} ${request.path}`;
    const stop = new AbortController();
    const timer = setTimeout(() => {
      stop.abort(this.#noAnswer(call, "Timeout", `no answer within ${formatDuration(requestTimeoutMs)}`));
    }, requestTimeoutMs);
    const sources = [signal, this.#closing.signal];
    const cancel = (): void => stop.abort(sources.find((source) => source?.aborted)?.reason);
    for (const source of sources) source?.addEventListener("abort", cancel);
    try {
      for (const source of sources) source?.throwIfAborted();
      const exchange = this.#exchange(request, stop.signal, requestTimeoutMs, () => timer.refresh());
      return await unlessAborted(stop.signal, exchange);
    } catch (error) {
      for (const source of sources) source?.throwIfAborted();
      const failure = error instanceof ExplainedError ? error : this.#networkError(call, error);
      if (failure instanceof KubeError && failure.status === undefined) await this.#dropIdleConnections();
      throw failure;
    } finally {
      clearTimeout(timer);
      for (const source of sources) source?.removeEventListener("abort", cancel);
    }
  }

  /** Waits between two attempts. Like an attempt, it ends when the signal fires or the client is closed. */
  pause(ms: number, signal: AbortSignal | undefined): Promise<void> {
    return sleep(ms, AbortSignal.any([this.#closing.signal, ...(signal ? [signal] : [])]));
  }

  close(): void {
    this.#closing.abort(new ExplainedError(`the client for ${this.#target.server} is closed`));
  }

  async #exchange<T>(
    request: KubeRequest<T>,
    signal: AbortSignal,
    timeoutMs: number,
    progressed: () => void,
  ): Promise<T> {
    const agent = await (this.#agent ??= createAgent(this.#server, this.#target.proxy, this.#closing.signal));
    const { tls, authorization } = await this.#currentCredentials(timeoutMs);
    const { method, path, body } = request;
    const query = new URLSearchParams(request.query).toString();
    const url = `${this.#target.server}${path}${query && (path.includes("?") ? "&" : "?")}${query}`;
    const headers = {
      "user-agent": "quorum-drill",
      accept: "application/json, */*",
      ...(authorization && { authorization }),
      ...(body !== undefined && { "content-length": Buffer.byteLength(body) }),
      ...request.headers,
    };
    // An agent's handshake with a proxy does not hear the request's signal, but it does take this timeout.
    const timeout = this.#target.proxy && timeoutMs;
    const identity = this.#target.proxy && !tls.servername ? identityCheckFor(this.#server) : {};
    const client = this.#server.protocol === "https:" ? https : http;
    const secureContext = this.#contexts.get(tls) ?? createSecureContext(tls);
    this.#contexts.set(tls, secureContext);
    const security = { ...tls, ...identity, secureContext };
    const send = (): ClientRequest =>
      client.request(url, { ...security, method, headers, agent, signal, timeout }).end(body);

    signal.throwIfAborted();
    const first = send();
    const response = await responseTo(first).catch(async (error: unknown) => {
      // The server closed this connection while it was idle, which says nothing about the server now.
      if (method !== "GET" || !first.reusedSocket || signal.aborted) throw error;
      await this.#dropIdleConnections();
      return responseTo(send());
    });
    const status = response.statusCode ?? 0;
    if (status >= 200 && status < 300) return request.read(response, progressed);

    if (status === 401) this.#credentials = undefined;
    const answer = await text(response);
    const secret = authorization?.split(" ")[1];
    const shown = secret ? answer.replaceAll(secret, "[redacted]") : answer;
    throw errorFromResponse(`${method} ${path}`, status, shown, response.headers["retry-after"]);
  }

  /** Calls in flight share one renewal, so a plugin does not run sixteen times at once. */
  async #currentCredentials(timeoutMs: number): Promise<KubeCredentials> {
    if (this.#credentials && Date.now() < this.#credentials.renewAt) return this.#credentials;
    const deadline = { what: "the credentials of KUBECONFIG", timeoutMs, signal: this.#closing.signal };
    this.#renewal ??= withDeadline(deadline, (signal) => this.#target.authenticate(signal))
      .then((credentials) => (this.#credentials = credentials))
      .finally(() => (this.#renewal = undefined));
    return this.#renewal.catch((error: unknown) => {
      if (!(error instanceof DeadlineError)) throw error;
      throw new KubeError(error.message, { reason: "Timeout" });
    });
  }

  /** A master that lost power closes nothing, so each idle connection to it would cost another full timeout. */
  async #dropIdleConnections(): Promise<void> {
    const idle = Object.values((await this.#agent)?.freeSockets ?? {}).flat();
    for (const socket of idle) socket?.destroy();
  }

  #networkError(call: string, error: unknown): KubeError {
    const reason = codeOf(error);
    if (!UNTRUSTED.test(reason ?? "")) return this.#noAnswer(call, reason, messageOf(error) || String(reason));
    return new UntrustedServerError(`${this.#target.server} is not trusted by KUBECONFIG: ${messageOf(error)}`, {
      reason,
      remedy: "Check that the kubeconfig's server and certificate-authority belong to the same cluster.",
    });
  }

  #noAnswer(call: string, reason: string | undefined, problem: string): KubeError {
    const { server, proxy } = this.#target;
    const route = `${server} (KUBECONFIG)${proxy ? ` through ${proxy.label}` : ""}`;
    return new KubeError(`${call} to ${route} failed: ${problem}`, { reason });
  }
}

function responseTo(request: ClientRequest): Promise<IncomingMessage> {
  return new Promise((resolve, reject) => request.on("response", resolve).on("error", reject));
}
