import { createReadStream } from "node:fs";
import { writeFile } from "node:fs/promises";
import { basename, join } from "node:path";
import { pipeline } from "node:stream/promises";
import { createGunzip } from "node:zlib";
import { extract } from "tar-stream";

/** Writes these members of a .tar.gz into `folder` as programs, and returns those that it lacks. */
export async function unpackPrograms(
  archive: string,
  members: string[],
  folder: string,
  signal: AbortSignal,
): Promise<string[]> {
  const missing = new Set(members);
  const tar = extract();
  // A failure here destroys `tar` with its error, and so reaches the loop.
  const feeding = pipeline(createReadStream(archive), createGunzip(), tar as unknown as NodeJS.WritableStream, {
    signal,
  }).catch(() => undefined);
  for await (const entry of tar) {
    const { name, type } = entry.header;
    if (type === "file" && missing.delete(name.replace(/^\.\//, ""))) {
      await writeFile(join(folder, basename(name)), entry as AsyncIterable<Buffer>, { mode: 0o755, flush: true });
    } else entry.resume();
  }
  await feeding;
  return [...missing];
}
