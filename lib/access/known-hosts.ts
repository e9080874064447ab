import { createHmac } from "node:crypto";

interface Entry {
  marker: string | undefined;
  hosts: string;
  /** In base64, as on the line. */
  key: string;
}

/** An OpenSSH known_hosts file. `@cert-authority` lines are ignored, as ssh2 takes no host certificates. */
export class KnownHosts {
  readonly #entries: Entry[];

  constructor(
    readonly path: string,
    text: string,
  ) {
    this.#entries = text.split("\n").flatMap((line) => {
      const [, marker, hosts, key] = /^\s*(?:(@\S+)\s+)?([^#@\s]\S*)\s+\S+\s+(AAAA[\w+/=]+)/.exec(line) ?? [];
      return hosts && key ? [{ marker, hosts, key }] : [];
    });
  }

  get isEmpty(): boolean {
    return this.#entries.every(({ marker }) => marker !== undefined);
  }

  /** The keys listed for a host that goes by any of these names. */
  keysFor(names: string[], port: number): string[] {
    const labels = names.map((name) => (port === 22 ? name : `[${name}]:${port}`).toLowerCase());
    return this.#entries
      .filter(({ marker, hosts }) => marker === undefined && labels.some((label) => matches(hosts, label)))
      .map(({ key }) => key);
  }

  /** A revoked key is refused from every host, whichever its line names. */
  isRevoked(key: string): boolean {
    return this.#entries.some((entry) => entry.marker === "@revoked" && entry.key === key);
  }
}

function matches(hosts: string, label: string): boolean {
  if (hosts.startsWith("|1|")) {
    const [salt = "", hash] = hosts.slice(3).split("|");
    return createHmac("sha1", Buffer.from(salt, "base64")).update(label).digest("base64") === hash;
  }
  const matching = hosts.split(",").filter((pattern) => wildcard(pattern.replace(/^!/, "")).test(label));
  return matching.length > 0 && !matching.some((pattern) => pattern.startsWith("!"));
}

function wildcard(pattern: string): RegExp {
  const escaped = pattern.replace(/[.+^${}()|[\]\\]/g, "\\$&");
  return new RegExp(`^${escaped.replace(/\*+/g, ".*").replaceAll("?", ".")}$`, "i");
}
