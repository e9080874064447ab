import { existsSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { RefusedError } from "../support/errors.js";
import { findExecutable, findSystemTool } from "./install/executables.js";
import { installByFirstOf, pendingOf, type Installed, type Pending } from "./install/first-run.js";
import { installAdvice } from "./install/package-names.js";
import type { InstallOptions } from "./install/publish.js";
import { isVersion, KUBERNETES_PROGRAMS, KUBERNETES_VERSION } from "./install/releases.js";
import { routesFor } from "./install/routes.js";
import { thisSystem } from "./install/system-programs.js";
import { apiServerVersionOf, etcdVersionOf, isAtLeast, sshdVersionOf, type Version } from "./install/versions.js";

const OWN = ["etcd", "etcdctl", ...KUBERNETES_PROGRAMS] as const;
/** A folder may leave these to the system. */
const COMMON = ["sshd", "ssh-keygen", "bwrap"] as const;

export type ProgramName = (typeof OWN)[number] | (typeof COMMON)[number] | "etcdutl";

export interface Programs {
  prefix: string;
  /** Has in its bin/ the system programs that the machine lacks. Each runs only from there. */
  unpacked?: string;
  /** Before etcd 3.6, `etcdutl` may be etcdctl, which then has the same snapshot commands. */
  paths: Record<ProgramName, string>;
  /** From OpenSSH 9.8, sshd shuts out an address after failed logins. An older one rejects the option for that. */
  sshdHasPenalties: boolean;
  /** Such as "1.34.3". */
  kubernetes: string;
}

/** What a run with these options would install first, if anything. */
export const pendingInstall = (options: { programs?: string; kubernetes?: string }): Pending | undefined =>
  options.programs === undefined ? pendingOf(routesFor(options.kubernetes)) : undefined;

/** Finds the lab's programs in `folder`, or else in the cache, installing them there if need be. */
export async function ensurePrograms(
  folder?: string,
  options: InstallOptions & { kubernetes?: string; onWarning?: (text: string) => void } = {},
): Promise<Programs> {
  const wanted = options.kubernetes;
  const installed: Installed =
    folder === undefined ? await installByFirstOf(routesFor(wanted), options) : { prefix: folder };
  const named = installed.prefix;
  const unpacked = installed.unpacked && realpathSync(installed.unpacked);
  const prefix = existsSync(named) ? realpathSync(named) : named;
  const refuse = (problem: string, remedy: string): never => {
    throw folder === undefined
      ? new RefusedError(`${named} ${problem}`, `Delete ${named} to have the programs installed again.`)
      : new RefusedError(`--programs ${folder} ${problem}`, `${remedy}, or leave out --programs to install them.`);
  };

  const own = [join(prefix, "bin"), join(prefix, "sbin"), prefix];
  const findInSystem = (name: string): string | undefined =>
    findSystemTool(name) ?? (unpacked && findExecutable(name, [join(unpacked, "bin")]));
  const found = [
    ...OWN.map((name) => [name, findExecutable(name, own)] as const),
    ...COMMON.map((name) => [name, findExecutable(name, own) ?? findInSystem(name)] as const),
  ];
  const missing = found.filter(([, path]) => path === undefined).map(([name]) => name);
  if (missing.length > 0) refuse(`has no ${missing.join(", ")}`, "Put them in that folder or its bin/");
  if (findInSystem("ip") === undefined) {
    const advice = installAdvice(["ip"], thisSystem().distribution.family);
    throw new RefusedError("the lab needs ip, which this machine lacks, and --programs installs nothing", advice);
  }
  const paths = Object.fromEntries(found) as Omit<Programs["paths"], "etcdutl">;

  const etcdutl = findExecutable("etcdutl", own);
  const [etcd, sshd, apiServer] = await Promise.all([
    etcdVersionOf(paths.etcd, options.signal),
    sshdVersionOf(paths.sshd, options.signal),
    // It takes a tenth of a second to say, and the usual install is known.
    (folder ?? wanted) ? apiServerVersionOf(paths["kube-apiserver"], options.signal) : undefined,
  ]);
  const kubernetes = apiServer?.text ?? wanted ?? KUBERNETES_VERSION;
  if (wanted && !isVersion(kubernetes, wanted))
    refuse(`has Kubernetes ${kubernetes}, and --lab-kubernetes asks for ${wanted}`, "Leave out --lab-kubernetes");
  if (etcd && !isSupported(etcd)) refuse(`has etcd ${etcd.major}.${etcd.minor}`, "Use etcd 3.4, 3.5 or 3.6");
  if (etcd && isAtLeast(etcd, 3, 6) && etcdutl === undefined) {
    refuse("has no etcdutl, without which etcd 3.6 cannot restore a snapshot", "Put it beside etcd");
  }
  return {
    prefix,
    unpacked,
    kubernetes,
    paths: { ...paths, etcdutl: etcdutl ?? paths.etcdctl },
    sshdHasPenalties: sshd !== undefined && isAtLeast(sshd, 9, 8),
  };
}

/** 3.3 has no learners, and 3.7 has dropped --experimental-watch-progress-notify-interval. */
const isSupported = (etcd: Version): boolean => isAtLeast(etcd, 3, 4) && !isAtLeast(etcd, 3, 7);
