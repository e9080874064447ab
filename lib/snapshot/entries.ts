import { createReadStream, type Dirent } from "node:fs";
import { readdir, stat } from "node:fs/promises";
import { join } from "node:path";
import { codeOf, messageOf, RefusedError } from "../support/errors.js";
import { CHUNK_BYTES } from "./bytes.js";
import { WHAT_TO_GIVE, type Entry } from "./entry.js";
import { checkEntries, type Limits } from "./limits.js";

type Unreadable = (folder: string, why: string) => void;

/** Nothing is ever unpacked to disk, so no name or link in an archive can lead a write astray. */
export async function entriesOf(path: string, limits: Limits, unreadable: Unreadable): Promise<AsyncIterable<Entry>> {
  const stats = await stat(path).catch((error: unknown) => {
    const why = codeOf(error) === "ENOENT" ? "does not exist" : `cannot be read: ${messageOf(error)}`;
    throw new RefusedError(`${path} ${why}`, WHAT_TO_GIVE);
  });
  if (stats.isDirectory()) return folderEntries(path, limits, unreadable);
  if (!stats.isFile()) throw new RefusedError(`${path} is neither a folder nor a file`, WHAT_TO_GIVE);
  const { archiveEntries } = await import("./archive.js");
  return archiveEntries(path, limits);
}

async function* folderEntries(root: string, limits: Limits, unreadable: Unreadable): AsyncGenerator<Entry> {
  const folders = [""];
  let count = 0;
  for (let folder = folders.pop(); folder !== undefined; folder = folders.pop()) {
    let children: Dirent[] = [];
    try {
      children = await readdir(join(root, folder), { withFileTypes: true });
    } catch (error) {
      unreadable(folder || ".", messageOf(error));
    }
    checkEntries((count += children.length), limits);
    for (const child of children) {
      const path = `${folder}${child.name}`;
      const absolute = join(root, path);
      if (child.isDirectory()) folders.push(`${path}/`);
      else if (child.isFile() || (child.isSymbolicLink() && (await leadsToFile(absolute)))) {
        yield { path, open: () => createReadStream(absolute, { highWaterMark: CHUNK_BYTES }) };
      }
    }
  }
}

/** A link to a folder can loop, and one to a pipe or a device can block for ever. */
async function leadsToFile(link: string): Promise<boolean> {
  return (await stat(link).catch(() => undefined))?.isFile() ?? false;
}
