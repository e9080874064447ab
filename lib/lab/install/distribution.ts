// This machine's distribution, and which of its packages the lab can unpack and use.
import { existsSync, readFileSync } from "node:fs";
import type { AptRequest } from "./apt.js";

const DEBIAN_KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg";
const ETCD = ["etcd-server", "etcd-client"];
const FAMILIES = ["debian", "fedora", "suse", "arch", "alpine"] as const;
/** What a derivative may name in place of its family. */
const PARENTS: Record<string, Family> = { ubuntu: "debian", rhel: "fedora" };

export type Family = (typeof FAMILIES)[number];

export interface Distribution {
  /** Such as "debian 12". It keeps apart the installs of machines that share a cache. */
  name: string;
  family?: Family;
  /** Whether apt has an sshd and a bubblewrap that are new enough. */
  canUnpack?: boolean;
  /** For real nodes. */
  packages: { containerd?: AptRequest; etcd?: AptRequest; nft?: AptRequest };
}

export const readOsRelease = (): string =>
  existsSync("/etc/os-release") ? readFileSync("/etc/os-release", "utf8") : "";

/** Judged by the release alone, so that `doctor` can tell with no network and no package lists. */
export function procedureOf(osRelease: string): Distribution {
  const field = (key: string): string => new RegExp(`^${key}=["']?([^"'\\n]*)`, "m").exec(osRelease)?.[1] ?? "";
  const [id, versionId] = [field("ID"), field("VERSION_ID")];
  const name = `${id} ${versionId}`.trim();
  // Debian's testing and unstable have no number.
  const version = versionId === "" ? Infinity : Number.parseFloat(versionId);
  const family = [id, ...field("ID_LIKE").split(" ")]
    .map((one) => PARENTS[one] ?? FAMILIES.find((known) => known === one))
    .find(Boolean);
  const packages: Distribution["packages"] = {};
  if ((id === "debian" && version < 12) || (id === "ubuntu" && version < 22)) return { name, family, packages };
  packages.nft = { packages: ["nftables"], withLibraries: true };
  packages.containerd = { packages: ["containerd"] };
  if ((id === "debian" && version >= 13) || (id === "ubuntu" && version >= 25)) packages.etcd = { packages: ETCD };
  if (id === "debian" && version === 12) {
    packages.etcd = { packages: ETCD, borrow: { ownRelease: "bookworm", release: "trixie", keyring: DEBIAN_KEYRING } };
  }
  return { name, family, canUnpack: family === "debian", packages };
}
