import { messageOf, RefusedError } from "../support/errors.js";
import { unpacked, type Bytes } from "./bytes.js";
import { entriesOf } from "./entries.js";
import { WHAT_TO_GIVE } from "./entry.js";
import { KIND_NAMES } from "./kinds.js";
import { classify } from "./layout.js";
import { LIMITS, type Limits } from "./limits.js";
import { mergeRoots } from "./merge.js";
import { Root } from "./root.js";
import type { Snapshot } from "./snapshot.js";

export interface ReadOptions {
  signal?: AbortSignal;
  limits?: Partial<Limits>;
}

/** Reads a must-gather or any other collection of objects and logs, from a folder, an archive or one file. */
export async function readSnapshot(path: string, { signal, ...options }: ReadOptions = {}): Promise<Snapshot> {
  const limits = { ...LIMITS, ...options.limits };
  const roots = new Map<string, Root>();
  const innerArchives: string[] = [];
  /** Parts that could not be listed, and so might have held anything. */
  const gaps: string[] = [];

  try {
    const entries = await entriesOf(path, limits, (folder, why) => gaps.push(`${folder} cannot be read (${why})`));
    for await (const entry of entries) {
      signal?.throwIfAborted();
      const place = classify(entry.path);
      if (!place) continue;
      if (place.content.type === "archive") innerArchives.push(entry.path);
      if (place.content.type === "unfinished") {
        gaps.push(`${path} was not written to its end, so any object may be missing from it`);
        continue;
      }
      const root = roots.get(place.root) ?? new Root(place.root, limits);
      roots.set(place.root, root);
      const open = async (): Promise<Bytes> =>
        abortable(await unpacked(entry.path, await entry.open(), limits), signal);
      await root.add(entry.path, place.content, open, signal);
    }
  } catch (error) {
    if (error instanceof RefusedError || signal?.aborted) throw error;
    gaps.push(`${path} is cut or broken (${messageOf(error)})`);
  }

  const all = [...roots.values()];
  if (!all.some((root) => root.holdsEvidence)) throw notASnapshot(path, gaps, innerArchives, all);
  const snapshot = mergeRoots(path, all);
  if (gaps.length === 0) return snapshot;
  return { ...snapshot, incomplete: KIND_NAMES, warnings: [...gaps, ...snapshot.warnings] };
}

async function* abortable(bytes: Bytes, signal: AbortSignal | undefined): AsyncGenerator<Buffer> {
  for await (const chunk of bytes) {
    signal?.throwIfAborted();
    yield chunk;
  }
}

function notASnapshot(path: string, [gap]: string[], [archive]: string[], roots: Root[]): RefusedError {
  if (gap) return new RefusedError(gap, "Check its permissions, or copy or download it again.");
  const remedy = archive ? `It holds the archive ${archive}. If that is the snapshot, give that file.` : WHAT_TO_GIVE;
  const [skipped] = archive ? [] : roots.flatMap((root) => root.skipped);
  const why = `it holds no cluster objects or logs${skipped ? `; ${skipped}` : ""}`;
  return new RefusedError(`${path} is not a snapshot: ${why}`, remedy);
}
