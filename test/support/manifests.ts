import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { newFolder } from "./cli.js";

/** A new folder with these files. Those that begin with `#!` are executable. */
export function folderWith(files: Record<string, string | Buffer>) {
  const folder = newFolder();
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content, { mode: content.slice(0, 2).toString() === "#!" ? 0o755 : 0o644 });
  }
  return folder;
}

export const fileWith = (name: string, content: string | Buffer) => join(folderWith({ [name]: content }), name);

export const manifestFile = (items: object[]) => fileWith("all.json", JSON.stringify({ kind: "List", items }));

/** In the namespace `shop`, unless `rest` has other metadata. */
export const shopObject = (kind: string, name: string, rest: object = {}) => ({
  apiVersion: "v1",
  kind,
  metadata: { namespace: "shop", name },
  ...rest,
});

export const shopDeployment = (name: string, spec: object) =>
  shopObject("Deployment", name, {
    apiVersion: "apps/v1",
    spec: { selector: { matchLabels: { name } }, template: { metadata: { labels: { name } }, spec } },
  });
