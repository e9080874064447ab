// Reads what `--lab-apply` and `--workload` name.
import { boolYaml11Tag, CORE_SCHEMA, intYaml11Tag, loadAll, mergeTag, NOT_RESOLVED, YAMLException } from "js-yaml";
import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join, sep } from "node:path";
import { WORKLOAD_KINDS } from "../objects/names.js";
import type { KubeObject, Workload } from "../objects/types.js";
import { decodeText } from "../support/encoding.js";
import { messageOf, RefusedError } from "../support/errors.js";
import { didYouMean } from "../support/suggest.js";

/** kubectl reads YAML 1.1, where 0644 is octal, but leaves dates and the likes of 12:30 as text. */
const INTEGER: typeof intYaml11Tag = {
  ...intYaml11Tag,
  resolve: (text, ...rest) => (text.includes(":") ? NOT_RESOLVED : intYaml11Tag.resolve(text, ...rest)),
};
const SCHEMA = CORE_SCHEMA.withTags(boolYaml11Tag, INTEGER, mergeTag);

const RENDER = "If it is a Helm or Kustomize source, render it first: helm template, or kubectl kustomize.";

export interface OwnManifest {
  file: string;
  object: KubeObject & { apiVersion: string; kind: string; spec?: Workload["spec"] };
}

/** A container of the user's own manifests. */
export interface OwnContainer {
  namespace: string;
  workload: string;
  container: string;
}

export const isWorkload = ({ apiVersion, kind }: OwnManifest["object"]): boolean =>
  apiVersion === "apps/v1" && WORKLOAD_KINDS.some((one) => one === kind);

export const namespaceOf = ({ metadata }: KubeObject): string => metadata.namespace || "default";

export function containersIn(manifests: OwnManifest[]): OwnContainer[] {
  const all = manifests
    .filter(({ object }) => isWorkload(object))
    .flatMap(({ file, object }) => {
      const containers = object.spec?.template?.spec?.containers;
      if (!Array.isArray(containers) || !containers.every((one) => typeof one?.name === "string")) {
        throw refusal(
          `--lab-apply ${file}`,
          `has the ${object.kind} ${object.metadata.name} without named containers`,
          RENDER,
        );
      }
      return containers.map(({ name }) => ({
        namespace: namespaceOf(object),
        workload: object.metadata.name,
        container: name,
      }));
    });
  return [...new Map(all.map((one) => [JSON.stringify(one), one])).values()];
}

/** For a lab that is not started, whose workloads cannot be listed. */
export function requirePinsIn(
  manifests: OwnManifest[],
  pins: readonly string[],
  hint = " To check one that appears only once the lab runs, use run --dry-run.",
): void {
  const known = manifests
    .filter(({ object }) => isWorkload(object))
    .flatMap(({ object }) =>
      ["", `${object.kind.toLowerCase()}/`].map((kind) => `${namespaceOf(object)}/${kind}${object.metadata.name}`),
    );
  const stranger = pins.find((pin) => !known.includes(pin));
  if (stranger === undefined) return;
  throw new RefusedError(
    `--pin ${stranger} names no workload in the manifests of --lab-apply`,
    `${didYouMean(stranger, known)}Add it with --lab-apply.${hint}`,
  );
}

export function readManifests(paths: readonly string[], flag = "--lab-apply"): OwnManifest[] {
  return paths.flatMap((path) => {
    const manifests = filesOf(path, flag).flatMap((file) => readFile(file, flag));
    if (manifests.length === 0)
      throw refusal(`${flag} ${path}`, "holds no objects", "Name a YAML or JSON file, or a folder of them.");
    return manifests;
  });
}

const refusal = (source: string, problem: string, remedy: string): RefusedError =>
  new RefusedError(`${source} ${problem}`, remedy);

export function filesOf(path: string, flag: string): string[] {
  if (!existsSync(path))
    throw refusal(`${flag} ${path}`, "does not exist", "Name a YAML or JSON file, or a folder of them.");
  if (!statSync(path).isDirectory()) return [path];
  const files = readdirSync(path, { recursive: true, encoding: "utf8" })
    .filter((file) => /\.(ya?ml|json)$/i.test(file) && !file.split(sep).some((part) => part.startsWith(".")))
    .sort();
  const source = files.find((file) => /(^|[\\/])(kustomization|Chart)\.ya?ml$/.test(file));
  if (source) throw refusal(`${flag} ${path}`, `holds ${source}, and the lab applies plain manifests only`, RENDER);
  return files.map((file) => join(path, file));
}

function readFile(file: string, flag: string): OwnManifest[] {
  return documentsOf(file, flag)
    .flatMap((document) => (isList(document) ? document.items : [document]))
    .filter((document) => document !== null && document !== undefined)
    .map((object, index) => {
      if (isObject(object)) return { file, object };
      throw refusal(`${flag} ${file}`, `has no apiVersion, kind or metadata.name in its object ${index + 1}`, RENDER);
    });
}

function documentsOf(file: string, flag: string): unknown[] {
  try {
    return loadAll(decodeText(readFileSync(file)), { schema: SCHEMA });
  } catch (error) {
    if (!(error instanceof YAMLException))
      throw refusal(`${flag} ${file}`, `cannot be read: ${messageOf(error)}`, "Check the path.");
    // Its message, and the end of its reason, quote text that may be a Secret's.
    const reason = /^[a-z ,]*/i.exec(error.reason)?.[0].trim();
    throw refusal(`${flag} ${file}`, `is not YAML at line ${(error.mark?.line ?? 0) + 1}: ${reason}`, RENDER);
  }
}

function isList(document: unknown): document is { items: unknown[] } {
  const { kind, items } = (document ?? {}) as { kind?: unknown; items?: unknown };
  return typeof kind === "string" && kind.endsWith("List") && Array.isArray(items);
}

function isObject(document: unknown): document is OwnManifest["object"] {
  const { apiVersion, kind, metadata } = document as Partial<KubeObject>;
  return [apiVersion, kind, metadata?.name].every((field) => typeof field === "string" && field !== "");
}
