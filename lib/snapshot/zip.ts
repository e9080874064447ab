import { createReadStream, read } from "node:fs";
import { open } from "node:fs/promises";
import type { Readable } from "node:stream";
import yauzl from "yauzl";
import { normalize, type Entry } from "./entry.js";
import { checkDeflateRatio, checkEntries, checkUnpacked, type Limits } from "./limits.js";

/** yauzl's own file reader throws an uncaught error when an entry is closed early, as most logs are. */
class FileReader extends yauzl.RandomAccessReader {
  constructor(
    private readonly path: string,
    private readonly fd: number,
  ) {
    super();
  }

  override _readStreamForRange(start: number, end: number): Readable {
    return createReadStream(this.path, { start, end: end - 1 });
  }

  override read(into: Buffer, offset: number, length: number, at: number, done: (error: Error | null) => void): void {
    read(this.fd, into, offset, length, at, done);
  }
}

export async function* zipEntries(path: string, limits: Limits): AsyncGenerator<Entry> {
  const file = await open(path);
  try {
    // Names are decoded here, since the library gives up on the whole archive for one that is absolute.
    const options = { lazyEntries: true, autoClose: false, decodeStrings: false };
    const { size } = await file.stat();
    const zip = await yauzl.fromRandomAccessReaderPromise(new FileReader(path, file.fd), size, options);
    checkEntries(zip.entryCount, limits);
    let total = 0;
    for await (const entry of zip.eachEntry()) {
      const name = normalize(String(entry.fileName).replaceAll("\\", "/"));
      checkUnpacked(path, (total += entry.uncompressedSize), limits);
      checkDeflateRatio(name, entry.compressedSize, entry.uncompressedSize);
      if (!name.endsWith("/")) yield { path: name, open: () => zip.openReadStreamPromise(entry) };
    }
  } finally {
    await file.close();
  }
}
