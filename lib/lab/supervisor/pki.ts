import "reflect-metadata";
import * as x509 from "@peculiar/x509";
import { generateKeyPairSync, randomBytes } from "node:crypto";
import { alternativeNames, generateKeys, KEY_ALGORITHM } from "../../support/certificate-request.js";

const YEAR_MS = 365 * 24 * 3_600_000;

export interface KeyPair {
  cert: string;
  key: string;
}

const validity = (): { notBefore: Date; notAfter: Date } => ({
  notBefore: new Date(Date.now() - 3_600_000),
  notAfter: new Date(Date.now() + 2 * YEAR_MS),
});

export class Authority {
  private constructor(
    private readonly certificate: x509.X509Certificate,
    private readonly signingKey: CryptoKey,
    readonly pair: KeyPair,
  ) {}

  static async create(name: string): Promise<Authority> {
    const { keys, pem } = await generateKeys();
    const certificate = await x509.X509CertificateGenerator.createSelfSigned({
      name: [{ CN: [name] }],
      keys,
      signingAlgorithm: KEY_ALGORITHM,
      ...validity(),
      extensions: [
        new x509.BasicConstraintsExtension(true, undefined, true),
        new x509.KeyUsagesExtension(x509.KeyUsageFlags.keyCertSign | x509.KeyUsageFlags.digitalSignature, true),
      ],
    });
    return new Authority(certificate, keys.privateKey, { cert: `${certificate.toString("pem")}\n`, key: pem });
  }

  /** A certificate for both ends of a connection, since etcd uses one as server and as client. */
  async issue(user: string, { group, names = [] }: { group?: string; names?: string[] } = {}): Promise<KeyPair> {
    const { keys, pem } = await generateKeys();
    const certificate = await x509.X509CertificateGenerator.create({
      subject: [...(group ? [{ O: [group] }] : []), { CN: [user] }] as x509.JsonName,
      issuer: this.certificate.subjectName,
      publicKey: keys.publicKey,
      signingKey: this.signingKey,
      signingAlgorithm: KEY_ALGORITHM,
      ...validity(),
      extensions: [
        new x509.KeyUsagesExtension(x509.KeyUsageFlags.digitalSignature, true),
        new x509.ExtendedKeyUsageExtension([x509.ExtendedKeyUsage.serverAuth, x509.ExtendedKeyUsage.clientAuth]),
        ...alternativeNames(names),
      ],
    });
    return { cert: `${certificate.toString("pem")}\n`, key: pem };
  }
}

export interface Pki {
  kube: Authority;
  etcd: Authority;
  admin: KeyPair;
  etcdClient: KeyPair;
  serviceAccountKey: string;
  bootstrapToken: string;
}

export async function createPki(): Promise<Pki> {
  const [kube, etcd] = await Promise.all([Authority.create("lab-kube-ca"), Authority.create("lab-etcd-ca")]);
  const { privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
  return {
    kube,
    etcd,
    admin: await kube.issue("system:admin", { group: "system:masters" }),
    etcdClient: await etcd.issue("etcd-client"),
    serviceAccountKey: privateKey.export({ type: "sec1", format: "pem" }).toString(),
    bootstrapToken: randomBytes(24).toString("hex"),
  };
}

export function kubeconfigFor(cluster: string, server: string, pki: Pki, user: KeyPair | { token: string }): string {
  const credentials =
    "token" in user ? user : { "client-certificate-data": btoa(user.cert), "client-key-data": btoa(user.key) };
  const config = {
    apiVersion: "v1",
    kind: "Config",
    clusters: [{ name: cluster, cluster: { server, "certificate-authority-data": btoa(pki.kube.pair.cert) } }],
    users: [{ name: cluster, user: credentials }],
    contexts: [{ name: cluster, context: { cluster, user: cluster } }],
    "current-context": cluster,
  };
  return `${JSON.stringify(config, null, 2)}\n`;
}
