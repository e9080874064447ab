import "reflect-metadata";
import { generateKeyPairSync, KeyObject, randomUUID } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import * as x509 from "@peculiar/x509";
import { ensurePrograms } from "../../lib/lab/programs.js";
import { freePort, startDaemon } from "./loopback.js";

/** A name in every test certificate that resolves nowhere, so that only a test's own proxy can reach it. */
export const PROXIED_NAME = "api.drill.invalid";

export interface KeyPair {
  cert: string;
  key: string;
}

/** A certificate that is its own authority, for a loopback server or for a client. */
export async function selfSigned(name: string, notAfter = new Date(Date.now() + 86_400_000)): Promise<KeyPair> {
  const algorithm = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" };
  const keys = await crypto.subtle.generateKey(algorithm, true, ["sign", "verify"]);
  const names = new x509.SubjectAlternativeNameExtension([
    { type: "ip", value: "127.0.0.1" },
    { type: "dns", value: PROXIED_NAME },
  ]);
  const cert = await x509.X509CertificateGenerator.createSelfSigned({
    name,
    keys,
    notBefore: new Date(Date.now() - 60_000),
    notAfter,
    signingAlgorithm: algorithm,
    extensions: [new x509.BasicConstraintsExtension(true), names],
  });
  const key = KeyObject.from(keys.privateKey).export({ type: "pkcs8", format: "pem" }).toString();
  return { cert: cert.toString("pem"), key };
}

export const base64 = (text: string): string => Buffer.from(text).toString("base64");

export function writeKubeconfig(path: string, cluster: object, user: object): string {
  const config = {
    "current-context": "test",
    contexts: [{ name: "test", context: { cluster: "test", user: "test" } }],
    clusters: [{ name: "test", cluster }],
    users: [{ name: "test", user }],
  };
  writeFileSync(path, JSON.stringify(config));
  return path;
}

export interface ApiServer {
  url: string;
  port: number;
  serving: KeyPair;
  admin: KeyPair;
  adminToken: string;
  etcdUrl: string;
  stop(): Promise<void>;
}

/** One etcd and one kube-apiserver with RBAC, and no controllers. It returns once they listen, before they are ready. */
export async function startApiServer(folder: string): Promise<ApiServer> {
  const { paths } = await ensurePrograms(process.env.QUORUM_DRILL_PROGRAMS || undefined);
  const file = (name: string, text: string): string => {
    writeFileSync(join(folder, name), text);
    return join(folder, name);
  };
  const [serving, admin] = [await selfSigned("CN=api"), await selfSigned("CN=admin, O=system:masters")];
  const adminToken = randomUUID();
  const { privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
  const signingKey = file("signing.key", privateKey.export({ type: "sec1", format: "pem" }).toString());

  const etcdPort = await freePort();
  const etcdUrl = `http://127.0.0.1:${etcdPort}`;
  const etcdFlags = [
    `--data-dir=${join(folder, "etcd")}`,
    `--listen-client-urls=${etcdUrl}`,
    `--advertise-client-urls=${etcdUrl}`,
    "--listen-peer-urls=http://127.0.0.1:0",
  ];
  const etcd = await startDaemon([paths.etcd, ...etcdFlags], etcdPort);
  const port = await freePort();
  const flags = [
    `--etcd-servers=${etcdUrl}`,
    "--bind-address=127.0.0.1",
    "--advertise-address=127.0.0.1",
    "--endpoint-reconciler-type=none",
    `--secure-port=${port}`,
    `--tls-cert-file=${file("serving.crt", serving.cert)}`,
    `--tls-private-key-file=${file("serving.key", serving.key)}`,
    `--client-ca-file=${file("admin.crt", admin.cert)}`,
    `--token-auth-file=${file("tokens.csv", `${adminToken},token-admin,1,system:masters\n`)}`,
    "--authorization-mode=RBAC",
    "--allow-privileged",
    "--service-cluster-ip-range=10.96.0.0/24",
    `--service-account-issuer=https://${PROXIED_NAME}`,
    `--service-account-key-file=${signingKey}`,
    `--service-account-signing-key-file=${signingKey}`,
  ];
  const api = await startDaemon([paths["kube-apiserver"], ...flags], port).catch(async (error: unknown) => {
    await etcd.stop();
    throw error;
  });
  const stop = async (): Promise<void> => void (await Promise.all([api.stop(), etcd.stop()]));
  return { url: `https://127.0.0.1:${port}`, port, serving, admin, adminToken, etcdUrl, stop };
}
