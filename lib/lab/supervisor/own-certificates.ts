// Stands in for cert-manager and for OpenShift's service CA, from which most operators get their webhook's certificate.
import { namespaceOf, type OwnManifest } from "../../config/manifests.js";
import { clientConfigsOf } from "./own-webhooks.js";
import { Authority } from "./pki.js";

const SERVING_SECRET = ["beta", "alpha"].map((stage) => `service.${stage}.openshift.io/serving-cert-secret-name`);
const INJECT = ["cert-manager.io/inject-ca-from", "service.beta.openshift.io/inject-cabundle"];

type Manifest = OwnManifest["object"];

const isOfCertManager = ({ apiVersion, kind }: Manifest): boolean =>
  apiVersion.startsWith("cert-manager.io/") && ["Certificate", "Issuer", "ClusterIssuer"].includes(kind);

function requestOf(object: Manifest): { secretName?: string; dnsNames?: string[] } {
  if (isOfCertManager(object)) return (object.spec ?? {}) as ReturnType<typeof requestOf>;
  const { name, annotations } = object.metadata;
  if (object.kind !== "Service") return {};
  const host = `${name}.${namespaceOf(object)}.svc`;
  return {
    secretName: SERVING_SECRET.map((key) => annotations?.[key]).find(Boolean),
    dnsNames: [host, `${host}.cluster.local`],
  };
}

/** Adds the Secrets that they would make, and the CA that they would inject. Manifests that bring cert-manager keep it. */
export async function withCertificates(manifests: OwnManifest[]): Promise<OwnManifest[]> {
  const has = (kind: string, name: string, namespace = "default"): boolean =>
    manifests.some(
      ({ object }) => object.kind === kind && object.metadata.name === name && namespaceOf(object) === namespace,
    );
  const asksForOne = manifests.some(({ object }) => requestOf(object).secretName);
  if (!asksForOne || has("CustomResourceDefinition", "certificates.cert-manager.io")) return manifests;

  const authority = await Authority.create("lab-service-ca");
  const result: OwnManifest[] = [];
  for (const { file, object } of structuredClone(manifests)) {
    if (INJECT.some((key) => object.metadata.annotations?.[key]))
      for (const config of clientConfigsOf(object)) config.caBundle = btoa(authority.pair.cert);
    if (!isOfCertManager(object)) result.push({ file, object });

    const { secretName: name, dnsNames: names } = requestOf(object);
    const namespace = namespaceOf(object);
    if (name === undefined || has("Secret", name, namespace)) continue;
    const { cert, key } = await authority.issue(name, { names: names ?? [] });
    const data = { "tls.crt": btoa(cert), "tls.key": btoa(key), "ca.crt": btoa(authority.pair.cert) };
    const secret = { apiVersion: "v1", kind: "Secret", metadata: { namespace, name }, type: "kubernetes.io/tls", data };
    result.push({ file, object: secret });
  }
  return result;
}
