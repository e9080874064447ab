// How a container of an API pod becomes a process.
import { basename, dirname } from "node:path";
import type { Container } from "../../objects/types.js";
import { commandLine } from "../../support/shell.js";
import type { Image } from "../shared/spec.js";
import { environmentOf, expand } from "./environment.js";
import { KUBELET_PATHS, kubeletMountsOf } from "./kubelet-files.js";
import type { PodNetwork } from "./pod-network.js";
import type { PodSources } from "./pod-sources.js";
import { mountsOf, type Mount } from "./volumes.js";

const SERVICE_ACCOUNT = "/var/run/secrets/kubernetes.io/serviceaccount";
const SHELLS = ["sh", "bash"];

export interface Process {
  command: string[];
  env: Record<string, string>;
}

/** The binary takes the place of the command's first word, or in a shell's script, of each path or command of its name. */
export function commandOf({ command = [], args = [] }: Container, image: Image, env: Process["env"]): string[] {
  const [first = "", ...rest] = command;
  const words = [...rest, ...args].map((word) => expand(word, env));
  if (!SHELLS.includes(basename(first))) return [...image.command, ...words, ...image.args];
  const [binary = ""] = image.command;
  const name = basename(binary);
  // A quote around the path goes too, or it would make one word of the binary and its added arguments.
  const swap = (whole: string, _quote: string, path: string, at: number, script: string): string =>
    basename(path) === name && (path !== name || /(^|\bexec |[;&\n] *)$/.test(script.slice(0, at)))
      ? commandLine([binary, ...image.args])
      : whole;
  return [basename(first), ...words.map((word) => word.replace(/(?<!\S)(["']?)([\w./-]+)\1(?![^\s;])/g, swap))];
}

export async function processOf(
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
  const PATH = [dirname(image.command[0] ?? ""), variables.PATH, process.env.PATH].filter((path) => path?.[0] === "/");
  return {
    command: [...unshare, "--mount", ...mounting(mounts, container), ...commandOf(container, image, variables)],
    env: { ...variables, PATH: PATH.join(":") },
  };
}

/** Runs the command that follows it with these mounts, of which the outer ones come first. */
function mounting(mounts: Mount[], { workingDir }: Container): string[] {
  const pairs = mounts.flatMap(({ source, target }) => [source, target]);
  // Paths that every host has need no copy of its root.
  if (!workingDir && mounts.every(({ target }) => [SERVICE_ACCOUNT, ...KUBELET_PATHS].includes(target))) {
    const script = 'while [ "$1" != -- ]; do mount -n --bind "$1" "$2" || exit; shift 2; done; shift; exec "$@"';
    return ["sh", "-c", script, "sh", ...pairs, "--"];
  }
  return ["/opt/lab/libexec/enter-pod", workingDir ?? "/", ...pairs, "--"];
}
