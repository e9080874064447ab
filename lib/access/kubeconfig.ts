import { X509Certificate } from "node:crypto";
import { readFile } from "node:fs/promises";
import type { RequestOptions } from "node:https";
import { createSecureContext, rootCertificates } from "node:tls";
import { minutes } from "../support/duration.js";
import { codeOf, messageOf } from "../support/errors.js";
import { fileProblem, readSetting } from "./environment.js";
import { describeCluster, runExecPlugin } from "./exec-plugin.js";
import { type Identity, impersonatedBy } from "./impersonation.js";
import { badKubeconfig, type ClusterEntry, readCurrentContext, type UserEntry } from "./kubeconfig-files.js";
import { parseProxy, type Proxy, proxyFromEnvironment } from "./proxy.js";

export interface KubeCredentials {
  tls: Pick<RequestOptions, "ca" | "cert" | "key" | "servername" | "rejectUnauthorized"> & {
    /** Named here, since a project may have older types of Node.js. */
    allowPartialTrustChain?: boolean;
  };
  authorization?: string;
  /** When to ask again, in milliseconds since the epoch. */
  renewAt: number;
}

export interface KubeTarget {
  server: string;
  clusterName: string;
  /** `expiresAt` is absent for a plugin, which renews its own, and where the credential does not say. */
  credential: { kind: "client-certificate" | "token" | "exec" | "other"; expiresAt?: Date };
  proxy?: Proxy;
  impersonate?: Identity;
  /** A function, so that a target that is logged or saved gives away no secret. */
  authenticate(signal: AbortSignal): Promise<KubeCredentials>;
}

/** Reads the files of `KUBECONFIG`, and no others. It contacts nothing and runs no plugin. */
export async function loadKubeTarget(env: NodeJS.ProcessEnv): Promise<KubeTarget> {
  const { clusterName, cluster, user } = await readCurrentContext(env);
  const url = URL.parse(cluster.server.includes("://") ? cluster.server : `https://${cluster.server}`);
  if (!url || !["https:", "http:"].includes(url.protocol)) {
    throw badKubeconfig(`the server of the cluster "${clusterName}" is not an http or https URL`);
  }
  const proxyUrl = cluster["proxy-url"];
  const proxy = proxyUrl
    ? parseProxy({ variable: "proxy-url in KUBECONFIG", value: proxyUrl })
    : proxyFromEnvironment(env, url);
  const authority = await readInlineOrFile(
    cluster["certificate-authority-data"],
    cluster["certificate-authority"],
  ).catch(refuseUnreadable);
  const trust = trustIn(cluster, authority ?? (await systemAuthorities(env)));
  const stored = await readCredentials(trust, { ...user, "auth-provider": undefined });
  const credential = describeCredential(user, stored);

  return {
    server: `${url.origin}${url.pathname}`.replace(/\/+$/, ""),
    clusterName,
    credential,
    proxy,
    impersonate: impersonatedBy(user),
    async authenticate(signal) {
      // As in kubectl, credentials never travel in the clear.
      if (url.protocol === "http:") return { tls: {}, renewAt: Infinity };
      if (credential.kind === "exec" && user.exec) {
        const issued = await runExecPlugin(user.exec, describeCluster(cluster, authority), env, signal);
        return {
          tls: { ...stored.tls, cert: issued.clientCertificateData, key: issued.clientKeyData },
          authorization: issued.token && `Bearer ${issued.token.trim()}`,
          renewAt: Date.parse(issued.expirationTimestamp ?? "") || Infinity,
        };
      }
      if (!user.tokenFile && !user["auth-provider"]) return stored;
      return { ...(await readCredentials(trust, user)), renewAt: Date.now() + minutes(1) };
    },
  };
}

const readInlineOrFile = async (data?: string | null, file?: string | null): Promise<Buffer | undefined> =>
  data ? Buffer.from(data, "base64") : file ? readFile(file) : undefined;

function refuseUnreadable(error: unknown): never {
  const path = (error as NodeJS.ErrnoException).path;
  throw badKubeconfig(
    path ? `it refers to ${path}, which ${fileProblem(error)}` : `its credentials are unusable: ${messageOf(error)}`,
  );
}

/** kubectl adds `SSL_CERT_FILE`, if it can be read. A list replaces Node.js's own authorities, so it has those too. */
async function systemAuthorities(env: NodeJS.ProcessEnv): Promise<string[] | undefined> {
  if (!readSetting(env, "SSL_CERT_FILE")) return undefined;
  const files = ["SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"].flatMap((name) => readSetting(env, name)?.value ?? []);
  const bundles = await Promise.all(files.map((file) => readFile(file, "utf8").catch(() => [])));
  return [...rootCertificates, ...bundles.flat()];
}

function trustIn(cluster: ClusterEntry, ca: KubeCredentials["tls"]["ca"]): KubeCredentials["tls"] {
  const servername = cluster["tls-server-name"];
  return {
    ca,
    // As in kubectl, an authority need not be a root.
    allowPartialTrustChain: true,
    rejectUnauthorized: !cluster["insecure-skip-tls-verify"],
    ...(servername && { servername }),
  };
}

async function readCredentials(trust: KubeCredentials["tls"], user: UserEntry): Promise<KubeCredentials> {
  const [cert, key, authorization] = await Promise.all([
    readInlineOrFile(user["client-certificate-data"], user["client-certificate"]),
    readInlineOrFile(user["client-key-data"], user["client-key"]),
    readAuthorization(user),
  ]).catch(refuseUnreadable);

  if (!cert !== !key) throw badKubeconfig("the user needs both a client certificate and its key");
  try {
    createSecureContext({ cert, key });
  } catch (error) {
    throw badKubeconfig(`the client certificate and key are damaged or do not belong together (${codeOf(error)})`);
  }
  if (/[^ -~]/.test(authorization ?? "")) throw badKubeconfig("the token holds a line break or a non-ASCII character");
  return { tls: { ...trust, cert, key }, authorization, renewAt: Infinity };
}

async function readAuthorization(user: UserEntry): Promise<string | undefined> {
  const token = user.tokenFile ? (await readFile(user.tokenFile, "utf8")).trim() : user.token;
  if (token) return `Bearer ${token}`;
  if (user.username) return `Basic ${Buffer.from(`${user.username}:${user.password ?? ""}`).toString("base64")}`;
  if (!user["auth-provider"]) return undefined;

  // Only for this, since the library takes most of a second to load.
  const { KubeConfig } = await import("@kubernetes/client-node");
  const config = new KubeConfig();
  config.loadFromClusterAndUser(
    { name: "current", server: "https://unused", skipTLSVerify: false },
    { name: "current", authProvider: user["auth-provider"] },
  );
  const options: RequestOptions & { headers: Record<string, string> } = { headers: {} };
  await config.applyToHTTPSOptions(options);
  return options.headers.Authorization;
}

/** In the order in which an API server tries them. */
function describeCredential(user: UserEntry, { tls, authorization }: KubeCredentials): KubeTarget["credential"] {
  if (tls.cert) {
    return { kind: "client-certificate", expiresAt: new Date(new X509Certificate(tls.cert as Buffer).validTo) };
  }
  if (authorization?.startsWith("Bearer ")) return { kind: "token", expiresAt: tokenExpiry(authorization) };
  return { kind: user.exec ? "exec" : "other" };
}

/** Only a JSON Web Token says when it ends; OpenShift's `sha256~` tokens do not. */
function tokenExpiry(token: string): Date | undefined {
  try {
    const { exp } = JSON.parse(Buffer.from(token.split(".")[1] ?? "", "base64url").toString()) as { exp?: unknown };
    return typeof exp === "number" ? new Date(exp * 1000) : undefined;
  } catch {
    return undefined;
  }
}
