// Thin images: each holds links to the programs that every container is given, and so weighs a few kilobytes.
import { createHash } from "node:crypto";
import { existsSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { pack, type Pack } from "tar-stream";
import { findSystemTool } from "../install/executables.js";
import { MACHINE, PROGRAMS } from "./paths.js";

export interface ThinImage {
  /** With its repository and tag. */
  name: string;
  /** The lab's programs that it has on its PATH, such as `etcdctl`. */
  programs?: string[];
  /** Adds bash, also as `sh`, node and the machine's usual tools. */
  shell?: boolean;
  entrypoint?: string[];
  env?: Record<string, string>;
  /** By path: executable files, and the targets of links. */
  scripts?: Record<string, string>;
  links?: Record<string, string>;
  /** Tells two builds apart, where nothing else in the image does. */
  build?: string;
}

type Entry = [header: Parameters<Pack["entry"]>[0], content?: string | Buffer];

const LIBRARIES = ["/lib", "/lib64", "/usr/lib", "/usr/lib64"];
/** What a first line or a script may name by its whole path. The others are only on the PATH. */
const FIXED_TOOLS = ["bash", "env", "sleep", "cat", "true", "false", "awk", "perl", "python3"];

/** The images as `docker save` writes them. */
export async function imageArchive(images: ThinImage[]): Promise<Buffer> {
  const files = new Map<string, Buffer>();
  const add = (content: Buffer): string => {
    const digest = createHash("sha256").update(content).digest("hex");
    files.set(digest, content);
    return digest;
  };
  const manifest = [];
  for (const image of images) {
    const layer = add(await tarOf(layerOf(image)));
    const config = add(Buffer.from(JSON.stringify(configOf(image, layer))));
    manifest.push({ Config: config, RepoTags: [image.name], Layers: [layer] });
  }
  files.set("manifest.json", Buffer.from(JSON.stringify(manifest)));
  return tarOf([...files].map(([name, content]) => [{ name }, content]));
}

function configOf({ name, shell, entrypoint, env, build }: ThinImage, layer: string): object {
  const machineTools = shell ? ["/usr/sbin", "/usr/bin", "/sbin", "/bin"].map((path) => join(MACHINE, path)) : [];
  const PATH = ["/usr/local/bin", "/usr/bin", ...machineTools].join(":");
  return {
    architecture: { x64: "amd64", ppc64: "ppc64le" }[process.arch as string] ?? process.arch,
    os: "linux",
    config: {
      Entrypoint: entrypoint,
      Env: Object.entries({ PATH, ...env }).map((pair) => pair.join("=")),
      Labels: { name, build },
    },
    rootfs: { type: "layers", diff_ids: [`sha256:${layer}`] },
  };
}

function layerOf({ programs = [], shell, scripts = {}, links = {} }: ThinImage): Entry[] {
  const allLinks = {
    "/bin": "usr/bin",
    ...machineLinks(LIBRARIES),
    ...(shell && shellLinks()),
    ...Object.fromEntries(programs.map((name) => [`/usr/local/bin/${name}`, join(PROGRAMS, name)])),
    ...links,
  };
  return [
    [{ name: "tmp", type: "directory", mode: 0o1777 }],
    [{ name: "usr/bin", type: "directory" }],
    [{ name: "etc/passwd" }, "root:x:0:0::/root:/bin/sh\n"],
    [{ name: "etc/group" }, "root:x:0:\n"],
    // Without it nft lists "6" for "tcp", and a restarted kube-proxy deletes those rules as strangers.
    [{ name: "etc/protocols" }, "tcp 6 TCP\nudp 17 UDP\nsctp 132 SCTP\n"],
    ...Object.entries(allLinks).map(([path, linkname]): Entry => [{ name: path.slice(1), type: "symlink", linkname }]),
    ...Object.entries(scripts).map(([path, text]): Entry => [{ name: path.slice(1), mode: 0o755 }, text]),
  ];
}

const onMachine = (path: string): string => join(MACHINE, realpathSync(path));

const machineLinks = (paths: string[]): Record<string, string> =>
  Object.fromEntries(paths.filter((path) => existsSync(path)).map((path) => [path, onMachine(path)]));

function shellLinks(): Record<string, string> {
  const tools = FIXED_TOOLS.flatMap((name) => {
    const path = findSystemTool(name);
    return path ? [[`/usr/bin/${name}`, onMachine(path)] as const] : [];
  });
  return {
    ...machineLinks(["/usr/share", "/usr/libexec"]),
    ...Object.fromEntries(tools),
    "/usr/bin/sh": "bash",
    "/usr/bin/node": "/opt/node/bin/node",
  };
}

function tarOf(entries: Entry[]): Promise<Buffer> {
  const tar = pack();
  for (const [header, content] of entries) tar.entry({ ...header, mtime: new Date(0) }, content ?? "");
  tar.finalize();
  return buffer(tar);
}
