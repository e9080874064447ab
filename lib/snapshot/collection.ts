// Which of the roots under a path make up one snapshot.

import { nameOf } from "../objects/read.js";
import { RefusedError } from "../support/errors.js";
import { KINDS, MAIN_KINDS } from "./kinds.js";
import type { Layout } from "./layout.js";
import type { Root } from "./root.js";
import type { Stored } from "./snapshot.js";
import { latest } from "./times.js";

export type ObjectFiles = Root["objectFiles"];

const nodesOf = (root: Root): Stored[] =>
  root.objectFiles.flatMap((file) => (file.kind === "nodes" ? file.objects : []));
const has = (root: Root, layout: Layout): boolean => root.objectFiles.some((file) => file.layout === layout);
/** A folder with one Node's own file is only a part of a snapshot. */
const listsNodes = (root: Root): boolean =>
  nodesOf(root).length > (root.objectFiles.some(({ listed, layout }) => listed || layout !== "loose") ? 0 : 1);

/** A must-gather holds Insights data with older copies of its objects, and other files that only share a name. */
export function oneCollection(path: string, all: Root[]): { roots: Root[]; files: ObjectFiles; warnings: string[] } {
  const tops = all.filter((root) => has(root, "inspect") || has(root, "insights") || listsNodes(root));
  const roots: Root[] = [];
  const files: ObjectFiles = [];
  const warnings: string[] = [];
  for (const root of all) {
    const around = has(root, "inspect") ? [] : tops.filter((top) => top !== root && root.path.startsWith(top.path));
    const own = root.objectFiles.filter((file) => !file.mayBeOfOtherNamespace || listsNodes(root));
    const isInTree = around.some((top) => has(top, "inspect") || has(top, "insights"));
    const isCopy = around.length > 0 && tops.includes(root);
    if (!isInTree && !isCopy) {
      roots.push(root);
      files.push(...own);
      warnings.push(...root.warnings, ...root.skipped);
    } else if (root.objectFiles.length === 0) {
      roots.push(root);
      warnings.push(...root.warnings);
    } else if (![root, ...around].some((one) => has(one, "insights"))) {
      for (const file of own.filter(({ kind, objects }) => MAIN_KINDS.includes(kind) && objects.length > 0)) {
        const isKnown = around.some((top) => top.objectFiles.some(({ kind }) => kind === file.kind));
        if (isKnown || isCopy) {
          warnings.push(`${file.file} was not read: its ${KINDS[file.kind].kind} objects may be of another time`);
        } else files.push(file);
      }
    }
  }
  refuseSeveralSnapshots(path, roots);
  return { roots, files, warnings };
}

/** Several roots may be one collection. Two clusters, or a drill's before and after, must not be blended. */
function refuseSeveralSnapshots(path: string, roots: Root[]): void {
  const drills = roots.filter((root) => root.drill);
  const clusters = roots.filter(listsNodes);
  const identities = clusters.map((root) => nodesOf(root).map((node) => node.metadata.uid ?? nameOf(node)));
  const first = new Set(identities[0]);
  const times = clusters.flatMap((root) => latest(root.timestampsMs) ?? []);
  const differ =
    identities.some((nodes) => !nodes.some((node) => first.has(node))) ||
    Math.max(...times) - Math.min(...times) > 3_600_000;
  if (drills.length < 2 && !differ) return;
  const names = (differ ? clusters : drills).map((root) => root.path || ".");
  throw new RefusedError(
    `${path} holds ${names.length} snapshots: ${names.slice(0, 6).join(", ")}${names.length > 6 ? ", …" : ""}`,
    "Give the folder of one of them.",
  );
}
