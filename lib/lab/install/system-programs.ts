// The programs that no maker publishes as a binary. Where the system lacks one, its own package is unpacked.
import { existsSync, lstatSync } from "node:fs";
import { mkdir, readdir, rename, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { RefusedError } from "../../support/errors.js";
import { libraryFoldersOf, unpackPackages } from "./apt.js";
import { cachedPrefix } from "./cache.js";
import { procedureOf, readOsRelease, type Distribution } from "./distribution.js";
import { findExecutable, findSystemTool } from "./executables.js";
import { installAdvice, packagesWith } from "./package-names.js";
import { installOnce, type InstallOptions } from "./publish.js";
import { SSHD_HELPERS } from "./sshd-helpers.js";

export const SYSTEM_PROGRAMS = ["sshd", "ssh-keygen", "bwrap", "ip"] as const;
export type SystemProgram = (typeof SYSTEM_PROGRAMS)[number];

const PACKAGE_FOLDERS = ["usr/bin", "usr/sbin", "bin", "sbin", "usr/lib/openssh"];
/** It finds its folder by itself, since a lab host sees that under another name. */
const LAUNCHER = `#!/bin/sh
self=$(readlink -f "$0")
LD_LIBRARY_PATH=\${self%/bin/*}/lib exec "\${self%/bin/*}/libexec/\${self##*/}" "$@"
`;

export interface System {
  env: NodeJS.ProcessEnv;
  find: (name: string) => string | undefined;
  distribution: Distribution;
}

export const thisSystem = (): System => ({
  env: process.env,
  find: findSystemTool,
  distribution: procedureOf(readOsRelease()),
});

/** The system programs that this machine lacks. */
export interface Shortfall {
  /** Exists once they are unpacked, and has them in its bin/. */
  prefix: string;
  /** Says how a first run would get them, or refuses if it could not. It contacts nothing. */
  plan(): string;
  /** Does nothing if they are there. Returns `prefix`. */
  install(options: InstallOptions): Promise<string>;
}

export function shortfallOf(wanted: readonly SystemProgram[], system = thisSystem()): Shortfall | undefined {
  const { env, find, distribution } = system;
  const programs = wanted.filter((name) => find(name) === undefined);
  if (programs.length === 0) return undefined;
  const packages = packagesWith(programs, distribution.family);
  const advice = installAdvice(programs, distribution.family);
  const prefix = cachedPrefix("system", [...programs, distribution.name, process.arch]);

  function plan(): string {
    if (distribution.canUnpack && find("apt-get")) return `unpacks ${packages.join(", ")} from apt's packages`;
    throw new RefusedError(`the lab needs ${programs.join(", ")}, which this machine lacks`, advice);
  }
  async function fill(folder: string, options: InstallOptions): Promise<void> {
    const unpacked = join(folder, "unpacked");
    const remedy = `Check that \`apt-get update\` works on this machine, or install them as root. ${advice}`;
    await unpackPackages(unpacked, { packages, withLibraries: true }, { ...options, env, remedy });
    const absent = await takePrograms(programs, unpacked, folder);
    if (absent.length > 0) throw new RefusedError(`apt's ${packages.join(", ")} have no ${absent.join(", ")}`, advice);
    await rm(unpacked, { recursive: true });
  }
  return {
    prefix,
    plan,
    async install(options) {
      if (!existsSync(prefix)) plan();
      return installOnce(prefix, (folder) => fill(folder, options));
    },
  };
}

/** Takes them and their libraries, and leaves the rest, such as a setuid helper. Returns those that are not there. */
async function takePrograms(programs: SystemProgram[], unpacked: string, prefix: string): Promise<string[]> {
  for (const name of ["bin", "lib", "libexec"]) await mkdir(join(prefix, name));
  for (const folder of libraryFoldersOf(unpacked)) {
    const libraries = (await readdir(folder)).filter((name) => name.includes(".so"));
    for (const name of libraries) await rename(join(folder, name), join(prefix, "lib", name));
  }
  const folders = PACKAGE_FOLDERS.map((folder) => join(unpacked, folder));
  const take = async (name: string): Promise<boolean> => {
    // A package's link may lead to the system's own file.
    const path = folders.map((folder) => findExecutable(name, [folder])).find((one) => one && !isLink(one));
    if (path) await rename(path, join(prefix, "libexec", name));
    return path !== undefined;
  };
  for (const helper of Object.values(SSHD_HELPERS)) await take(helper);
  const absent: string[] = [];
  for (const name of programs) {
    if (await take(name)) await writeFile(join(prefix, "bin", name), LAUNCHER, { mode: 0o755 });
    else absent.push(name);
  }
  return absent;
}

const isLink = (path: string): boolean => lstatSync(path).isSymbolicLink();
