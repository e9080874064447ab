/** A description of the fields worth keeping. `"map"` is a record of strings. */
export type Shape = "string" | "number" | "boolean" | "map" | readonly [Shape] | { readonly [field: string]: Shape };

/** What `prune` leaves of a value: any field may be absent. */
export type Pruned<S> = S extends "string"
  ? string
  : S extends "number"
    ? number
    : S extends "boolean"
      ? boolean
      : S extends "map"
        ? Record<string, string>
        : S extends readonly [infer Item]
          ? Pruned<Item>[]
          : { -readonly [Field in keyof S]?: Pruned<S[Field]> };

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/**
 * Copies the fields that have the stated type and drops the rest, nulls included. Checks can then trust their types
 * whatever a file held, and a large snapshot takes little memory.
 */
export function prune<const S extends Shape>(value: unknown, shape: S): Pruned<S> | undefined {
  return copy(value, shape) as Pruned<S> | undefined;
}

/** The shape that keeps what either keeps. */
export function combine(one: Shape, other: Shape): Shape {
  if (typeof one === "string" || typeof other === "string") return other;
  if (isListShape(one) || isListShape(other)) {
    return isListShape(one) && isListShape(other) ? [combine(one[0], other[0])] : other;
  }
  const fields = Object.entries(other).map(([field, shape]) => [field, combine(one[field] ?? shape, shape)] as const);
  return { ...one, ...Object.fromEntries(fields) };
}

function copy(value: unknown, shape: Shape): unknown {
  if (shape === "string") return textOf(value);
  if (shape === "number" || shape === "boolean") return typeof value === shape ? value : undefined;
  if (isListShape(shape)) {
    if (!Array.isArray(value)) return undefined;
    return value.map((item) => copy(item, shape[0])).filter((item) => item !== undefined);
  }
  if (!isRecord(value)) return undefined;
  if (shape === "map") return Object.fromEntries(Object.keys(value).map((key) => [key, textOf(value[key]) ?? ""]));

  const kept: Record<string, unknown> = {};
  for (const [field, fieldShape] of Object.entries(shape)) {
    const fieldValue = copy(value[field], fieldShape);
    if (fieldValue !== undefined) kept[field] = fieldValue;
  }
  return kept;
}

function isListShape(shape: Shape): shape is readonly [Shape] {
  return Array.isArray(shape);
}

/** YAML that lost its quotes turns `"42"` into a number and `"True"` into a boolean. */
function textOf(value: unknown): string | undefined {
  if (typeof value === "string") return detach(value);
  if (typeof value === "number") return String(value);
  if (typeof value === "boolean") return value ? "True" : "False";
  return undefined;
}

/** A slice of a string keeps the whole string alive, and the YAML parser returns slices of the file. */
function detach(text: string): string {
  return ` ${text}`.slice(1);
}
