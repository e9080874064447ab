// What the makers of the lab's programs publish, and where.
import { readSetting } from "../../access/environment.js";
import { RefusedError } from "../../support/errors.js";

export const KUBERNETES_VERSION = "1.34.3";
export const ETCD_VERSION = "3.6.6";
export const KUBERNETES_PROGRAMS = ["kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubectl"] as const;

/** Whether `version` is the one asked for, which may lack its last number. */
export const isVersion = (version: string, wanted: string): boolean => `${version}.`.startsWith(`${wanted}.`);

const ARCHITECTURES: Record<string, string> = { x64: "amd64", arm64: "arm64" };
const KUBERNETES = { variable: "QUORUM_DRILL_KUBERNETES_MIRROR", home: "https://dl.k8s.io" };
const ETCD = { variable: "QUORUM_DRILL_ETCD_MIRROR", home: "https://github.com/etcd-io/etcd/releases/download" };

export interface ReleaseFile {
  name: string;
  url: URL;
  checksumUrl: URL;
  /** The variable that names a mirror of its site. */
  variable: string;
  /** For a .tar.gz: the paths of the programs in it. Any other file is itself a program. */
  members?: string[];
  /** For a program that is published under another name than its own. */
  program?: string;
}

export const namesMirror = (env: NodeJS.ProcessEnv): boolean =>
  readSetting(env, KUBERNETES.variable, ETCD.variable) !== undefined;

/** Those that every lab needs. `arch` is as Node.js names it. */
export const releaseFiles = (env: NodeJS.ProcessEnv, arch: string = process.arch, version?: string): ReleaseFile[] => [
  etcdFile(env, arch),
  ...kubernetesFiles(KUBERNETES_PROGRAMS, env, arch, version),
];

export function etcdFile(env: NodeJS.ProcessEnv, arch: string): ReleaseFile {
  const folder = `${siteOf(env, ETCD)}/v${ETCD_VERSION}`;
  const stem = `etcd-v${ETCD_VERSION}-linux-${goArchOf(arch)}`;
  return {
    name: `${stem}.tar.gz`,
    url: new URL(`${folder}/${stem}.tar.gz`),
    checksumUrl: new URL(`${folder}/SHA256SUMS`),
    variable: ETCD.variable,
    members: ["etcd", "etcdctl", "etcdutl"].map((program) => `${stem}/${program}`),
  };
}

/** The file that names the last release of a version such as `1.21`. */
export const lastPatchFile = (env: NodeJS.ProcessEnv, version: string): Pick<ReleaseFile, "url" | "variable"> => ({
  url: new URL(`${siteOf(env, KUBERNETES)}/release/stable-${version}.txt`),
  variable: KUBERNETES.variable,
});

export function kubernetesFiles(
  names: readonly string[],
  env: NodeJS.ProcessEnv,
  arch: string,
  version = KUBERNETES_VERSION,
): ReleaseFile[] {
  const folder = `${siteOf(env, KUBERNETES)}/release/v${version}/bin/linux/${goArchOf(arch)}`;
  return names.map((name) => ({
    name,
    url: new URL(`${folder}/${name}`),
    checksumUrl: new URL(`${folder}/${name}.sha256`),
    variable: KUBERNETES.variable,
  }));
}

export function goArchOf(arch: string): string {
  const goArch = ARCHITECTURES[arch];
  if (goArch !== undefined) return goArch;
  throw new RefusedError(
    `the lab's programs are downloaded only for amd64 and arm64, and this is ${arch}`,
    "Name a folder that has them with --programs.",
  );
}

export function siteOf(env: NodeJS.ProcessEnv, { variable, home }: typeof ETCD): string {
  const url = URL.parse(readSetting(env, variable)?.value ?? home);
  if (url && ["http:", "https:"].includes(url.protocol) && !/[?#]/.test(url.href)) return url.href.replace(/\/+$/, "");
  // The value is left out because it may hold a password.
  throw new RefusedError(
    `${variable} is not the address of a mirror`,
    `Give an http:// or https:// address with no query, under which the files lie as they do under ${home}.`,
  );
}
