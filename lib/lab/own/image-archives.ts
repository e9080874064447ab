// Reads which images the archives of `--lab-image` hold.
import { createReadStream, statSync } from "node:fs";
import { posix } from "node:path";
import { PassThrough } from "node:stream";
import { buffer } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { createGunzip } from "node:zlib";
import { messageOf, RefusedError } from "../../support/errors.js";
import { headOf } from "../../support/file-head.js";
import { goArchOf } from "../install/releases.js";
import { fullImageName } from "./image-names.js";

const HOW_TO_SAVE = "Make it with docker save -o image.tar <name>:<tag>, or with podman save.";
/** An image's manifests and its configuration are among the files smaller than this. */
const LARGEST_DOCUMENT = 256 * 1024;

interface Documents {
  "manifest.json"?: { RepoTags?: string[] | null }[];
  "index.json"?: { manifests?: { annotations?: Record<string, string> }[] };
}

export function requireArchive(path: string): void {
  if (statSync(path, { throwIfNoEntry: false })?.isFile()) return;
  throw new RefusedError(`--lab-image ${path} is no file, and the lab pulls no image`, HOW_TO_SAVE);
}

/** Their full names. */
export async function imagesIn(archives: string[], signal?: AbortSignal): Promise<string[]> {
  return (await Promise.all(archives.map((path) => imagesOf(path, signal)))).flat();
}

async function imagesOf(path: string, signal?: AbortSignal): Promise<string[]> {
  const refusal = (problem: string, remedy = HOW_TO_SAVE): RefusedError =>
    new RefusedError(`--lab-image ${path} ${problem}`, remedy);
  const documents = await documentsOf(path, signal).catch((error: unknown) => {
    signal?.throwIfAborted();
    throw refusal(`is not a complete .tar or .tar.gz: ${messageOf(error)}`);
  });
  const { "manifest.json": saved, "index.json": index } = documents as Documents;
  if (!Array.isArray(saved) && !index?.manifests) throw refusal("holds no image, as after docker export");

  const platforms = Object.values(documents as Record<string, { rootfs?: object; os?: string; architecture?: string }>)
    .filter(({ rootfs, os }) => rootfs && os !== "unknown")
    .map(({ os, architecture }) => `${os}/${architecture}`);
  const own = `linux/${goArchOf(process.arch)}`;
  if (platforms.length > 0 && !platforms.includes(own))
    throw refusal(`is built for ${platforms[0]}, and the lab runs ${own}`, `Build it with --platform ${own}.`);

  // containerd prefers the index, and takes its names as they stand.
  const names = index?.manifests
    ? index.manifests
        .flatMap(
          ({ annotations: notes = {} }) =>
            notes["io.containerd.image.name"] ?? notes["org.opencontainers.image.ref.name"] ?? [],
        )
        .filter((name) => name === fullImageName(name))
    : (saved ?? []).flatMap(({ RepoTags }) => RepoTags ?? []).map(fullImageName);
  if (names.length === 0) throw refusal("gives its image no full name, such as docker.io/library/operator:1");
  return names;
}

/** By path, the small files that are JSON. */
async function documentsOf(path: string, signal?: AbortSignal): Promise<object> {
  const entries = (await import("tar-stream")).extract();
  const documents: Record<string, object> = {};
  const read = async (): Promise<void> => {
    for await (const entry of entries) {
      if ((entry.header.size ?? 0) > LARGEST_DOCUMENT) {
        entry.resume();
        continue;
      }
      const text = (await buffer(entry)).toString();
      if (/^\s*[[{]/.test(text)) documents[posix.normalize(entry.header.name)] = JSON.parse(text) as object;
    }
  };
  const unpack = headOf(path).toString("hex", 0, 2) === "1f8b" ? createGunzip() : new PassThrough();
  await Promise.all([pipeline(createReadStream(path), unpack, entries, { signal }), read()]);
  return documents;
}
