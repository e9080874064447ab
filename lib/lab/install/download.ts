import { createHash } from "node:crypto";
import { mkdir, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { minutes, seconds } from "../../support/duration.js";
import { DeadlineError, messageOf, RefusedError } from "../../support/errors.js";
import { withDeadline } from "../../support/wait.js";
import { httpGet, shown, type GetOptions } from "./http-get.js";
import type { InstallOptions } from "./publish.js";
import { isVersion, lastPatchFile, releaseFiles, type ReleaseFile } from "./releases.js";
import { unpackPrograms } from "./unpack.js";

const MIB = 2 ** 20;

export interface DownloadOptions extends InstallOptions {
  env?: NodeJS.ProcessEnv;
  /** By default, etcd and the Kubernetes control plane. */
  files?: ReleaseFile[];
  /** The version of that control plane. Of one such as `1.21`, the last release is taken. */
  kubernetes?: string;
  timeoutMs?: number;
  silenceMs?: number;
}

/** Downloads programs into `<prefix>/bin`, each file verified by its published checksum. */
export async function downloadReleases(prefix: string, options: DownloadOptions = {}): Promise<void> {
  const { env = process.env, timeoutMs = minutes(60), silenceMs = seconds(60), onProgress } = options;

  const bin = join(prefix, "bin");

  async function downloadAll(signal: AbortSignal): Promise<void> {
    const optionsFor = ({ variable }: { variable: string }): GetOptions => ({ env, signal, silenceMs, variable });
    const version = options.kubernetes && (await fullVersionOf(options.kubernetes, env, optionsFor));
    const files = options.files ?? releaseFiles(env, process.arch, version);
    onProgress?.("reading the checksums");
    // All of them first, so that a mirror which lacks one costs no long download.
    const checksums = new Map<ReleaseFile, string>();
    for (const file of files) checksums.set(file, await readChecksum(file, optionsFor(file)));

    await mkdir(bin, { recursive: true });
    for (const [file, checksum] of checksums) {
      const title = `downloading ${file.name} (${files.indexOf(file) + 1} of ${files.length})`;
      const onBytes = (received: number, total?: number): void =>
        onProgress?.(
          total ? `${title}: ${10 * Math.floor((10 * received) / total)}% of ${Math.ceil(total / MIB)} MiB` : title,
        );
      await saveVerified(file, checksum, join(bin, file.program ?? file.name), { ...optionsFor(file), onBytes });
      if (file.members) await unpack(file, file.members, bin, signal);
    }
  }

  let work: Promise<void> | undefined;
  try {
    const deadline = { what: "the lab's programs to download", timeoutMs, signal: options.signal };
    await withDeadline(deadline, (signal) => (work = downloadAll(signal)));
  } catch (error) {
    await work?.catch(() => undefined); // it heeds the signal, and must not write after its folder is removed
    if (!(error instanceof DeadlineError)) throw error;
    throw new RefusedError(error.message, "Use a nearer mirror, or name a folder that has them with --programs.");
  }
}

async function readText(url: URL, options: GetOptions): Promise<string> {
  let text = "";
  for await (const chunk of httpGet(url, options)) if ((text += chunk.toString()).length > MIB) break;
  return text;
}

async function fullVersionOf(
  wanted: string,
  env: NodeJS.ProcessEnv,
  optionsFor: (file: { variable: string }) => GetOptions,
): Promise<string> {
  if (wanted.split(".").length === 3) return wanted;
  const file = lastPatchFile(env, wanted);
  const version = /^v(\d+\.\d+\.\d+)\s*$/.exec(await readText(file.url, optionsFor(file)))?.[1];
  if (version && isVersion(version, wanted)) return version;
  throw new RefusedError(
    `${shown(file.url)} names no release of ${wanted}`,
    `Give all of the version, as in ${wanted}.0.`,
  );
}

/** Kubernetes publishes the bare digest, and the others a list as `sha256sum` writes it. */
async function readChecksum({ name, checksumUrl, variable }: ReleaseFile, options: GetOptions): Promise<string> {
  const text = await readText(checksumUrl, options);
  const lines = text.matchAll(/^([0-9a-f]{64})(?: [ *](\S+))?\s*$/gim);
  const digest = [...lines].find(([, , file = name]) => file === name)?.[1];
  if (digest !== undefined) return digest.toLowerCase();
  throw new RefusedError(
    `${shown(checksumUrl)} holds no SHA-256 for ${name}`,
    `Check that no proxy or login page answers in its place, or set ${variable} to a mirror that has it.`,
  );
}

async function saveVerified(file: ReleaseFile, expected: string, path: string, options: GetOptions): Promise<void> {
  const hash = createHash("sha256");
  async function* hashed(): AsyncGenerator<Buffer> {
    for await (const chunk of httpGet(file.url, options)) {
      hash.update(chunk);
      yield chunk;
    }
  }
  // Flushed, so that a power cut cannot leave a published program empty.
  await writeFile(path, hashed(), { mode: 0o755, flush: true });
  const actual = hash.digest("hex");
  if (actual === expected) return;
  await rm(path);
  throw new RefusedError(
    `${shown(file.url)} has the SHA-256 ${actual}, but ${expected} is published for it`,
    `Run this again. If it repeats, the site or a proxy serves a changed file: set ${file.variable} to another mirror.`,
  );
}

async function unpack(file: ReleaseFile, members: string[], bin: string, signal: AbortSignal): Promise<void> {
  const remedy = `Set ${file.variable} to a mirror that has the release as its makers published it.`;
  const missing = await unpackPrograms(join(bin, file.name), members, bin, signal).catch((error: unknown) => {
    const isTheDisk = error instanceof Error && "syscall" in error;
    throw isTheDisk ? error : new RefusedError(`${shown(file.url)} cannot be unpacked: ${messageOf(error)}`, remedy);
  });
  if (missing.length > 0) throw new RefusedError(`${shown(file.url)} has no ${missing.join(", ")}`, remedy);
  await rm(join(bin, file.name));
}
