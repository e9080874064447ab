// What a path of `--lab-bin` holds, and the digest that tells one build of it from another.
import { createHash } from "node:crypto";
import { lstatSync, readFileSync, readlinkSync, statSync } from "node:fs";
import { join } from "node:path";
import { ExplainedError, messageOf, RefusedError } from "../support/errors.js";
import { contentsOf } from "../support/folder-contents.js";
import { bundleOf, type Bundle } from "./node-bundle.js";

/** These change from one run to the next, in a project whose program has not. */
export const NOT_PROGRAM = [".git", "artifacts"];

export function readBinary(path: string): { digest: string; bundle?: Bundle } {
  try {
    if (statSync(path).isDirectory()) return { digest: digestOf(JSON.stringify(listingOf(path))) };
    const bundle = bundleOf(path);
    return { digest: digestOf(bundle?.code ?? readFileSync(path)), bundle };
  } catch (error) {
    if (error instanceof ExplainedError) throw error;
    throw new RefusedError(`the --lab-bin ${path} cannot be read: ${messageOf(error)}`, "Name the built binary.");
  }
}

export const digestOf = (content: Uint8Array | string): string =>
  `sha256:${createHash("sha256").update(content).digest("hex")}`;

/** With no time, owner or absolute path, so that it is the same in another checkout. */
function listingOf(folder: string): string[][] {
  return contentsOf(folder, NOT_PROGRAM).map((name) => {
    const path = join(folder, name);
    const stats = lstatSync(path);
    if (stats.isSymbolicLink()) return [name, "link", readlinkSync(path)];
    return stats.isFile() ? [name, stats.mode & 0o100 ? "program" : "file", digestOf(readFileSync(path))] : [name];
  });
}
