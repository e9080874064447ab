import { createPrivateKey, type KeyObject } from "node:crypto";
import ssh2, { type ParsedKey } from "ssh2";

export type KeyProblem = "public" | "needs-passphrase" | "wrong-passphrase" | "unreadable";

const PUBLIC_KEY = /^(ssh-|ecdsa-|sk-)\S+ AAAA|BEGIN (SSH2 |RSA )?PUBLIC KEY/;

/** Reads OpenSSH, PKCS#1, SEC1 and PKCS#8 keys. It names a problem without quoting the text. */
export function parsePrivateKey(contents: string, passphrase?: string): ParsedKey | KeyProblem {
  // Secret stores hand keys over with CRLF, or on one line with a literal \n.
  const text = contents.replace(/\r\n|(\\r)?\\n/g, "\n").trim();
  if (PUBLIC_KEY.test(text)) return "public";

  const key = /BEGIN (ENCRYPTED )?PRIVATE KEY/.test(text) ? parsePkcs8(text, passphrase) : parse(text, passphrase);
  if (key) return key.isPrivateKey() ? key : "public";
  if (!isEncrypted(text)) return "unreadable";
  return passphrase === undefined ? "needs-passphrase" : "wrong-passphrase";
}

function parse(text: string, passphrase?: string): ParsedKey | undefined {
  const key = ssh2.utils.parseKey(text, passphrase);
  return key instanceof Error ? undefined : key;
}

function isEncrypted(text: string): boolean {
  const bare = ssh2.utils.parseKey(text);
  return text.includes("BEGIN ENCRYPTED") || (bare instanceof Error && /no passphrase given/.test(bare.message));
}

/** ssh2 reads no PKCS#8, so the key is written anew in a form that it does read. */
function parsePkcs8(text: string, passphrase = ""): ParsedKey | undefined {
  try {
    const key = createPrivateKey({ key: text, passphrase });
    if (key.asymmetricKeyType === "ed25519") return parse(ed25519AsOpenSsh(key));
    return parse(key.export({ type: key.asymmetricKeyType === "ec" ? "sec1" : "pkcs1", format: "pem" }).toString());
  } catch {
    return undefined;
  }
}

/** The layout is in OpenSSH's PROTOCOL.key. */
function ed25519AsOpenSsh(key: KeyObject): string {
  const { d = "", x = "" } = key.export({ format: "jwk" });
  const [seed, point] = [Buffer.from(d, "base64url"), Buffer.from(x, "base64url")];
  const checkNumbers = Buffer.alloc(8);
  const secret = Buffer.concat([checkNumbers, strings("ssh-ed25519", point, Buffer.concat([seed, point]), "")]);
  const padding = Buffer.from([1, 2, 3, 4, 5, 6, 7].slice(0, (8 - (secret.length % 8)) % 8));
  const file = Buffer.concat([
    Buffer.from("openssh-key-v1\0"),
    strings("none", "none", ""),
    uint32(1),
    strings(strings("ssh-ed25519", point), Buffer.concat([secret, padding])),
  ]);
  const label = "OPENSSH PRIVATE KEY";
  return `-----BEGIN ${label}-----\n${file.toString("base64")}\n-----END ${label}-----`;
}

function strings(...values: (string | Buffer)[]): Buffer {
  return Buffer.concat(values.flatMap((value) => [uint32(value.length), Buffer.from(value)]));
}

function uint32(value: number): Buffer {
  const bytes = Buffer.alloc(4);
  bytes.writeUInt32BE(value);
  return bytes;
}
