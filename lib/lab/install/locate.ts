// Finds one part of a real node's programs, or installs it.
import { realpathSync } from "node:fs";
import { join } from "node:path";
import { RefusedError } from "../../support/errors.js";
import { findExecutable } from "./executables.js";
import type { Machine, Part } from "./node-parts.js";
import type { Source } from "./node-sources.js";
import { installAdvice } from "./package-names.js";
import type { InstallOptions } from "./publish.js";

const PROGRAM_FOLDERS = ["bin", "sbin", ".", "lib/cni", "usr/bin", "usr/sbin"];

export interface Located {
  /** Real paths, by name. */
  paths: Record<string, string>;
  /** Absent for the system's programs. */
  prefix?: string;
  /** Absent where the lab did not choose it. */
  version?: string;
}

export interface Search extends InstallOptions {
  /** Where the lab's other programs are. Absent before they are installed. */
  prefix: string | undefined;
  /** `--programs`, with which nothing is installed. */
  folder: string | undefined;
  machine: Machine;
}

export const findUnder = (prefix: string, name: string): string | undefined =>
  findExecutable(
    name,
    PROGRAM_FOLDERS.map((folder) => join(prefix, folder)),
  );

/** Looks beside the lab's other programs, then in the system, then in the cache. It changes nothing. */
export async function findPart(part: Part, { prefix, folder, machine, signal }: Search): Promise<Located | undefined> {
  const beside = prefix === undefined ? undefined : await usablePaths(part, (name) => findUnder(prefix, name), signal);
  if (beside) return { paths: beside, prefix };
  if (part.systemPackage !== undefined && (!part.isPinned || folder !== undefined)) {
    const paths = await usablePaths(part, machine.findSystemTool, signal);
    if (paths) return { paths };
  }
  for (const source of folder === undefined ? part.sources() : []) {
    const cached = installedFrom(part, source);
    if (cached) return cached;
  }
  return undefined;
}

/** The sources from which a part that was not found can be installed, in order. Refuses if there is none. */
export function sourcesFor(part: Part, { folder, machine }: Search): Source[] {
  const system = part.systemPackage === undefined ? "" : `, or install the system's ${part.systemPackage}`;
  if (folder !== undefined) {
    throw new RefusedError(
      `--programs ${folder} does not have ${describe(part)}, which real nodes need`,
      `Put ${part.programs.join(", ")} in that folder or its bin/${system}. Or leave out --programs to install them.`,
    );
  }
  const sources = part.sources().filter(({ install }) => install !== undefined);
  if (sources.length > 0) return sources.toSorted((a, b) => Number(!a.isPreferred) - Number(!b.isPreferred));
  throw new RefusedError(
    `real nodes need ${describe(part)}, which this machine lacks and the lab cannot fetch for it`,
    installAdvice([part.systemPackage ?? part.name], machine.distribution.family),
  );
}

/** From the first source that works. If none does, the refusal gives each one's reason. */
export async function installPart(part: Part, sources: Source[], options: InstallOptions): Promise<Located> {
  const { signal, onProgress } = options;
  const refusals: RefusedError[] = [];
  for (const source of sources) {
    try {
      if (refusals.length > 0) onProgress?.(`that failed; trying ${source.name} for ${part.name}`);
      await source.install?.({ signal, onProgress });
      const located = installedFrom(part, source);
      if (located) return located;
      throw new RefusedError(
        `${source.prefix}, from ${source.name}, lacks one of ${part.programs.join(", ")}`,
        `Delete ${source.prefix} to have it installed again.`,
      );
    } catch (error) {
      if (!(error instanceof RefusedError) || signal?.aborted) throw error;
      refusals.push(error);
    }
  }
  throw new RefusedError(
    [`could not install ${part.name} for real nodes:`, ...refusals.map(({ message }) => message)].join("\n"),
    refusals.map(({ remedy }) => remedy).join(" "),
  );
}

const describe = ({ name, version }: Part): string => (version ? `${name} ${version.wanted}` : name);

function installedFrom(part: Part, { prefix, version }: Source): Located | undefined {
  const paths = pathsOf(part, (name) => findUnder(prefix, name));
  return paths && { paths, prefix: realpathSync(prefix), version };
}

type Find = (name: string) => string | undefined;

function pathsOf({ programs }: Part, find: Find): Located["paths"] | undefined {
  const paths: Located["paths"] = {};
  for (const name of programs) {
    const path = find(name);
    if (path === undefined) return undefined;
    paths[name] = realpathSync(path);
  }
  return paths;
}

async function usablePaths(part: Part, find: Find, signal?: AbortSignal): Promise<Located["paths"] | undefined> {
  const paths = pathsOf(part, find);
  if (paths === undefined || part.version === undefined) return paths;
  const found = await part.version.ask(paths[part.version.program] ?? "", signal);
  return found && part.version.fits(found) ? paths : undefined;
}
