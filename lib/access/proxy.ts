import http from "node:http";
import https from "node:https";
import { BlockList, isIP, isIPv6 } from "node:net";
import { checkServerIdentity, type ConnectionOptions } from "node:tls";
import { RefusedError } from "../support/errors.js";
import { readSetting, type Setting } from "./environment.js";

export interface Proxy {
  url: URL;
  /** For messages: where it was set, and its address without the password. */
  label: string;
}

const LOOPBACK = ["localhost", "127.0.0.0/8", "::1"];
const SCHEMES = ["http:", "https:", "socks5:", "socks5h:"];

const bareHost = (url: URL): string => url.hostname.replace(/^\[|\]$/g, "");

export function parseProxy({ variable, value }: Setting): Proxy {
  const url = URL.parse(value.includes("://") ? value : `http://${value}`);
  if (!url?.hostname || !SCHEMES.includes(url.protocol)) {
    // The value is left out because it may hold a password.
    throw new RefusedError(
      `${variable} is not the address of a proxy`,
      "Write it as http://host:port, https://host:port or socks5://host:port.",
    );
  }
  return { url, label: `the proxy ${url.protocol}//${url.host} (${variable})` };
}

/** Chooses as Go does, and so as kubectl does: loopback is never proxied. */
export function proxyFromEnvironment(env: NodeJS.ProcessEnv, target: URL): Proxy | undefined {
  const variable = target.protocol === "https:" ? "HTTPS_PROXY" : "HTTP_PROXY";
  const setting = readSetting(env, variable, variable.toLowerCase());
  if (!setting) return undefined;
  const exempt =
    readSetting(env, "NO_PROXY", "no_proxy")
      ?.value.toLowerCase()
      .split(/[\s,]+/) ?? [];
  return [...LOOPBACK, ...exempt].some((entry) => covers(entry, target)) ? undefined : parseProxy(setting);
}

function covers(entry: string, target: URL): boolean {
  if (entry === "*") return true;
  const withPort = /^\[(.+)\](?::(\d+))?$/.exec(entry) ?? /^([^:]+):(\d+)$/.exec(entry);
  const [pattern, port] = [withPort?.[1] ?? entry, withPort?.[2]];
  if (port && port !== (target.port || (target.protocol === "https:" ? "443" : "80"))) return false;

  const host = bareHost(target);
  if (isIP(host)) return inNetwork(host, pattern);
  const domain = pattern.replace(/^\*\./, ".");
  return domain.startsWith(".") ? host.endsWith(domain) : domain !== "" && `.${host}`.endsWith(`.${domain}`);
}

function inNetwork(address: string, cidr: string): boolean {
  const [base = "", length] = cidr.split("/");
  if (isIP(base) !== isIP(address)) return false;
  const [family, bits] = isIP(base) === 4 ? (["ipv4", 32] as const) : (["ipv6", 128] as const);
  if (length !== undefined && !(/^\d+$/.test(length) && Number(length) <= bits)) return false;
  const network = new BlockList();
  network.addSubnet(base, Number(length ?? bits), family);
  return network.check(address, family);
}

/** An agent that keeps its connections to `target` alive until `closing` fires. */
export async function createAgent(target: URL, proxy: Proxy | undefined, closing: AbortSignal): Promise<http.Agent> {
  const agent = await chooseAgent(target, proxy, closing);
  closing.addEventListener("abort", () => agent.destroy());
  return agent;
}

async function chooseAgent(target: URL, proxy: Proxy | undefined, closing: AbortSignal): Promise<http.Agent> {
  const secure = target.protocol === "https:";
  const options = { keepAlive: true, noDelay: true };
  if (!proxy) return secure ? new https.Agent(options) : new http.Agent(options);
  if (proxy.url.protocol.startsWith("socks")) {
    const { SocksProxyAgent } = await import("socks-proxy-agent");
    // Go leaves name resolution to the proxy under either scheme.
    const agent = new SocksProxyAgent(proxy.url.href.replace(/^socks5:/, "socks5h:"), options);
    agent.proxy.host = bareHost(proxy.url);
    return agent;
  }
  const { HttpProxyAgent, HttpsProxyAgent } = await import("hpagent");
  // A tunnel that is still being made is not the agent's to destroy, and would keep the process alive.
  const proxyRequestOptions: { ca?: string[]; signal: AbortSignal } = { signal: closing };
  // Given the URL itself, hpagent would look up an IPv6 address, brackets and all, as a name.
  const { protocol, port, username, password } = proxy.url;
  const address = { protocol, hostname: bareHost(proxy.url), port, username, password } as URL;
  const agent: http.Agent = new (secure ? HttpsProxyAgent : HttpProxyAgent)({
    ...options,
    proxy: address,
    proxyRequestOptions,
  });
  // `CONNECT` does need the brackets.
  const connect = agent.createConnection.bind(agent);
  agent.createConnection = (request, connected) =>
    connect({ ...request, host: isIPv6(request.host ?? "") ? `[${request.host}]` : request.host }, connected);
  return agent;
}

/** Through a proxy, TLS is not told a server's bare IP address, and would look for another name in its certificate. */
export function identityCheckFor(target: URL): Pick<ConnectionOptions, "checkServerIdentity"> {
  const host = bareHost(target);
  return isIP(host) ? { checkServerIdentity: (_name, certificate) => checkServerIdentity(host, certificate) } : {};
}
