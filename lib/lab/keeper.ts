// How a lab's first process is started, and under which uid.
import { chownSync, cpSync, existsSync, lchownSync, mkdirSync, realpathSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { contentsOf, isWithin } from "../support/folder-contents.js";
import { NAMESPACES } from "./requirements.js";
import type { LabSpec } from "./shared/spec.js";

/** What real nodes run as when root starts them. Neither Debian nor systemd gives it to an account. */
export const ORDINARY_UID = 65530;

type Spec = Omit<LabSpec, "ports">;

/** False for the root of a rootless container, who does not own the kernel's settings. */
export const isMachineRoot = (): boolean => process.getuid?.() === 0 && statSync("/proc/sys").uid === 0;

/** The command of the process that the lab lives and dies with. */
export function prepareKeeper(spec: Spec, unshare: string): string[] {
  const lab = [unshare, ...NAMESPACES, process.execPath, join(spec.bundles, "supervisor.cjs")];
  if (!spec.nodePrograms) return [...lab, spec.folder];
  const script = (name: string): string[] => ["bash", join(spec.fixtures, "keeper", name)];
  if (!isMachineRoot()) return [...script("keep"), spec.folder, "own", ...lab];
  // A user namespace, since root in a container may not make a mount namespace without one.
  const dropRoot = [unshare, "--user", "--mount", ...script("drop-root"), String(ORDINARY_UID), ...handOver(spec)];
  return [...script("keep"), spec.folder, "all", ...dropRoot, "--", ...lab];
}

/** Gives the lab's folders to the ordinary uid, and returns the arguments with which it sees all else that it needs. */
function handOver({ folder, seeds, bundles, fixtures, options, ownFiles, programs, nodePrograms }: Spec): string[] {
  const node = realpathSync(process.execPath);
  const binaries = ownFiles.map(({ source }) => source).filter((source) => !isWithin(source, folder));
  const manifests = options.manifests ?? [];
  const inputs = [bundles, fixtures, ...manifests, ...binaries, ...(options.images ?? [])];
  const installed = [
    ...[process.execPath, join(dirname(dirname(node)), "lib"), programs.prefix, ...Object.values(programs.paths)],
    programs.unpacked,
    ...(nodePrograms?.roots ?? []),
  ];
  let copies = 0;
  const sourceOf = (path: string): string => {
    // The programs are too many to look at one by one, and were all installed under one umask.
    if ((inputs.includes(path) ? withContents(path) : [path]).every(isOpenToAll)) return path;
    const copy = join(folder, "given", String(copies++));
    cpSync(realpathSync(path), copy, {
      recursive: true,
      dereference: manifests.includes(path),
      verbatimSymlinks: !manifests.includes(path),
    });
    return copy;
  };

  mkdirSync(seeds, { recursive: true });
  chownSync(seeds, ORDINARY_UID, ORDINARY_UID);
  const needed = [...inputs, ...installed].filter((path): path is string => path !== undefined && existsSync(path));
  const sources = new Map([folder, seeds].map((path) => [path, path]));
  for (const path of needed) if (!sources.has(path)) sources.set(path, sourceOf(path));
  for (const [path, source] of [...sources])
    if (!sources.has(realpathSync(path))) sources.set(realpathSync(path), source);
  for (const path of withContents(folder)) lchownSync(path, ORDINARY_UID, ORDINARY_UID);

  const shown = [...sources].filter(([path, source]) => source !== path || closedFolderAbove(path)).sort();
  const hidden = new Set(shown.flatMap(([path]) => closedFolderAbove(path) ?? []));
  return [
    ...[...hidden].flatMap((path) => ["--hide", path]),
    ...shown.flatMap(([path, source]) => ["--show", source, path]),
  ];
}

const withContents = (path: string): string[] =>
  statSync(path).isDirectory() ? [path, ...contentsOf(path).map((name) => join(path, name))] : [path];

/** Whether others may read and run it as its owner may. */
function isOpenToAll(path: string): boolean {
  const mode = statSync(path, { throwIfNoEntry: false })?.mode ?? 0;
  return ((mode >> 6) & ~mode & 0o5) === 0;
}

/** The outermost folder on the way to a path that others cannot enter. */
function closedFolderAbove(path: string): string | undefined {
  const parent = dirname(path);
  if (parent === path) return undefined;
  return closedFolderAbove(parent) ?? (statSync(parent).mode & 0o001 ? undefined : parent);
}
