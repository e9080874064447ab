// An object as a flat list of fields, without what differs between any two runs.
import { createHmac, randomBytes } from "node:crypto";
import type { KubeObject } from "../../objects/types.js";

/** By path, such as `spec.containers[db].image`, each value as JSON. */
export type Fields = ReadonlyMap<string, string>;

const BOOKKEEPING =
  /^(apiVersion|kind|metadata\.(name|namespace|generateName|uid|resourceVersion|generation|creationTimestamp|managedFields|selfLink))$/;
/** These tell by which way a state was reached, and every way is as good as another. */
const HISTORY = [
  /conditions\[[^\]]*\]\.(?!status$)/i,
  /^metadata\.annotations\.(deployment\.kubernetes\.io\/|deprecated\.daemonset\.)/,
  /^metadata\.labels\.pod-template-generation$/,
  /.\.observedGeneration$/,
];
/** The API server gives each pod a volume of this name for its token. */
const TOKEN_VOLUME = /\[kube-api-access-\w{5}\]$/;
const TIME = /\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(\.\d+)?(Z| ?[+-]\d\d:?\d\d)?/g;
/** An annotation may hold the whole Secret again, as kubectl's does. */
const SECRET_FIELD = /^(data|stringData|metadata\.annotations)\./;
/** Equal data stays equal, and nobody can test a guess against the result. */
const SALT = randomBytes(16);
const HIDDEN = /"hidden:[\da-f]+"/g;
const ITEM_KEYS = ["name", "type", "key"];

const known = new WeakMap<KubeObject, Fields>();

export function fieldsOf(object: KubeObject): Fields {
  const fields = known.get(object) ?? flatten(object);
  known.set(object, fields);
  return fields;
}

/** A value as a report gives it. */
export const shown = (value: string): string => value.replace(HIDDEN, "(hidden)");

function flatten(object: KubeObject): Fields {
  const fields = new Map<string, string>();
  const visit = (value: unknown, path: string): void => {
    if (value === null || BOOKKEEPING.test(path) || TOKEN_VOLUME.test(path)) return;
    if (path === "status.observedGeneration")
      fields.set(path, value === object.metadata.generation ? "(current)" : "(behind)");
    else if (HISTORY.some((pattern) => pattern.test(path))) return;
    else if (Array.isArray(value)) for (const [key, item] of keyed(value, path)) visit(item, `${path}[${key}]`);
    else if (typeof value === "object")
      for (const [key, item] of Object.entries(value)) visit(item, path ? `${path}.${key}` : key);
    else if (object.kind === "Secret" && SECRET_FIELD.test(path)) fields.set(path, `"hidden:${digestOf(value)}"`);
    else fields.set(path, JSON.stringify(value).replace(TIME, "(time)"));
  };
  visit(object, "");
  return fields;
}

const digestOf = (value: unknown): string =>
  createHmac("sha256", SALT).update(JSON.stringify(value)).digest("hex").slice(0, 16);

/** By name where the items have one, since many controllers build their lists in no fixed order. */
function keyed(items: unknown[], path: string): Map<string | number, unknown> {
  if (items.every((item) => typeof item !== "object")) return new Map(items.toSorted().entries());
  for (const field of ITEM_KEYS) {
    const keys = items.map((item) => (item as Record<string, unknown> | null)?.[field]);
    if (!keys.every((key) => typeof key === "string")) continue;
    // Some controllers keep conditions as a log, in which the last of each type counts.
    if (new Set(keys).size === keys.length || /conditions$/i.test(path))
      return new Map(keys.map((key, index) => [key, items[index]]));
  }
  // The words decide before the digits, which are likelier to be random.
  const orderOf = (item: unknown): string =>
    JSON.stringify(item).replace(/\b[\da-f]*\d[\da-f]*\b/g, "") + JSON.stringify(item);
  return new Map(items.toSorted((a, b) => orderOf(a).localeCompare(orderOf(b))).entries());
}
