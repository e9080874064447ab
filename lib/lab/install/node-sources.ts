// The ways in which a real node's programs reach the cache.
import { readSetting } from "../../access/environment.js";
import { unpackPackages, type AptRequest } from "./apt.js";
import { cachedPrefix } from "./cache.js";
import { ensureCondaPackages } from "./conda.js";
import { installOnce, type InstallOptions } from "./publish.js";
import type { ReleaseFile } from "./releases.js";

const CONDA_VERSIONS = { runc: "1.4.1", "cni-plugins": "1.3.0", coredns: "1.8.4", jq: "1.8.2" };
const CONDA_PACKAGES = Object.entries(CONDA_VERSIONS).map(([name, version]) => `${name}=${version}`);

export type CondaPackage = keyof typeof CONDA_VERSIONS;

export interface Source {
  /** Completes "install it from …". */
  name: string;
  /** Exists once it is installed. */
  prefix: string;
  /** Absent where the distribution chooses it. */
  version?: string;
  /** The user has named a mirror for it, so it is tried first. */
  isPreferred?: boolean;
  /** Absent where this machine has no client for it. An earlier install still counts. */
  install?: (options: InstallOptions) => Promise<unknown>;
}

/** One install brings all the packages. */
export const condaSource = (name: CondaPackage, client: string | undefined): Source => ({
  version: CONDA_VERSIONS[name],
  name: "conda-forge",
  prefix: cachedPrefix("nodes", CONDA_PACKAGES),
  install: client === undefined ? undefined : (options) => ensureCondaPackages("nodes", CONDA_PACKAGES, options),
});

export function aptSource(request: AptRequest, distribution: string, env: NodeJS.ProcessEnv): Source {
  const prefix = cachedPrefix("packages", [...request.packages, distribution, process.arch]);
  return {
    name: request.borrow ? `the ${request.borrow.release} packages at apt's mirror` : "apt's packages",
    prefix,
    install: (options) => installOnce(prefix, (folder) => unpackPackages(folder, request, { ...options, env })),
  };
}

export function releaseSource(files: ReleaseFile[], version: string, env: NodeJS.ProcessEnv): Source {
  const prefix = cachedPrefix("releases", [...files.map(({ name }) => name), version, process.arch]);
  return {
    name: [...new Set(files.map(({ url }) => url.host))].join(" and "),
    prefix,
    version,
    isPreferred: readSetting(env, ...files.map(({ variable }) => variable)) !== undefined,
    install: (options) =>
      installOnce(prefix, async (folder) => {
        const { downloadReleases } = await import("./download.js");
        await downloadReleases(folder, { ...options, env, files });
      }),
  };
}
