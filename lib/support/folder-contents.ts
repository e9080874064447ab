import { readdirSync } from "node:fs";
import { join, relative } from "node:path";

/** The relative path of all that is under a folder, in a fixed order. Unlike Node's own recursion, it follows no link. */
export function contentsOf(folder: string, leftOut: readonly string[] = []): string[] {
  return readdirSync(folder, { withFileTypes: true })
    .filter(({ name }) => !leftOut.includes(name))
    .sort((a, b) => (a.name < b.name ? -1 : 1))
    .flatMap((entry) => {
      const below = entry.isDirectory() ? contentsOf(join(folder, entry.name)) : [];
      return [entry.name, ...below.map((path) => `${entry.name}/${path}`)];
    });
}

export const isWithin = (path: string, folder: string): boolean => relative(folder, path).split("/")[0] !== "..";
