// The two ways in which the lab's programs reach the cache.
import { existsSync } from "node:fs";
import { basename } from "node:path";
import { readSetting } from "../../access/environment.js";
import { RefusedError } from "../../support/errors.js";
import { cachedPrefix } from "./cache.js";
import { ensureCondaPackages, findCondaClient } from "./conda.js";
import { installOnce, type InstallOptions } from "./publish.js";
import { ETCD_VERSION, isVersion, KUBERNETES_VERSION, namesMirror, releaseFiles } from "./releases.js";
import { SYSTEM_PROGRAMS, type SystemProgram } from "./system-programs.js";

const ROUTE_VARIABLE = "QUORUM_DRILL_INSTALL_FROM";

const packagesOf = (kubernetes: string): string[] => [
  "etcd=3.4.16",
  `kubernetes-server=${kubernetes}`,
  `kubernetes-client=${kubernetes}`,
  "openssh=10.5p1",
  "bubblewrap=0.11.1",
];

export interface Route {
  /** Completes "install the lab's programs from …". */
  source: string;
  /** Exists once they are installed. */
  prefix: string;
  /** Whether kubeadm, the kubelet and kube-proxy come with them. */
  hasNodePrograms: boolean;
  leavesToSystem: readonly SystemProgram[];
  /** Says how a first run would install them, or refuses if it could not. It contacts nothing. */
  plan(): string;
  /** Does nothing if they are there. Returns `prefix`. */
  install(options: InstallOptions): Promise<string>;
}

export const condaRoute = (kubernetes = KUBERNETES_VERSION): Route => ({
  source: "conda-forge",
  prefix: cachedPrefix("programs", packagesOf(kubernetes)),
  hasNodePrograms: true,
  leavesToSystem: ["ip"],
  plan() {
    const client = findCondaClient();
    if (client) return `installs its programs from conda-forge, with ${basename(client)}`;
    throw new RefusedError(
      `${ROUTE_VARIABLE} is conda, and there is no micromamba, mamba or conda on PATH`,
      "Install micromamba (https://mamba.readthedocs.io), or unset the variable.",
    );
  },
  install: (options) =>
    ensureCondaPackages("programs", packagesOf(kubernetes), options).catch((error: unknown) => {
      if (!(error instanceof RefusedError) || kubernetes === KUBERNETES_VERSION) throw error;
      const hint = `It may lack Kubernetes ${kubernetes}: search it for kubernetes-server, and give --lab-kubernetes one of those.`;
      throw new RefusedError(error.message, `${error.remedy} ${hint}`);
    }),
});

export function releaseRoute(kubernetes = KUBERNETES_VERSION): Route {
  const prefix = cachedPrefix("releases", [kubernetes, ETCD_VERSION, process.arch]);
  return {
    source: "their makers' releases",
    prefix,
    hasNodePrograms: false,
    leavesToSystem: SYSTEM_PROGRAMS,
    plan() {
      const sites = new Set(releaseFiles(process.env).map(({ url }) => url.host));
      return `downloads etcd ${ETCD_VERSION} and Kubernetes ${kubernetes} from ${[...sites].join(" and ")}`;
    },
    install: (options) =>
      installOnce(prefix, async (folder) =>
        (await import("./download.js")).downloadReleases(folder, { ...options, kubernetes }),
      ),
  };
}

export function askedRoute(env: NodeJS.ProcessEnv): "auto" | "conda" | "download" {
  const value = readSetting(env, ROUTE_VARIABLE)?.value.toLowerCase() ?? "auto";
  if (value === "auto" || value === "conda" || value === "download") return value;
  throw new RefusedError(`${ROUTE_VARIABLE}=${value} is not a route`, "Give auto, conda or download.");
}

/** In the order in which to try them. */
export function routesFor(wanted?: string, arch: string = process.arch): [Route, ...Route[]] {
  const kubernetes = wanted === undefined || isVersion(KUBERNETES_VERSION, wanted) ? KUBERNETES_VERSION : wanted;
  const routes = { conda: condaRoute(kubernetes), download: releaseRoute(kubernetes) };
  const asked = askedRoute(process.env);
  if (asked !== "auto") return [routes[asked]];
  const installed = Object.values(routes).find(({ prefix }) => existsSync(prefix));
  if (installed) return [installed];
  // conda-forge has no etcd for arm64.
  const triesConda = arch !== "arm64" && findCondaClient() !== undefined && !namesMirror(process.env);
  return triesConda ? [routes.conda, routes.download] : [routes.download];
}
