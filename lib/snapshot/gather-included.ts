// What is written down of the resources that a drill was told of. Only a suite knows what its own checks read.

import type { KubeObject } from "../objects/types.js";
import { METADATA } from "./kinds.js";
import { isRecord } from "./shape.js";

export interface Wanted {
  /** Every field, except where credentials usually are. */
  whole: boolean;
  /** Paths such as `spec.containers.env`, which pass through lists. They are kept whatever they hold. */
  fields: readonly string[];
}

export const IDENTITY_ONLY: Wanted = { whole: false, fields: [] };

const IDENTITY = ["apiVersion", "kind", ...Object.keys(METADATA).map((field) => `metadata.${field}`)];
const SETTING =
  /\.((init|ephemeral)?containers\.(.+\.)?(args|command|env\.value|httpHeaders\.value)|annotations\..*\/last-applied-configuration)$/i;
/** In place of nothing, so that a check that reads it says why it fails. */
const LEFT_OUT = "(not gathered: name this field in evidence.include)";

export function wantedFieldsOf(object: KubeObject, { whole, fields }: Wanted): unknown {
  const named = [...IDENTITY, ...fields].map((field) => `.${field}`);
  const copy = (value: unknown, path: string): unknown => {
    if (named.includes(path)) return value;
    if (!whole && !named.some((field) => field.startsWith(`${path}.`))) return undefined;
    if (Array.isArray(value)) return value.map((item) => copy(item, path));
    if (!isRecord(value)) return SETTING.test(path) ? LEFT_OUT : value;
    return Object.fromEntries(Object.entries(value).map(([key, field]) => [key, copy(field, `${path}.${key}`)]));
  };
  return copy(object, "");
}
