import { readFileSync } from "node:fs";
import { z } from "zod";
import { messageOf, RefusedError } from "./errors.js";

/** Reads a file of ours that may have been cut short, edited, or written by another release. */
export function readSavedFile<Shape>(file: string, shape: z.ZodType<Shape>, remedy: string): Shape {
  let data: unknown;
  try {
    data = JSON.parse(readFileSync(file, "utf8").replace(/^\uFEFF/, ""));
  } catch (error) {
    throw new RefusedError(`${file} cannot be read: ${messageOf(error)}`, remedy);
  }
  const version = z.object({ formatVersion: z.number() }).safeParse(data).data?.formatVersion;
  if (version !== undefined && version > 1) {
    throw new RefusedError(`${file} has format version ${version}, and this release reads 1`, "Upgrade quorum-drill.");
  }
  if (version !== 1) throw new RefusedError(`${file} was not written by quorum-drill`, remedy);
  const { error } = shape.safeParse(data);
  // As it is, so that fields of a later release pass through.
  if (!error) return data as Shape;
  const [issue] = error.issues;
  throw new RefusedError(`${file} is damaged at ${issue?.path.join(".")}: ${issue?.message}`, remedy);
}

/** For a file that the caller can do without, as a killed run leaves none. */
export function readIfIntact<Shape>(file: string, shape: z.ZodType<Shape>): Shape | undefined {
  try {
    return readSavedFile(file, shape, "");
  } catch {
    return undefined;
  }
}
