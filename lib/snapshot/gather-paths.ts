// Where a must-gather keeps each object.

import { join } from "node:path";
import type { KubeObject } from "../objects/types.js";

/** Object names come from the cluster, and must not become paths. */
export const fileName = (name: string): string => name.replace(/[/\\\0]|^\.\.?$/g, "_").slice(0, 240);

export function folderOf(group: string, namespace: string | undefined): string {
  return join(namespace ? join("namespaces", fileName(namespace)) : "cluster-scoped-resources", group || "core");
}

export function objectFile({ group, plural }: { group: string; plural: string }, { metadata }: KubeObject): string {
  const name = fileName(metadata.name);
  if (plural === "namespaces") return join("namespaces", name, `${name}.yaml`);
  if (plural === "pods") return join("namespaces", fileName(metadata.namespace ?? ""), "pods", name, `${name}.yaml`);
  return join(folderOf(group, metadata.namespace), plural, `${name}.yaml`);
}
