// The ways in which a real node's programs reach the cache.
import { basename } from "node:path";
import { readSetting } from "../../access/environment.js";
import { unpackPackages, type AptRequest } from "./apt.js";
import { cachedPrefix } from "./cache.js";
import { ensureCondaPackages } from "./conda.js";
import { installOnce, type InstallOptions } from "./publish.js";
import type { ReleaseFile } from "./releases.js";

const CONDA_PACKAGES = ["runc=1.4.1", "cni-plugins=1.3.0", "coredns=1.8.4", "jq=1.8.2"];

export interface Source {
  /** Completes "install it from …". */
  name: string;
  /** Exists once it is installed. */
  prefix: string;
  /** The user has named a mirror for it, so it is tried first. */
  isPreferred?: boolean;
  /** Absent where this machine has no client for it. An earlier install still counts. */
  install?: (options: InstallOptions) => Promise<unknown>;
}

export const condaSource = (client: string | undefined): Source => ({
  name: `conda-forge, with ${basename(client ?? "conda")}`,
  prefix: cachedPrefix("nodes", CONDA_PACKAGES),
  install: client === undefined ? undefined : (options) => ensureCondaPackages("nodes", CONDA_PACKAGES, options),
});

export function aptSource(request: AptRequest, distribution: string, env: NodeJS.ProcessEnv): Source {
  const prefix = cachedPrefix("packages", [...request.packages, distribution, process.arch]);
  return {
    name: request.borrow ? `the packages of ${request.borrow.release} at apt's mirror` : "apt's packages",
    prefix,
    install: (options) => installOnce(prefix, (folder) => unpackPackages(folder, request, { ...options, env })),
  };
}

export function releaseSource(files: ReleaseFile[], version: string, env: NodeJS.ProcessEnv): Source {
  const prefix = cachedPrefix("releases", [...files.map(({ name }) => name), version, process.arch]);
  return {
    name: [...new Set(files.map(({ url }) => url.host))].join(" and "),
    prefix,
    isPreferred: readSetting(env, ...files.map(({ variable }) => variable)) !== undefined,
    install: (options) =>
      installOnce(prefix, async (folder) => {
        const { downloadReleases } = await import("./download.js");
        await downloadReleases(folder, { ...options, env, files });
      }),
  };
}
