import { createHash } from "node:crypto";
import type { ServerHostKeyAlgorithm } from "ssh2";
import type { KnownHosts } from "./known-hosts.js";
import { SshError, type SshHop, UnlistedHostError } from "./ssh-errors.js";

/** One end of an SSH hop. */
export interface Peer {
  hop: SshHop;
  name: string;
  address: string;
  port: number;
  user: string;
  /** For messages. */
  label: string;
}

/** By name and address together, since a replacement host can reuse either. */
export const peerId = ({ name, address, port }: Peer): string => `${name} [${address}]:${port}`;

const ALGORITHMS: ServerHostKeyAlgorithm[] = [
  "ssh-ed25519",
  "ecdsa-sha2-nistp256",
  "ecdsa-sha2-nistp384",
  "ecdsa-sha2-nistp521",
  "rsa-sha2-512",
  "rsa-sha2-256",
  "ssh-rsa",
];

/** Decides which host keys to trust: those in known_hosts if there is one, otherwise the first seen. */
export class HostKeys {
  readonly #pins: Map<string, string>;
  readonly #knownHosts: KnownHosts | undefined;

  constructor(knownHosts: KnownHosts | undefined, pins: Record<string, string> = {}) {
    this.#knownHosts = knownHosts;
    this.#pins = new Map(Object.entries(pins));
  }

  pins(): Record<string, string> {
    return Object.fromEntries(this.#pins);
  }

  hasMet(peer: Peer): boolean {
    return this.#pins.has(peerId(peer));
  }

  pin(peer: Peer, key: string): void {
    this.#pins.set(peerId(peer), key);
  }

  /** A server has several keys and shows only one, so ask first for a type that can be checked. */
  algorithmsFor(peer: Peer): ServerHostKeyAlgorithm[] {
    const types = this.#trusted(peer).map(keyType);
    const isKnown = (algorithm: string): boolean => types.includes(algorithm.replace(/^rsa-.*/, "ssh-rsa"));
    return ALGORITHMS.toSorted((a, b) => Number(isKnown(b)) - Number(isKnown(a)));
  }

  /** Why `key`, in base64, is not to be trusted from this peer. */
  objection(peer: Peer, key: string): SshError | undefined {
    const trusted = this.#trusted(peer);
    const shown = `${peer.label} shows the host key ${fingerprint(key)}`;
    const wrong = (why: string, remedy: string): SshError => new SshError(peer.hop, "host-key", shown + why, remedy);
    if (!this.#knownHosts) {
      const [pinned] = trusted;
      if (pinned === undefined || pinned === key) return undefined;
      return wrong(`, not ${fingerprint(pinned)} as before`, "Another machine has this address now. Find out which.");
    }

    const file = `KUBE_SSH_KNOWN_HOSTS=${this.#knownHosts.path}`;
    if (this.#knownHosts.isRevoked(key)) return wrong(`, which ${file} revokes`, "Give the host a new key.");
    if (trusted.includes(key)) return undefined;
    if (trusted.length > 0) return wrong(`, but ${file} lists another`, "If the host was rebuilt, correct its line.");
    const remedy = "Add it, or unset KUBE_SSH_KNOWN_HOSTS to pin keys on first use.";
    return new UnlistedHostError(peer.hop, "host-key", `${shown}, but is not listed in ${file}`, remedy);
  }

  #trusted(peer: Peer): string[] {
    const names = peer.hop === "host" ? [peer.address, peer.name] : [peer.address];
    const pinned = this.#pins.get(peerId(peer));
    return this.#knownHosts?.keysFor(names, peer.port) ?? (pinned === undefined ? [] : [pinned]);
  }
}

function keyType(key: string): string {
  const blob = Buffer.from(key, "base64");
  return blob.subarray(4, 4 + (blob[3] ?? 0)).toString();
}

function fingerprint(key: string): string {
  return `SHA256:${createHash("sha256").update(key, "base64").digest("base64").replace(/=+$/, "")}`;
}
