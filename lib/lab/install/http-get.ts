import http, { type IncomingMessage } from "node:http";
import https from "node:https";
import { createAgent, proxyFromEnvironment } from "../../access/proxy.js";
import { allowManyListeners, unlessAborted } from "../../access/retry.js";
import { formatDuration } from "../../support/duration.js";
import { codeOf, ExplainedError, messageOf, RefusedError } from "../../support/errors.js";

const REDIRECTS = [301, 302, 303, 307, 308];
const MOST_REDIRECTS = 10;
const UNTRUSTED = /CERT|UNABLE_TO_VERIFY|UNABLE_TO_GET_ISSUER/;

export interface GetOptions {
  env: NodeJS.ProcessEnv;
  signal: AbortSignal;
  /** How long the server may send nothing. */
  silenceMs: number;
  /** The variable that names a mirror, for remedies. */
  variable: string;
  onBytes?: (received: number, total: number | undefined) => void;
}

/** Without the password or the signature that it may hold. */
export const shown = (url: URL): string => url.origin + url.pathname;

/** The body at `url`, through redirects and proxies. Any failure of the network or the server is a refusal. */
export async function* httpGet(url: URL, options: GetOptions): AsyncGenerator<Buffer> {
  const { env, signal, silenceMs, variable, onBytes } = options;
  const elsewhere = `set ${variable} to a mirror, or name a folder that has the programs with --programs.`;
  const refusal = (problem: string, remedy: string): RefusedError =>
    new RefusedError(`could not download ${shown(url)}: ${problem}`, remedy);
  let [hop, route, received] = [url, "", 0];

  const stop = new AbortController();
  allowManyListeners(stop.signal);
  const cancel = (): void => stop.abort(signal.reason);
  const silence = setTimeout(() => {
    const problem = `${hop.host}${route} sent nothing for ${formatDuration(silenceMs)}`;
    stop.abort(refusal(problem, `Check the network and HTTPS_PROXY, ${elsewhere}`));
  }, silenceMs);
  signal.addEventListener("abort", cancel);

  async function open(redirects = 0): Promise<IncomingMessage> {
    const proxy = proxyFromEnvironment(env, hop);
    route = proxy ? ` through ${proxy.label}` : "";
    const agent = await createAgent(hop, proxy, stop.signal);
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      (hop.protocol === "https:" ? https : http).get(hop, { agent, signal: stop.signal }, resolve).on("error", reject);
    });
    const { statusCode = 0, headers } = response;
    if (statusCode === 200) return response;
    response.destroy();
    if (!REDIRECTS.includes(statusCode) || headers.location === undefined) {
      const remedy = statusCode >= 429 ? "Try again later," : "Check that the site has this file and lets you read it,";
      throw refusal(`${hop.host}${route} answered ${statusCode}`, `${remedy} ${elsewhere}`);
    }
    const next = URL.parse(headers.location, hop.href);
    // Over plain HTTP, whoever could change a program could change its checksum too.
    if (!next || !["https:", hop.protocol].includes(next.protocol)) {
      throw refusal(`${hop.host} redirects to an address that is not HTTPS`, `Fix the mirror's redirect, ${elsewhere}`);
    }
    if (redirects === MOST_REDIRECTS)
      throw refusal("it redirects too many times", `Fix the mirror's redirect, ${elsewhere}`);
    hop = next;
    silence.refresh();
    return open(redirects + 1);
  }

  try {
    signal.throwIfAborted();
    const response = await unlessAborted(stop.signal, open());
    const total = Number(response.headers["content-length"]) || undefined;
    for await (const chunk of response as AsyncIterable<Buffer>) {
      silence.refresh();
      received += chunk.length;
      onBytes?.(received, total);
      yield chunk;
    }
    stop.signal.throwIfAborted(); // a body with no stated length just ends when its socket is closed
  } catch (error) {
    stop.signal.throwIfAborted();
    if (error instanceof ExplainedError) throw error;
    if (received > 0) throw refusal(`the connection was cut after ${received} bytes`, `Run this again, ${elsewhere}`);
    throw refusal(
      `${hop.host}${route}: ${messageOf(error) || codeOf(error)}`,
      UNTRUSTED.test(codeOf(error) ?? "")
        ? "If a private authority signs for it, name that authority's certificate in NODE_EXTRA_CA_CERTS."
        : `Check the network and HTTPS_PROXY, ${elsewhere}`,
    );
  } finally {
    clearTimeout(silence);
    signal.removeEventListener("abort", cancel);
    stop.abort();
  }
}
