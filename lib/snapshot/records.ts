// The JSON files of a snapshot that hold no Kubernetes objects. Each parser throws on one that it cannot use.

import type { KubeObject } from "../objects/types.js";
import { KIND_NAMES, KINDS, METADATA } from "./kinds.js";
import { prune } from "./shape.js";
import type { CacheSample, KindName, KubeletCertificate, ListedVersions, Stored } from "./snapshot.js";
import { parseTime } from "./times.js";

export function parseNotServed(text: string): KindName[] {
  const resources = required(prune(JSON.parse(text), { resources: ["string"] })?.resources, "resources");
  return KIND_NAMES.filter((name) => resources.includes(`${KINDS[name].plural}.${KINDS[name].group}`));
}

export function parseKubeletCertificate(file: string, text: string): KubeletCertificate {
  const { node, notAfter } = prune(JSON.parse(text), { node: "string", notAfter: "string" }) ?? {};
  return { node: required(node, "node"), notAfterMs: required(parseTime(notAfter), "notAfter"), file };
}

export function parseCacheSample(resource: string, file: string, text: string): CacheSample {
  const list = { metadata: { resourceVersion: "string" }, items: [{ metadata: METADATA }] } as const;
  const sample = prune(JSON.parse(text), { cached: list, consistent: list, consistentAfter: list });
  const versions = (name: "cached" | "consistent" | "consistentAfter"): ListedVersions => {
    const { metadata: listed, items = [] } = required(sample?.[name], name);
    return {
      revision: Number(listed?.resourceVersion) || undefined,
      items: items.map(({ metadata: { name, namespace, uid, resourceVersion } = {} }) => ({
        metadata: { name: required(name, "name on an item"), namespace, uid, resourceVersion },
      })),
    };
  };
  const [consistent, cached] = [versions("consistent"), versions("cached")];
  return { resource, file, consistent, cached, consistentAfter: versions("consistentAfter") };
}

/** A suite's own checks may read any field, so only the metadata is checked. The file has one object a line. */
export function parseResources(file: string, text: string): Stored[] {
  const { items } = JSON.parse(text) as { items?: unknown };
  return required(Array.isArray(items) ? (items as unknown[]) : undefined, "items").map((item, index) => {
    const metadata = prune(item, { metadata: METADATA })?.metadata;
    required(metadata?.name, "name on an item");
    const object = item as KubeObject;
    return { ...object, metadata: { ...object.metadata, ...metadata }, source: { file, line: index + 2 } } as Stored;
  });
}

const INSIGHTS_GATHERERS = new Map<string, KindName>([
  ["clusterconfig/nodes", "nodes"],
  ["clusterconfig/machines", "machines"],
  ["clusterconfig/certificate_signing_requests", "csrs"],
]);

/** The kinds that Insights looked for and found none of. */
export function parseInsightsIndex(text: string): KindName[] {
  const shape = { status_reports: [{ name: "string", records_count: "number", errors: ["string"] }] } as const;
  return (prune(JSON.parse(text), shape)?.status_reports ?? [])
    .filter((report) => report.records_count === 0 && !report.errors?.length)
    .flatMap(({ name = "" }) => INSIGHTS_GATHERERS.get(name) ?? []);
}

export function required<T>(value: T | undefined, what: string): T {
  if (value === undefined) throw new Error(`it has no ${what}`);
  return value;
}
