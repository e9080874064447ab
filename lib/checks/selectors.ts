import type { KubeObject, Pod } from "../objects/types.js";
import type { Stream } from "../snapshot/snapshot.js";

/** Whether a watch would report this object. A term that cannot be evaluated counts as no, since "missed" is a claim. */
export function covers({ namespace, labelSelector, fieldSelector }: Stream, object: KubeObject): boolean {
  if (namespace !== undefined && namespace !== object.metadata.namespace) return false;
  const fields = fieldsOf(object);
  return (
    termsOf(labelSelector).every((term) => holds(term, new Map(Object.entries(object.metadata.labels ?? {})))) &&
    termsOf(fieldSelector).every((term) => fields.has(term.split(/[!=]/)[0] ?? "") && holds(term, fields))
  );
}

export function scopeOf({ namespace, labelSelector, fieldSelector }: Stream): string {
  return [namespace && `namespace ${namespace}`, labelSelector, fieldSelector].filter(Boolean).join(", ");
}

function fieldsOf(object: KubeObject): Map<string, string> {
  const { metadata, spec, status } = object as Pod & { spec?: { signerName?: string } };
  const fields = {
    "metadata.name": metadata.name,
    "metadata.namespace": metadata.namespace,
    "spec.nodeName": spec?.nodeName,
    "spec.signerName": spec?.signerName,
    "status.phase": status?.phase,
  };
  return new Map(Object.entries(fields).filter((field): field is [string, string] => field[1] !== undefined));
}

function termsOf(selector = ""): string[] {
  return (selector.match(/(?:[^,(]|\([^)]*\))+/g) ?? []).map((term) => term.trim());
}

const TERM = /^(!?)([\w./-]+)\s*(!=|==?|\bin\b|\bnotin\b)?(.*)$/;

/** Labels that a selector takes. */
export function labelsFor(selector: string | undefined): Record<string, string> {
  const wanted = termsOf(selector).flatMap((term) => {
    const [, not, key = "", operator, operand = ""] = TERM.exec(term) ?? [];
    if (not || operator === "!=" || operator === "notin") return [];
    return [[key, operator ? (operand.replace(/[\s()]/g, "").split(",")[0] ?? "") : "sample"] as const];
  });
  return Object.fromEntries(wanted);
}

function holds(term: string, values: Map<string, string>): boolean {
  const [, not, key = "", operator, operand = ""] = TERM.exec(term) ?? [];
  const value = values.get(key);
  if (!operator) return key !== "" && operand === "" && (value === undefined) === (not === "!");
  const among = operand.split(",").some((candidate) => candidate.replace(/[\s()]/g, "") === value);
  return among !== (operator === "!=" || operator === "notin");
}
