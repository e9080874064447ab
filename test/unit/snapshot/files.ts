import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, relative } from "node:path";
import { fileURLToPath } from "node:url";
import { readSnapshot } from "../../../lib/snapshot/read.js";
import type { Snapshot } from "../../../lib/snapshot/snapshot.js";

export type Files = Record<string, string | Buffer>;

const REPOSITORY = fileURLToPath(new URL("../../..", import.meta.url));
const SAMPLES = join(REPOSITORY, "../shared/must-gather");

export const capture = (name: "stale-machine-cache" | "restored-healthy"): string =>
  join(REPOSITORY, "fixtures/captures", name);

/** Real must-gathers are too large, and one is under too strict a licence, to be kept in the repository. */
export function sample(test: Mocha.Context, name: string): string {
  if (!existsSync(SAMPLES)) {
    console.log("      skipped: the samples in ../shared/must-gather are not there");
    test.skip();
  }
  return join(SAMPLES, name);
}

let scratchRoot: string | undefined;

export function scratch(): string {
  if (!scratchRoot) {
    const root = (scratchRoot = mkdtempSync(join(tmpdir(), "quorum-drill-snapshots-")));
    process.on("exit", () => rmSync(root, { recursive: true, force: true }));
  }
  return mkdtempSync(join(scratchRoot, "case-"));
}

export function write(files: Files, folder = scratch()): string {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), content);
  }
  return folder;
}

export function filesIn(folder: string): Record<string, string> {
  const paths = readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name));
  return Object.fromEntries(paths.map((path) => [relative(folder, path), readFileSync(path, "utf8")]));
}

export const under = (folder: string, files: Files): Files =>
  Object.fromEntries(Object.entries(files).map(([path, content]) => [`${folder}/${path}`, content]));

export const without = <T extends Files>(files: T, pattern: RegExp): T =>
  Object.fromEntries(Object.entries(files).filter(([path]) => !pattern.test(path))) as T;

export const read = (files: Files): Promise<Snapshot> => readSnapshot(write(files));

export async function rejection(promise: Promise<unknown>): Promise<Error & { remedy?: string }> {
  return promise.then(
    () => Promise.reject(new Error("expected a rejection")),
    (error: Error) => error,
  );
}
