// A part is a set of programs that must come from one place, such as containerd with its shim and its client.
import { findCondaClient } from "./conda.js";
import { procedureOf, readOsRelease, type Distribution } from "./distribution.js";
import { findExecutable, findSystemTool } from "./executables.js";
import {
  CNI_PLUGINS,
  CONTAINERD_PROGRAMS,
  KUBERNETES_NODE_PROGRAMS,
  nodeReleaseFile,
  VERSIONS,
  type Maker,
} from "./node-releases.js";
import { aptSource, condaSource, releaseSource, type CondaPackage, type Source } from "./node-sources.js";
import { ETCD_VERSION, etcdFile, KUBERNETES_VERSION, kubernetesFiles } from "./releases.js";
import { askedRoute } from "./routes.js";
import { containerdVersionOf, etcdVersionOf, isAtLeast, nftVersionOf, type Version } from "./versions.js";

export interface Part {
  name: string;
  programs: readonly string[];
  /** Absent where the system's copy never serves. */
  systemPackage?: string;
  /** The system's copy serves only with --programs, since any other run can install a known version. */
  isPinned?: boolean;
  /** What the lab needs of a copy that it did not install itself. `program` is the one to ask. */
  version?: {
    wanted: string;
    program: string;
    ask: (path: string, signal?: AbortSignal) => Promise<Version | undefined>;
    fits: (version: Version) => boolean;
  };
  /** In the order in which to try them. */
  sources(): Source[];
}

/** What decides where the programs come from. */
export interface Machine {
  env: NodeJS.ProcessEnv;
  findSystemTool: (name: string) => string | undefined;
  condaClient: string | undefined;
  distribution: Distribution;
}

export const thisMachine = (): Machine => ({
  env: process.env,
  findSystemTool: (name) => findSystemTool(name) ?? findExecutable(name, ["/usr/local/bin", "/usr/local/sbin"]),
  condaClient: askedRoute(process.env) === "download" ? undefined : findCondaClient(),
  distribution: procedureOf(readOsRelease()),
});

export function nodeParts(machine: Machine, kubernetes = KUBERNETES_VERSION): Part[] {
  const { env, distribution } = machine;
  const conda = (name: CondaPackage): Source => condaSource(name, machine.condaClient);
  const apt = (name: keyof Distribution["packages"]): Source[] => {
    const request = distribution.packages[name];
    return request && machine.findSystemTool("apt-get") ? [aptSource(request, distribution.name, env)] : [];
  };
  const release = (maker: Maker): Source =>
    releaseSource([nodeReleaseFile(maker, env, process.arch)], VERSIONS[maker], env);
  const pinned = (name: CondaPackage, maker: Maker): Part => ({
    name,
    programs: [name],
    systemPackage: name,
    isPinned: true,
    sources: () => [conda(name), release(maker)],
  });

  return [
    {
      name: "kubeadm, kubelet and kube-proxy",
      programs: KUBERNETES_NODE_PROGRAMS,
      // conda's control plane comes with them.
      sources: () => [
        releaseSource(kubernetesFiles(KUBERNETES_NODE_PROGRAMS, env, process.arch, kubernetes), kubernetes, env),
      ],
    },
    pinned("runc", "RUNC"),
    { name: "the CNI plugins", programs: CNI_PLUGINS, sources: () => [conda("cni-plugins"), release("CNI")] },
    { name: "CoreDNS", programs: ["coredns"], sources: () => [conda("coredns"), release("COREDNS")] },
    pinned("jq", "JQ"),
    {
      name: "containerd",
      programs: CONTAINERD_PROGRAMS,
      systemPackage: "containerd",
      version: {
        wanted: "1.6 or later",
        program: "ctr",
        ask: containerdVersionOf,
        fits: (found) => isAtLeast(found, 1, 6),
      },
      sources: () => [...apt("containerd"), release("CONTAINERD")],
    },
    {
      name: "etcd",
      programs: ["etcd", "etcdctl", "etcdutl"],
      systemPackage: "etcd-server and etcd-client",
      version: {
        wanted: "3.5 or 3.6",
        program: "etcd",
        ask: etcdVersionOf,
        fits: (found) => isAtLeast(found, 3, 5) && !isAtLeast(found, 3, 7),
      },
      sources: () => [...apt("etcd"), releaseSource([etcdFile(env, process.arch)], ETCD_VERSION, env)],
    },
    {
      name: "nft",
      programs: ["nft"],
      systemPackage: "nftables",
      // kube-proxy refuses an older one.
      version: {
        wanted: "1.0.1 or later",
        program: "nft",
        ask: nftVersionOf,
        fits: (found) => found.major >= 1 && found.text !== "1.0.0",
      },
      // Its makers publish only source code.
      sources: () => apt("nft"),
    },
  ];
}
