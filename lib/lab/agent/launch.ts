// How a container of an API pod becomes a process.
import { basename, dirname } from "node:path";
import type { Container, Pod } from "../../objects/types.js";
import { isWithin } from "../../support/folder-contents.js";
import { commandLine } from "../../support/shell.js";
import { imageKey, INTERPRETER, SHELLS, WORKLOAD_ANNOTATION, type HostConfig, type Image } from "../shared/spec.js";
import { environmentOf, expand } from "./environment.js";
import { KUBELET_PATHS, kubeletMountsOf } from "./kubelet-files.js";
import type { PodNetwork } from "./pod-network.js";
import type { PodSources } from "./pod-sources.js";
import { mountsOf, type Mount } from "./volumes.js";

const SERVICE_ACCOUNT = "/var/run/secrets/kubernetes.io/serviceaccount";

const AFTER_INTERPRETER = /\b(node|python[\d.]*)( +-\S+)* +$/;

export interface Process {
  command: string[];
  env: Record<string, string>;
}

const binaryOf = ({ command }: Image): string => command.find((word) => word.startsWith("/")) ?? "";

/**
 * The binary takes the place of the command's first word. Under an interpreter it takes that of the script of its name,
 * and in a shell's script, of each path or command of its name.
 */
export function commandOf({ command = [], args = [] }: Container, image: Image, env: Process["env"]): string[] {
  const [first = "", ...rest] = command;
  const words = [...rest, ...args].map((word) => expand(word, env));
  const binary = binaryOf(image);
  const name = basename(binary);
  const script = INTERPRETER.test(basename(first)) ? words.findIndex((word) => basename(word) === name) : -1;
  if (script >= 0) return [basename(first), ...words.with(script, binary), ...image.args];
  if (!SHELLS.includes(basename(first))) return [...image.command, ...words, ...image.args];
  // A quote around the path goes too, or it would make one word of the binary and its added arguments.
  const swap = (whole: string, _quote: string, path: string, at: number, text: string): string => {
    if (basename(path) !== name) return whole;
    if (AFTER_INTERPRETER.test(text.slice(0, at))) return commandLine([binary, ...image.args]);
    const isCommand = path !== name || /(^|\bexec |[;&\n] *)$/.test(text.slice(0, at));
    return isCommand ? commandLine([...image.command, ...image.args]) : whole;
  };
  return [basename(first), ...words.map((word) => word.replace(/(?<!\S)(["']?)([\w./-]+)\1(?![^\s;])/g, swap))];
}

/** A folder stands for the image's files, so its program starts in it, unless the container works in a volume. */
export function workingDirOf({ workingDir, volumeMounts }: Container, { folder }: Image): string | undefined {
  const isInVolume = workingDir && volumeMounts?.some(({ mountPath }) => isWithin(workingDir, mountPath));
  return isInVolume ? workingDir : (folder ?? workingDir);
}

export const imageOf = ({ images }: HostConfig, { metadata }: Pod, { name }: Container): Image | undefined =>
  images[imageKey(metadata.namespace, name, metadata.annotations?.[WORKLOAD_ANNOTATION])];

export const needsNetwork = (host: HostConfig, pod: Pod): boolean =>
  !pod.spec?.hostNetwork && (pod.spec?.containers ?? []).some((container) => imageOf(host, pod, container));

export const volumesOf = (pod: Pod): string => `/var/lib/kubelet/pods/${pod.metadata.uid}`;

/** Writes a pod's volumes, and says how each of its containers starts. One with no image has no process. */
export async function processesOf(
  host: HostConfig,
  sources: PodSources,
  network: PodNetwork | undefined,
): Promise<(container: Container) => Process & { imageID: string }> {
  const { pod } = sources;
  const processes = new Map<Container, Process>();
  for (const container of pod.spec?.containers ?? []) {
    const image = imageOf(host, pod, container);
    if (image) processes.set(container, await processOf(container, image, sources, volumesOf(pod), network));
  }
  return (container) => ({
    ...(processes.get(container) ?? { command: [], env: {} }),
    imageID: imageOf(host, pod, container)?.digest ?? "",
  });
}

async function processOf(
  container: Container,
  image: Image,
  sources: PodSources,
  folder: string,
  network: PodNetwork | undefined,
): Promise<Process> {
  const variables = await environmentOf(container, sources);
  const volumes = await mountsOf(container, variables, sources, folder);
  const given = kubeletMountsOf(sources.pod, container, sources.addresses.podIP, folder).filter(
    ({ target }) => !volumes.some((volume) => volume.target === target),
  );
  const mounts = [...given, ...volumes].sort((a, b) => a.target.length - b.target.length);
  const unshare = network ? [...network.enter, "unshare"] : ["unshare", "--user", "--map-root-user"];
  const PATH = [dirname(binaryOf(image)), variables.PATH, process.env.PATH].filter((path) => path?.[0] === "/");
  return {
    command: [
      ...unshare,
      "--mount",
      ...mounting(mounts, workingDirOf(container, image)),
      ...commandOf(container, image, variables),
    ],
    env: { ...variables, PATH: PATH.join(":") },
  };
}

/** Runs the command that follows it with these mounts, of which the outer ones come first. */
function mounting(mounts: Mount[], workingDir: string | undefined): string[] {
  const pairs = mounts.flatMap(({ source, target }) => [source, target]);
  // Paths that every host has need no copy of its root.
  if (!workingDir && mounts.every(({ target }) => [SERVICE_ACCOUNT, ...KUBELET_PATHS].includes(target))) {
    const script = 'while [ "$1" != -- ]; do mount -n --bind "$1" "$2" || exit; shift 2; done; shift; exec "$@"';
    return ["sh", "-c", script, "sh", ...pairs, "--"];
  }
  return ["/opt/lab/libexec/enter-pod", workingDir ?? "/", ...pairs, "--"];
}
