import { Constructed, fromBER, ObjectIdentifier, OctetString, Primitive, type AsnType } from "asn1js";

export interface CertificateRequest {
  commonName?: string;
  organizations: string[];
  dnsNames: string[];
  ipAddresses: string[];
  emails: string[];
}

const OID = {
  commonName: "2.5.4.3",
  organization: "2.5.4.10",
  extensionRequest: "1.2.840.113549.1.9.14",
  subjectAltName: "2.5.29.17",
};
const NAME_TAG = { email: 1, dns: 2, ip: 7 };
const PEM = /-----BEGIN CERTIFICATE REQUEST-----([^-]+)-----END CERTIFICATE REQUEST-----/;

/** Reads a CSR's `spec.request`. The signature is not verified: the API server has done that. */
export function parseCertificateRequest(base64OfPem: string): CertificateRequest | undefined {
  const body = PEM.exec(Buffer.from(base64OfPem, "base64").toString("latin1"))?.[1];
  if (body === undefined) return undefined;

  // RFC 2986: { { version, subject, public key, attributes }, algorithm, signature }
  const [info] = childrenOf(decode(Buffer.from(body, "base64")));
  const [, subject, publicKey, attributes] = childrenOf(info);
  if (!(subject instanceof Constructed) || !(publicKey instanceof Constructed)) return undefined;

  const subjectParts = childrenOf(subject).flatMap(childrenOf);
  const commonName = valuesOf(subjectParts, OID.commonName).flatMap(textOf).at(-1);
  const names = alternativeNames(attributes);
  const tagged = (tag: number): Buffer[] =>
    names.filter((name) => name.idBlock.tagNumber === tag).map((name) => Buffer.from(name.valueBlock.valueHexView));
  return {
    ...(commonName !== undefined && { commonName }),
    organizations: valuesOf(subjectParts, OID.organization).flatMap(textOf),
    dnsNames: tagged(NAME_TAG.dns).map(String),
    ipAddresses: tagged(NAME_TAG.ip).map(formatAddress),
    emails: tagged(NAME_TAG.email).map(String),
  };
}

function alternativeNames(attributes: AsnType | undefined): Primitive[] {
  const extensions = valuesOf(childrenOf(attributes), OID.extensionRequest).flatMap(childrenOf).flatMap(childrenOf);
  return valuesOf(extensions, OID.subjectAltName)
    .flatMap((value) => (value instanceof OctetString ? childrenOf(decode(value.valueBlock.valueHexView)) : []))
    .filter((name) => name instanceof Primitive);
}

function decode(der: Uint8Array): AsnType | undefined {
  try {
    const { offset, result } = fromBER(der);
    return offset === -1 ? undefined : result;
  } catch {
    return undefined;
  }
}

function childrenOf(block: AsnType | undefined): AsnType[] {
  return block instanceof Constructed ? block.valueBlock.value : [];
}

/** Subject parts, attributes and extensions all begin with their identifier and end with their value. */
function valuesOf(entries: AsnType[], oid: string): AsnType[] {
  return entries
    .map(childrenOf)
    .filter(([id]) => id instanceof ObjectIdentifier && id.getValue() === oid)
    .flatMap((parts) => parts.slice(1).slice(-1));
}

function textOf({ valueBlock }: AsnType): string[] {
  return "value" in valueBlock && typeof valueBlock.value === "string" ? [valueBlock.value] : [];
}

/** As Go prints it, since the approver compares addresses as text. */
function formatAddress(bytes: Buffer): string {
  if (bytes.length !== 16) return bytes.join(".");
  const hex = bytes.toString("hex");
  if (hex.startsWith("00000000000000000000ffff")) return bytes.subarray(12).join(".");
  return new URL(`http://[${hex.replace(/(.{4})(?!$)/g, "$1:")}]`).hostname.slice(1, -1);
}
