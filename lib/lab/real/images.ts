// The images that every real host has.
import { minorOf } from "../install/versions.js";
import type { LabSpec } from "../shared/spec.js";
import type { ThinImage } from "./image-archive.js";
import { nodeProgramsOf } from "./paths.js";

/** No registry has this name, so a pull can only fail. */
export const IMAGE_REPOSITORY = "lab.invalid/k8s";
/** Stands in for an image that the lab has no program for. It also has a shell, for a command of your own. */
export const IDLE_IMAGE = "lab.invalid/idle:lab";

/** As process 1 it reaps orphans, and leaves at once when it is told to. */
const IDLE = ["bash", "-c", "trap 'exit 0' TERM INT; while :; do sleep infinity & wait; done", "pause"];
const KUBERNETES_IMAGES = ["kube-apiserver", "kube-controller-manager", "kube-scheduler", "kube-proxy"] as const;

export const kubernetesMinorOf = (spec: Pick<LabSpec, "nodePrograms">): number =>
  minorOf(nodeProgramsOf(spec).versions.kubernetes);

/** Each is the tag that kubeadm looks for. */
export function imageTagsOf(
  spec: Pick<LabSpec, "nodePrograms">,
): Record<"kubernetes" | "etcd" | "coredns" | "pause", string> {
  const { kubernetes, etcd, coredns } = nodeProgramsOf(spec).versions;
  const pause = kubernetesMinorOf(spec) >= 34 ? "3.10.1" : "3.10";
  return { kubernetes: `v${kubernetes}`, etcd: `${etcd}-0`, coredns: `v${coredns}`, pause };
}

export function imageOf(
  spec: LabSpec,
  name: (typeof KUBERNETES_IMAGES)[number] | "etcd" | "coredns" | "pause",
): string {
  const tags: Record<string, string> = imageTagsOf(spec);
  return `${IMAGE_REPOSITORY}/${name}:${tags[name] ?? tags.kubernetes}`;
}

/** The image of a reference component or of a `--lab-bin`, by its `imageKey`. */
export const componentImageOf = (key: string): string => `lab.invalid/${key}:lab`;

export function standardImages(spec: LabSpec): ThinImage[] {
  const nft = {
    programs: ["kube-proxy", "nft"],
    env: { LD_LIBRARY_PATH: nodeProgramsOf(spec).libraryFolders.join(":") },
  };
  return [
    { name: imageOf(spec, "pause"), shell: true, entrypoint: IDLE },
    { name: IDLE_IMAGE, shell: true, entrypoint: IDLE },
    { name: imageOf(spec, "etcd"), programs: ["etcd", "etcdctl", "etcdutl"] },
    { name: imageOf(spec, "coredns"), programs: ["coredns"], entrypoint: ["coredns"] },
    ...KUBERNETES_IMAGES.map((name) => ({
      name: imageOf(spec, name),
      programs: [name],
      ...(name === "kube-proxy" && nft),
    })),
    ...Object.entries(spec.images).map(([key, { command, digest }]) => ({
      name: componentImageOf(key),
      shell: true,
      programs: ["kubectl"],
      entrypoint: command,
      build: digest,
    })),
  ];
}
