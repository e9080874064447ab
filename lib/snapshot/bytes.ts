import { pipeline, Readable } from "node:stream";
import { createGunzip } from "node:zlib";
import { decodeText } from "../support/encoding.js";
import { checkDeflateRatio, checkUnpacked, formatBytes, pastLimit, type Limits } from "./limits.js";

export type Bytes = AsyncIterable<Buffer>;

export const CHUNK_BYTES = 256 * 1024;
const GZIP = Buffer.from([0x1f, 0x8b]);
const XZ = Buffer.from([0xfd, 0x37, 0x7a, 0x58, 0x5a, 0x00]);

/** Node 20 unpacks neither. */
const OTHER_PACKERS = { zstd: /^\x28\xb5\x2f\xfd/, bzip2: /^BZh[1-9]1A/ };

export class PackedError extends Error {
  constructor(readonly packer: string) {
    super(`is compressed with ${packer}, which is not read`);
  }
}

export const startsWith = (bytes: Buffer, magic: Buffer): boolean => bytes.subarray(0, magic.length).equals(magic);

interface Peeked {
  /** At least the bytes asked for, if there are that many. */
  head: Buffer;
  /** From the first byte again. Read this, or call `close`. */
  all: Bytes;
  close: () => Promise<void>;
}

export async function peek(bytes: Bytes, length: number): Promise<Peeked> {
  const iterator = bytes[Symbol.asyncIterator]();
  let head: Buffer = Buffer.alloc(0);
  while (head.length < length) {
    const next = await iterator.next();
    if (next.done) break;
    head = head.length === 0 ? next.value : Buffer.concat([head, next.value]);
  }
  const close = async (): Promise<void> => void (await iterator.return?.());
  async function* all(): AsyncGenerator<Buffer> {
    try {
      if (head.length > 0) yield head;
      yield* { [Symbol.asyncIterator]: () => iterator };
    } finally {
      await close();
    }
  }
  return { head, all: all(), close };
}

/** Goes by the bytes, since Prow drops `.gz` from names and sometimes compresses a file a second time. */
export async function unpacked(name: string, bytes: Bytes, limits: Limits, layers = 2): Promise<Bytes> {
  if (layers === 0) return bytes;
  const { head, all, close } = await peek(bytes, XZ.length);
  for (const [packer, magic] of Object.entries(OTHER_PACKERS)) {
    if (!magic.test(head.toString("latin1", 0, XZ.length))) continue;
    await close();
    throw new PackedError(packer);
  }
  if (startsWith(head, GZIP)) return unpacked(name, gunzip(name, all, limits), limits, layers - 1);
  return startsWith(head, XZ) ? unxz(name, all, limits) : all;
}

async function* gunzip(name: string, bytes: Bytes, limits: Limits): AsyncGenerator<Buffer> {
  // With room for a few chunks, it inflates on another thread while the last one is parsed.
  const options = { chunkSize: CHUNK_BYTES, readableHighWaterMark: 4 * CHUNK_BYTES };
  const inflater = createGunzip(options);
  // A failure on either side destroys the inflater, and is thrown by the loop below.
  pipeline(Readable.from(bytes, { highWaterMark: 1 }), inflater, () => undefined);
  let total = 0;
  try {
    for await (const chunk of inflater as Bytes) {
      total += chunk.length;
      checkUnpacked(name, total, limits);
      checkDeflateRatio(name, inflater.bytesWritten + CHUNK_BYTES / 8, total);
      yield chunk;
    }
  } catch (error) {
    const beforeTheCut = inflater.read() as Buffer | null;
    if (beforeTheCut) yield beforeTheCut;
    throw error;
  }
}

async function* unxz(name: string, bytes: Bytes, limits: Limits): AsyncGenerator<Buffer> {
  // Loaders disagree on where the exports of this UMD module go.
  const xz = await import("xz-decompress");
  const XzReadableStream = xz.XzReadableStream ?? xz.default.XzReadableStream;
  const source = bytes[Symbol.asyncIterator]();
  const packed = new ReadableStream<Uint8Array>({
    async pull(controller): Promise<void> {
      const next = await source.next();
      if (next.done) controller.close();
      else controller.enqueue(next.value);
    },
  });
  const reader = new XzReadableStream(packed).getReader();
  let total = 0;
  try {
    for (let next = await reader.read(); !next.done; next = await reader.read()) {
      total += next.value.length;
      checkUnpacked(name, total, limits);
      yield Buffer.from(next.value);
    }
  } finally {
    await reader.cancel().catch(() => undefined);
    await source.return?.();
  }
}

/** The whole file as text, with no byte order mark and with Unix line ends. */
export async function textOf(name: string, bytes: Bytes, limits: Limits): Promise<string> {
  const chunks: Buffer[] = [];
  let total = 0;
  for await (const chunk of bytes) {
    total += chunk.length;
    if (total > limits.documentBytes) throw pastLimit(`${name} is larger than ${formatBytes(limits.documentBytes)}`);
    chunks.push(chunk);
  }
  const whole = Buffer.concat(chunks);
  return decodeText(whole).replaceAll("\r\n", "\n");
}
