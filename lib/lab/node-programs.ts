import { existsSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { RefusedError } from "../support/errors.js";
import { isWithin } from "../support/folder-contents.js";
import { libraryFoldersOf } from "./install/apt.js";
import { findPart, findUnder, installPart, sourcesFor, type Located, type Search } from "./install/locate.js";
import { nodeParts, thisMachine, type Machine } from "./install/node-parts.js";
import type { CNI_PLUGINS, CONTAINERD_PROGRAMS, KUBERNETES_NODE_PROGRAMS } from "./install/node-releases.js";
import type { InstallOptions } from "./install/publish.js";
import { KUBERNETES_VERSION } from "./install/releases.js";
import { corednsVersionOf, etcdVersionOf, kubernetesVersionOf } from "./install/versions.js";
import type { Programs } from "./programs.js";

export type NodeProgramName =
  | (typeof KUBERNETES_NODE_PROGRAMS | typeof CONTAINERD_PROGRAMS)[number]
  | ("runc" | "coredns" | "etcd" | "etcdctl" | "etcdutl" | "nft" | "jq");

type AllPaths = Record<NodeProgramName | (typeof CNI_PLUGINS)[number], string>;

export interface NodePrograms {
  /** Real paths. etcd is 3.5 or later. */
  paths: Record<NodeProgramName, string>;
  /** A real one, where the machine or --programs has it. */
  crictl?: string;
  /** Holds ptp, host-local and loopback. */
  cniFolder: string;
  /** Folders outside /usr that these programs need bound at their own paths. Never a home folder as a whole. */
  roots: string[];
  /** For LD_LIBRARY_PATH of unpacked programs such as nft. */
  libraryFolders: string[];
  /** With no leading "v". */
  versions: { kubernetes: string; etcd: string; coredns: string };
}

/** Finds what real nodes need beyond `base`. Unless `folder` (--programs) is given, it installs what is missing. */
export async function ensureNodePrograms(
  { kubernetes = KUBERNETES_VERSION, ...base }: Pick<Programs, "prefix"> & { kubernetes?: string },
  folder: string | undefined,
  options: InstallOptions = {},
  machine: Machine = thisMachine(),
): Promise<NodePrograms> {
  const { signal } = options;
  const search: Search = { ...options, prefix: base.prefix, folder, machine };
  const parts = await Promise.all(
    nodeParts(machine, kubernetes).map(async (part) => ({ part, found: await findPart(part, search) })),
  );
  // All refusals first, so that a part which cannot be had costs no long download.
  const steps = parts.map(({ part, found }) => ({ part, found, sources: found ? [] : sourcesFor(part, search) }));
  const located: Located[] = [];
  for (const { part, found, sources } of steps) located.push(found ?? (await installPart(part, sources, options)));

  const all = Object.fromEntries(located.flatMap(({ paths }) => Object.entries(paths))) as AllPaths;
  const { ptp, "host-local": hostLocal, loopback, ...paths } = all;
  if (new Set([ptp, hostLocal, loopback].map(dirname)).size > 1) {
    throw new RefusedError(
      `${ptp}, ${hostLocal} and ${loopback} are in different folders`,
      "Put the CNI plugins in one.",
    );
  }
  const link = findUnder(base.prefix, "crictl") ?? machine.findSystemTool("crictl");
  const crictl = link && realpathSync(link);
  const partWith = (program: string): Located | undefined => located.find((part) => program in part.paths);
  const nftPrefix = partWith("nft")?.prefix;
  const libraryFolders = nftPrefix === undefined || isWithin(paths.nft, "/usr") ? [] : libraryFoldersOf(nftPrefix);
  const folders = [...Object.values(all), ...(crictl ? [crictl] : [])]
    .filter((path) => !isWithin(path, "/usr"))
    .map(rootOf);
  return {
    paths,
    crictl,
    cniFolder: dirname(ptp),
    roots: outermost([...folders, ...libraryFolders]),
    libraryFolders,
    versions: {
      kubernetes: folder === undefined ? kubernetes : await ask(paths.kubeadm, kubernetesVersionOf, signal),
      etcd: await ask(paths.etcd, etcdVersionOf, signal),
      coredns: partWith("coredns")?.version ?? (await ask(paths.coredns, corednsVersionOf, signal)),
    },
  };
}

/** A conda program loads libraries from its prefix. Any other needs only its own folder. */
function rootOf(program: string): string {
  const folder = dirname(program);
  const root =
    [dirname(folder), dirname(dirname(folder))].find((above) => existsSync(join(above, "conda-meta"))) ?? folder;
  if (!isWithin(existsSync(homedir()) ? realpathSync(homedir()) : homedir(), root)) return root;
  throw new RefusedError(
    `to run ${program}, the lab would have to show its hosts all of ${root}, and so your home folder`,
    "Move the programs into a folder of their own, and name it with --programs.",
  );
}

function outermost(folders: string[]): string[] {
  const distinct = [...new Set(folders)];
  return distinct.filter((folder) => !distinct.some((other) => other !== folder && isWithin(folder, other)));
}

async function ask(path: string, versionOf: typeof etcdVersionOf, signal?: AbortSignal): Promise<string> {
  const version = await versionOf(path, signal);
  if (version) return version.text;
  throw new RefusedError(
    `${path} does not say its version`,
    `Check that it is the real program, built for linux/${process.arch}.`,
  );
}
