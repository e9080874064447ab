/** The part of a custom resource's OpenAPI schema that says what a value must have. */
export interface Schema {
  type?: string;
  default?: unknown;
  enum?: unknown[];
  minimum?: number;
  minItems?: number;
  items?: Schema;
  required?: string[];
  properties?: Record<string, Schema>;
  "x-kubernetes-int-or-string"?: boolean;
}

/** Controllers and webhooks expect these, although a schema seldom asks for them. */
const EXPECTED = ["spec", "image"];

/** A value with little but the required fields. It may still fail a pattern, a validation rule or a webhook. */
export function leastOf(schema: Schema, field = ""): unknown {
  const { type, minimum = 1, items = {}, required = [], properties = {} } = schema;
  const given = schema.default ?? schema.enum?.[0];
  if (given !== undefined) return given;
  if (type === "string") return "sample";
  if (type === "boolean") return false;
  if (type === "integer" || type === "number" || schema["x-kubernetes-int-or-string"]) return Math.max(minimum, 1);
  if (type === "array")
    return Array.from({ length: schema.minItems ?? Number(field === "containers") }, () => leastOf(items));
  const fields = [...required, ...EXPECTED.filter((name) => name in properties)];
  return Object.fromEntries(fields.map((name) => [name, leastOf(properties[name] ?? {}, name)]));
}
