import { createHash } from "node:crypto";
import { createReadStream, readFileSync } from "node:fs";
import { pipeline } from "node:stream/promises";
import type { Config } from "../config/config.js";
import { readManifests } from "../config/manifests.js";
import { readBinary } from "../config/own-binary.js";
import { flagsOfRun } from "../config/rerun.js";
import { packageVersion } from "../support/package-root.js";
import type { PlannedRun } from "./plan.js";

/** By path, the digest of each `--lab-bin` and `--lab-image`. */
export type Digests = ReadonlyMap<string, string>;

export async function digestBinaries(configs: Config[]): Promise<Digests> {
  const paths = new Set(configs.flatMap(({ lab }) => Object.values(lab.binaries)));
  const digests = new Map([...paths].map((path) => [path, readBinary(path).digest]));
  for (const archive of new Set(configs.flatMap(({ lab }) => lab.images ?? []))) {
    const hash = createHash("sha256");
    await pipeline(createReadStream(archive), hash);
    digests.set(archive, `sha256:${hash.digest("hex")}`);
  }
  return digests;
}

/** By container. */
export const binariesOf = ({ lab }: Config, digests: Digests): Record<string, string> =>
  Object.fromEntries(Object.entries(lab.binaries).map(([container, path]) => [container, digests.get(path) ?? path]));

/**
 * Equal where two machines would do and judge the same runs. So a file counts by its content, and paths, consent
 * and time limits do not count.
 */
export function fingerprintOf(runs: PlannedRun[], untilFailure: boolean, digests: Digests): string {
  const hash = createHash("sha256").update(JSON.stringify([packageVersion(), untilFailure]));
  for (const path of new Set(runs.flatMap(({ config }) => config.lab.manifests ?? []))) {
    hash.update(JSON.stringify(readManifests([path]).map(({ object }) => object)));
  }
  for (const file of new Set(runs.flatMap(({ config }) => config.suiteFile ?? []))) hash.update(readFileSync(file));
  for (const { config, plan } of runs) {
    const images = config.lab.images?.map((path) => digests.get(path) ?? path);
    const lab = {
      ...config.lab,
      images,
      binaries: binariesOf(config, digests),
      programs: undefined,
      manifests: undefined,
    };
    hash.update(JSON.stringify([config.suite, config.expect, flagsOfRun({ ...config, lab }, plan)]));
  }
  return `sha256:${hash.digest("hex")}`;
}
