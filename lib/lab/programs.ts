import { existsSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { RefusedError } from "../support/errors.js";
import { condaPrefix, ensureCondaPackages, findExecutable, type InstallOptions } from "./conda.js";

const PACKAGES = [
  "etcd=3.4.16",
  "kubernetes-server=1.34.3",
  "kubernetes-client=1.34.3",
  "openssh=10.5p1",
  "bubblewrap=0.11.1",
];
const OWN = ["etcd", "etcdctl", "kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubectl"] as const;
/** A folder that the user names may leave these to the system. */
const COMMON = ["sshd", "ssh-keygen", "bwrap"] as const;
const SYSTEM_FOLDERS = ["/usr/bin", "/usr/sbin", "/bin", "/sbin"];

export type ProgramName = (typeof OWN)[number] | (typeof COMMON)[number];

export interface Programs {
  prefix: string;
  paths: Record<ProgramName, string>;
}

export const programsAreInstalled = (): boolean => existsSync(condaPrefix("programs", PACKAGES));
export const findSystemTool = (name: string): string | undefined => findExecutable(name, SYSTEM_FOLDERS);

/** Finds the lab's programs in `folder`, or else in the cache, installing them there if need be. */
export async function ensurePrograms(folder?: string, options: InstallOptions = {}): Promise<Programs> {
  const named = folder ?? (await ensureCondaPackages("programs", PACKAGES, options));
  const prefix = existsSync(named) ? realpathSync(named) : named;
  const own = [join(prefix, "bin"), join(prefix, "sbin"), prefix];
  const found = [
    ...OWN.map((name) => [name, findExecutable(name, own)] as const),
    ...COMMON.map((name) => [name, findExecutable(name, own) ?? findSystemTool(name)] as const),
  ];
  const missing = found.filter(([, path]) => path === undefined).map(([name]) => name);
  if (missing.length > 0) {
    throw new RefusedError(
      `${folder === undefined ? named : `--programs ${folder}`} has no ${missing.join(", ")}`,
      folder === undefined
        ? `Delete ${named} to have the programs installed again.`
        : "Put them in that folder or its bin/, or leave out --programs to install them from conda-forge.",
    );
  }
  return { prefix, paths: Object.fromEntries(found) as Programs["paths"] };
}
