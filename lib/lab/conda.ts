import { spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { accessSync, constants, existsSync, statSync } from "node:fs";
import { mkdir, mkdtemp, rm, symlink } from "node:fs/promises";
import { homedir } from "node:os";
import { basename, delimiter, join } from "node:path";
import { minutes } from "../support/duration.js";
import { codeOf, RefusedError } from "../support/errors.js";
import { withDeadline } from "../support/wait.js";

export interface InstallOptions {
  onProgress?: (line: string) => void;
  signal?: AbortSignal;
}

export function cacheFolder(): string {
  return join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "quorum-drill");
}

export function findExecutable(name: string, folders = (process.env.PATH ?? "").split(delimiter)): string | undefined {
  return folders
    .filter(Boolean)
    .map((folder) => join(folder, name))
    .find((path) => {
      try {
        accessSync(path, constants.X_OK);
        return statSync(path).isFile();
      } catch {
        return false;
      }
    });
}

export function findCondaClient(): string | undefined {
  return ["micromamba", "mamba", "conda"].map((name) => findExecutable(name)).find(Boolean);
}

/** Where `ensureCondaPackages` puts these packages. It exists only once they are all there. */
export function condaPrefix(name: string, packages: readonly string[]): string {
  return join(cacheFolder(), `${name}-${createHash("sha256").update(packages.join(" ")).digest("hex").slice(0, 10)}`);
}

/** Installs conda-forge packages into the user's cache, once, and returns their prefix. */
export async function ensureCondaPackages(
  name: string,
  packages: readonly string[],
  options: InstallOptions = {},
): Promise<string> {
  const prefix = condaPrefix(name, packages);
  if (existsSync(prefix)) return prefix;

  const client = findCondaClient();
  if (client === undefined) {
    throw new RefusedError(
      `${packages.join(", ")} are not installed, and there is no micromamba, mamba or conda on PATH to install them`,
      "Install micromamba (https://mamba.readthedocs.io), or name a folder that has the programs with --programs.",
    );
  }
  options.onProgress?.(`installing ${packages.join(", ")} from conda-forge with ${basename(client)}, once`);
  await mkdir(cacheFolder(), { recursive: true });
  // A prefix cannot be moved, so each attempt gets its own folder and the first to finish publishes a link to it.
  const attempt = await mkdtemp(`${prefix}.`);
  try {
    await create(client, join(attempt, "env"), packages, options);
    if (!existsSync(prefix)) await rm(prefix, { force: true }); // a link whose target was deleted
    await symlink(join(attempt, "env"), prefix);
  } catch (error) {
    await rm(attempt, { recursive: true, force: true });
    if (codeOf(error) !== "EEXIST") throw error;
  }
  return prefix;
}

function create(client: string, prefix: string, packages: readonly string[], options: InstallOptions): Promise<void> {
  const args = ["create", "--yes", "--prefix", prefix, "--override-channels", "--channel", "conda-forge", ...packages];
  const deadline = { what: "the conda-forge packages to install", timeoutMs: minutes(30), signal: options.signal };
  return withDeadline(deadline, async (signal) => {
    const child = spawn(client, args, { signal, stdio: ["ignore", "pipe", "pipe"] });
    let output = "";
    const collect = (chunk: Buffer): void => {
      output = (output + chunk.toString()).slice(-2000);
      const last = chunk.toString().trim().split("\n").at(-1);
      if (last) options.onProgress?.(last);
    };
    child.stdout.on("data", collect);
    child.stderr.on("data", collect);
    const code = await new Promise((resolve, reject) => child.on("close", resolve).on("error", reject));
    if (code === 0) return;
    throw new RefusedError(
      `${basename(client)} could not install ${packages.join(", ")}:\n${output.trim()}`,
      "Check that conda-forge can be reached, or name a folder that has the programs with --programs.",
    );
  });
}
