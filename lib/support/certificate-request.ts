import "reflect-metadata";
import { Pkcs10CertificateRequestGenerator, SubjectAlternativeNameExtension } from "@peculiar/x509";
import { KeyObject } from "node:crypto";
import { isIP } from "node:net";

export const KEY_ALGORITHM = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" };

export async function generateKeys(): Promise<{ keys: CryptoKeyPair; pem: string }> {
  const keys = await crypto.subtle.generateKey(KEY_ALGORITHM, true, ["sign", "verify"]);
  const privateKey = KeyObject.from(keys.privateKey);
  return { keys, pem: privateKey.export({ type: "sec1", format: "pem" }).toString() };
}

export function alternativeNames(names: string[]): SubjectAlternativeNameExtension[] {
  if (names.length === 0) return [];
  return [
    new SubjectAlternativeNameExtension(names.map((value) => ({ type: isIP(value) ? "ip" : "dns", value }) as const)),
  ];
}

/** A new key, and the request that a kubelet would make with it, encoded for a CSR's `spec.request`. */
export async function nodeCertificateRequest(
  nodeName: string,
  names: string[] = [],
): Promise<{ key: string; request: string }> {
  const { keys, pem } = await generateKeys();
  const request = await Pkcs10CertificateRequestGenerator.create({
    name: [{ O: ["system:nodes"] }, { CN: [`system:node:${nodeName}`] }],
    keys,
    signingAlgorithm: KEY_ALGORITHM,
    extensions: alternativeNames(names),
  });
  return { key: pem, request: Buffer.from(`${request.toString("pem")}\n`).toString("base64") };
}
