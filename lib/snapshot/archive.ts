import { createReadStream } from "node:fs";
import { basename, posix } from "node:path";
import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { decodeText } from "../support/encoding.js";
import { RefusedError } from "../support/errors.js";
import { groupBy } from "../support/group-by.js";
import { commandLine } from "../support/shell.js";
import { CHUNK_BYTES, PackedError, peek, startsWith, unpacked, type Bytes } from "./bytes.js";
import { looksLikeObjects } from "./documents.js";
import { normalize, WHAT_TO_GIVE, type Entry } from "./entry.js";
import { classify } from "./layout.js";
import { checkEntries, checkUnpacked, formatBytes, pastLimit, type Limits } from "./limits.js";

const ZIP = Buffer.from("PK\x03\x04", "latin1");
const TAR_HEADER_BYTES = 512;

interface Link {
  path: string;
  target: string;
  isHard: boolean;
}

/** The files of an archive, or the file itself if it holds objects. */
export async function* archiveEntries(path: string, limits: Limits): AsyncGenerator<Entry> {
  const links: Link[] = [];
  yield* storedEntries(path, limits, links);
  const wanted = links.filter((link) => classify(link.path));
  if (wanted.length > 0) yield* linkedEntries(path, limits, wanted);
}

async function* storedEntries(path: string, limits: Limits, links: Link[]): AsyncGenerator<Entry & { size?: number }> {
  const file = createReadStream(path, { highWaterMark: CHUNK_BYTES });
  try {
    const { head, all } = await peek(await unpacked(path, file, limits), TAR_HEADER_BYTES);
    if (startsWith(head, ZIP)) yield* (await import("./zip.js")).zipEntries(path, limits);
    else if (head.toString("latin1", 257, 262) === "ustar") yield* tarEntries(path, all, limits, links);
    else if (looksLikeObjects(decodeText(head))) yield { path: basename(path), open: () => all };
    else throw new RefusedError(`${path} is ${head.length === 0 ? "empty" : "not a tar or zip archive"}`, WHAT_TO_GIVE);
  } catch (error) {
    if (!(error instanceof PackedError)) throw error;
    const unpack = commandLine(["tar", `--${error.packer}`, "-xf", path, "-C", "snapshot"]);
    throw new RefusedError(`${path} ${error.message}`, `Unpack it, and give the folder: mkdir snapshot && ${unpack}`);
  } finally {
    file.destroy();
  }
}

/** A link has no content of its own, and its target has streamed past, so the archive is read a second time. */
async function* linkedEntries(path: string, limits: Limits, links: Link[]): AsyncGenerator<Entry> {
  const byTarget = groupBy(links, ({ target }) => target);
  for await (const entry of storedEntries(path, limits, [])) {
    const names = byTarget.get(entry.path) ?? [];
    byTarget.delete(entry.path);
    if (names.length > 1 && (entry.size ?? 0) > limits.documentBytes) {
      throw pastLimit(`${entry.path} has several links, and is larger than ${formatBytes(limits.documentBytes)}`);
    }
    const kept = names.length > 1 ? await buffer(await entry.open()) : undefined;
    for (const link of names) yield { path: link.path, open: () => (kept ? Readable.from([kept]) : entry.open()) };
    if (byTarget.size === 0) return;
  }
  for (const { path, target, isHard } of [...byTarget.values()].flat()) {
    if (isHard) yield { path, open: () => Promise.reject(new Error(`it links to ${target}, which the archive lacks`)) };
  }
}

async function* tarEntries(
  path: string,
  bytes: Bytes,
  limits: Limits,
  links: Link[],
): AsyncGenerator<Entry & { size?: number }> {
  const tar = (await import("tar-stream")).extract();
  // What came before a break is still worth reading, so the break is held back until the parser has had all of it.
  let broken: { error: unknown } | undefined;
  async function* untilBroken(): AsyncGenerator<Buffer> {
    try {
      yield* bytes;
    } catch (error) {
      broken = { error };
    }
  }
  const feeding = pipeline(untilBroken, tar as unknown as NodeJS.WritableStream).catch(() => undefined);

  let count = 0;
  let total = 0;
  try {
    for await (const entry of tar) {
      const { name, size, type, linkname } = entry.header;
      checkEntries(++count, limits);
      checkUnpacked(path, (total += size ?? 0), limits);
      // The reader may stop early. This iterator has no `return`, which would destroy the whole archive's stream.
      const chunks = entry[Symbol.asyncIterator]() as AsyncIterator<Buffer>;
      let last: Promise<IteratorResult<Buffer>> | undefined;
      const next = (): Promise<IteratorResult<Buffer>> => (last = Promise.resolve(last).then(() => chunks.next()));
      if (linkname && (type === "link" || type === "symlink")) {
        const target = type === "link" ? linkname : posix.join(posix.dirname(name), linkname);
        links.push({ path: normalize(name), target: normalize(target), isHard: type === "link" });
      }
      if (type === "file")
        yield { path: normalize(name), size, open: () => ({ [Symbol.asyncIterator]: () => ({ next }) }) };
      while (!(await next()).done);
    }
    await feeding;
  } catch (error) {
    throw error instanceof RefusedError ? error : (broken?.error ?? error);
  } finally {
    tar.destroy();
  }
  if (broken) throw broken.error;
}
