// What the makers of a real node's programs publish, and where.
import { goArchOf, kubernetesFiles, siteOf, type ReleaseFile } from "./releases.js";

export const VERSIONS = { CONTAINERD: "1.7.27", RUNC: "1.4.0", CNI: "1.3.0", COREDNS: "1.12.1", JQ: "1.8.1" };

export const KUBERNETES_NODE_PROGRAMS = ["kubeadm", "kubelet", "kube-proxy"] as const;
export const CONTAINERD_PROGRAMS = ["containerd", "containerd-shim-runc-v2", "ctr"] as const;
export const CNI_PLUGINS = ["ptp", "host-local", "loopback"] as const;

const REPOSITORIES = {
  CONTAINERD: "containerd/containerd",
  RUNC: "opencontainers/runc",
  CNI: "containernetworking/plugins",
  COREDNS: "coredns/coredns",
  JQ: "jqlang/jq",
};

export type Maker = keyof typeof REPOSITORIES;

const variableOf = (maker: string): string => `QUORUM_DRILL_${maker}_MIRROR`;
export const NODE_MIRROR_VARIABLES = Object.keys(REPOSITORIES).map(variableOf);

interface Asset extends Pick<ReleaseFile, "name" | "members" | "program"> {
  tag: string;
  checksums: string;
}

export function nodeReleaseFile(maker: Maker, env: NodeJS.ProcessEnv, arch: string): ReleaseFile {
  const variable = variableOf(maker);
  const site = siteOf(env, { variable, home: `https://github.com/${REPOSITORIES[maker]}/releases/download` });
  const { tag, checksums, ...file } = assetsFor(goArchOf(arch))[maker];
  const urlOf = (name: string): URL => new URL(`${site}/${tag}/${name}`);
  return { ...file, variable, url: urlOf(file.name), checksumUrl: urlOf(checksums) };
}

/** All that real nodes need beyond `releaseFiles`, but for nft. */
export const nodeReleaseFiles = (env: NodeJS.ProcessEnv, arch: string = process.arch): ReleaseFile[] => [
  ...kubernetesFiles(KUBERNETES_NODE_PROGRAMS, env, arch),
  ...(Object.keys(REPOSITORIES) as Maker[]).map((maker) => nodeReleaseFile(maker, env, arch)),
];

function assetsFor(arch: string): Record<Maker, Asset> {
  // The static build, since the other needs a recent C library.
  const containerd = `containerd-static-${VERSIONS.CONTAINERD}-linux-${arch}.tar.gz`;
  const cni = `cni-plugins-linux-${arch}-v${VERSIONS.CNI}.tgz`;
  const coredns = `coredns_${VERSIONS.COREDNS}_linux_${arch}.tgz`;
  return {
    CONTAINERD: {
      tag: `v${VERSIONS.CONTAINERD}`,
      name: containerd,
      checksums: `${containerd}.sha256sum`,
      members: CONTAINERD_PROGRAMS.map((name) => `bin/${name}`),
    },
    RUNC: { tag: `v${VERSIONS.RUNC}`, name: `runc.${arch}`, checksums: "runc.sha256sum", program: "runc" },
    CNI: { tag: `v${VERSIONS.CNI}`, name: cni, checksums: `${cni}.sha256`, members: [...CNI_PLUGINS] },
    COREDNS: { tag: `v${VERSIONS.COREDNS}`, name: coredns, checksums: `${coredns}.sha256`, members: ["coredns"] },
    JQ: { tag: `jq-${VERSIONS.JQ}`, name: `jq-linux-${arch}`, checksums: "sha256sum.txt", program: "jq" },
  };
}
