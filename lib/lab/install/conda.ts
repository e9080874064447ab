import { basename } from "node:path";
import { minutes } from "../../support/duration.js";
import { RefusedError } from "../../support/errors.js";
import { cachedPrefix } from "./cache.js";
import { findExecutable } from "./executables.js";
import { runInstaller } from "./installer-process.js";
import { installOnce, type InstallOptions } from "./publish.js";

const REMEDY = "Check that conda-forge can be reached, or name a folder that has the programs with --programs.";

export function findCondaClient(): string | undefined {
  return ["micromamba", "mamba", "conda"].map((name) => findExecutable(name)).find(Boolean);
}

/** Installs conda-forge packages into the user's cache, once, and returns their prefix. */
export function ensureCondaPackages(
  name: string,
  packages: readonly string[],
  options: InstallOptions = {},
): Promise<string> {
  return installOnce(cachedPrefix(name, packages), (folder) => create(folder, packages, options));
}

async function create(prefix: string, packages: readonly string[], options: InstallOptions): Promise<void> {
  const client = findCondaClient();
  if (client === undefined) {
    throw new RefusedError(
      `${packages.join(", ")} are not installed, and there is no micromamba, mamba or conda on PATH to install them`,
      "Install micromamba (https://mamba.readthedocs.io).",
    );
  }
  options.signal?.throwIfAborted();
  options.onProgress?.(`installing ${packages.join(", ")} from conda-forge with ${basename(client)}, once`);
  const args = ["create", "--yes", "--prefix", prefix, "--override-channels", "--channel", "conda-forge", ...packages];
  const { succeeded, output } = await runInstaller(client, args, {
    ...options,
    what: "the conda-forge packages to install",
    timeoutMs: minutes(30),
    remedy: REMEDY,
  });
  if (succeeded) return;
  const problem = output.slice(-2000).trim();
  throw new RefusedError(`${basename(client)} could not install ${packages.join(", ")}:\n${problem}`, REMEDY);
}
