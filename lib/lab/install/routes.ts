// The two ways in which the lab's programs reach the cache.
import { existsSync } from "node:fs";
import { basename } from "node:path";
import { RefusedError } from "../../support/errors.js";
import { cachedPrefix } from "./cache.js";
import { ensureCondaPackages, findCondaClient } from "./conda.js";
import { findSystemTool } from "./executables.js";
import { installOnce, type InstallOptions } from "./publish.js";
import { ETCD_VERSION, isVersion, KUBERNETES_VERSION, namesMirror, releaseFiles } from "./releases.js";

const packagesOf = (kubernetes: string): string[] => [
  "etcd=3.4.16",
  `kubernetes-server=${kubernetes}`,
  `kubernetes-client=${kubernetes}`,
  "openssh=10.5p1",
  "bubblewrap=0.11.1",
];
/** What no maker publishes as a binary, and the system package that has it. */
const SYSTEM_PACKAGES = { sshd: "openssh-server", "ssh-keygen": "openssh-server", bwrap: "bubblewrap" };

export interface Route {
  /** Completes "install the lab's programs from …". */
  source: string;
  /** Exists once they are installed. */
  prefix: string;
  /** Whether kubeadm, the kubelet and kube-proxy come with them. */
  hasNodePrograms: boolean;
  /** Says how a first run would install them, or refuses if it could not. It contacts nothing. */
  plan(): string;
  /** Does nothing if they are there. Returns `prefix`. */
  install(options: InstallOptions): Promise<string>;
}

export const condaRoute = (kubernetes = KUBERNETES_VERSION): Route => ({
  source: "conda-forge",
  prefix: cachedPrefix("programs", packagesOf(kubernetes)),
  hasNodePrograms: true,
  plan: () => `installs its programs from conda-forge, with ${basename(findCondaClient() ?? "conda")}`,
  install: (options) =>
    ensureCondaPackages("programs", packagesOf(kubernetes), options).catch((error: unknown) => {
      if (!(error instanceof RefusedError) || kubernetes === KUBERNETES_VERSION) throw error;
      const hint = `It may lack Kubernetes ${kubernetes}: search it for kubernetes-server, and give --lab-kubernetes one of those.`;
      throw new RefusedError(error.message, `${error.remedy} ${hint}`);
    }),
});

export function releaseRoute(find = findSystemTool, kubernetes = KUBERNETES_VERSION): Route {
  const prefix = cachedPrefix("releases", [kubernetes, ETCD_VERSION, process.arch]);
  return {
    source: "their makers' releases",
    prefix,
    hasNodePrograms: false,
    plan() {
      requireSystemPrograms(find);
      const sites = new Set(releaseFiles(process.env).map(({ url }) => url.host));
      const downloads = `etcd ${ETCD_VERSION} and Kubernetes ${kubernetes} from ${[...sites].join(" and ")}`;
      return `downloads ${downloads}, and uses the system's sshd and bubblewrap`;
    },
    async install(options) {
      requireSystemPrograms(find);
      return installOnce(prefix, async (folder) =>
        (await import("./download.js")).downloadReleases(folder, { ...options, kubernetes }),
      );
    },
  };
}

/** One that is installed already; or else conda, unless there is no client or the user has named a mirror. */
export function chooseRoute(wanted?: string): Route {
  const kubernetes = wanted === undefined || isVersion(KUBERNETES_VERSION, wanted) ? KUBERNETES_VERSION : wanted;
  const [conda, releases] = [condaRoute(kubernetes), releaseRoute(findSystemTool, kubernetes)];
  const installed = [conda, releases].find(({ prefix }) => existsSync(prefix));
  return installed ?? (findCondaClient() && !namesMirror(process.env) ? conda : releases);
}

function requireSystemPrograms(find: typeof findSystemTool): void {
  const missing = Object.entries(SYSTEM_PACKAGES).filter(([program]) => find(program) === undefined);
  if (missing.length === 0) return;
  const packages = new Set(missing.map(([, name]) => name));
  throw new RefusedError(
    `without conda's programs the lab needs the system's ${missing.map(([program]) => program).join(", ")}, which this machine lacks`,
    `Install the system packages ${[...packages].join(", ")}; no service has to run. Or install micromamba, which brings them.`,
  );
}
