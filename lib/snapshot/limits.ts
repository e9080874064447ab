import { RefusedError } from "../support/errors.js";

const MIB = 2 ** 20;
const GIB = 2 ** 30;

export interface Limits {
  /** Files and folders. */
  entries: number;
  /** Unpacked bytes of an archive, or of one compressed file. */
  unpackedBytes: number;
  /** One YAML or JSON file, which is parsed in memory. */
  documentBytes: number;
  /** Values in one YAML document with its aliases written out. */
  yamlValues: number;
  /** Lists and watches kept from audit logs. */
  requests: number;
}

/** The largest must-gather on record has 32 GiB in 6,600 files. */
export const LIMITS: Limits = {
  entries: 1_000_000,
  unpackedBytes: 256 * GIB,
  documentBytes: 256 * MIB,
  yamlValues: 20_000_000,
  requests: 5_000_000,
};

export function formatBytes(bytes: number): string {
  if (bytes >= GIB) return `${Math.round(bytes / GIB)} GiB`;
  return bytes >= MIB ? `${Math.round(bytes / MIB)} MiB` : `${bytes} bytes`;
}

export function pastLimit(what: string): RefusedError {
  return new RefusedError(
    `past a limit: ${what}`,
    "Check that this is the snapshot you meant. If it is, unpack it, remove what is too large, and give the folder.",
  );
}

export function checkEntries(count: number, limits: Limits): void {
  if (count > limits.entries) throw pastLimit(`the snapshot has more than ${limits.entries} files and folders`);
}

export function checkUnpacked(name: string, bytes: number, limits: Limits): void {
  if (bytes > limits.unpackedBytes) throw pastLimit(`${name} unpacks to over ${formatBytes(limits.unpackedBytes)}`);
}

/** Deflate reaches about 1,000 to 1 on a single repeated byte, and about 350 to 1 on a repeated log line. */
export function checkDeflateRatio(name: string, packedBytes: number, unpackedBytes: number): void {
  const ratio = 800;
  if (unpackedBytes > 256 * MIB && unpackedBytes > packedBytes * ratio) {
    throw pastLimit(`${name} unpacks to more than ${ratio} times its size, as only a decompression bomb does`);
  }
}
