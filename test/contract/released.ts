import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { packagePath } from "../../lib/support/package-root.js";
import { newFolder } from "../support/cli.js";

export const RELEASED_COMMIT = "7265984";
export const SUITES = ["quorum-restore", "etcd-member-loss", "csr-race", "late-node", "isolated-master"];
/** One for each suite, in that order. */
export const SHARDS = SUITES.map((_, index) => `shard-${index + 1}`);
export const RUN_FOLDERS = [...SHARDS, "failed-quorum-restore", "failed-csr-race"];

export const releasedPath = (name: string): string => packagePath("fixtures", "released", "v1", name);
export const readJson = (...path: string[]) => JSON.parse(readFileSync(join(...path), "utf8"));

const unpacked = new Map<string, string>();

/** The folder into which this archive is unpacked, once. Tests share it, and so must not change what it holds. */
export function unpack(archive: "runs" | "api"): string {
  if (!unpacked.has(archive)) {
    const folder = newFolder();
    execFileSync("tar", ["-xf", releasedPath(`${archive}.tar.xz`), "-C", folder]);
    unpacked.set(archive, folder);
  }
  return unpacked.get(archive)!;
}
