// Keeps the data of Secrets out of every report, also where a controller logs it or copies it into another object.
import type { KubeObject } from "../objects/types.js";
import type { Recording } from "./recording.js";
import { subjectOf } from "./store.js";

/** Shorter ones are in every sentence. */
const SHORTEST = 4;
const SHORTEST_PART = 6;
/** Node.js prints the first 50 bytes of a Buffer. */
const SHOWN_BY_NODE = 149;
const TOKENS = /eyJ[\w-]{8,}\.[\w-]+\.[\w-]*|(?<=(?:Bearer|Basic) )\S{8,}|-+(BEGIN|END) [A-Z ]*PRIVATE KEY-+/g;

export type Redact = (text: string) => string;

export function redactorOf(recordings: Pick<Recording, "installed" | "changes">[], more: KubeObject[] = []): Redact {
  const objects = recordings.flatMap(({ installed, changes }) => [...installed.values(), ...changes.map(subjectOf)]);
  const forms = new Set(
    [...objects, ...more]
      .filter(({ kind }) => kind === "Secret")
      .flatMap(valuesOf)
      .flatMap(formsOf),
  );
  const longestFirst = [...forms].filter((form) => form.length >= SHORTEST).sort((a, b) => b.length - a.length);
  return (text) =>
    longestFirst.reduce((rest, form) => rest.replaceAll(form, "(hidden)"), text).replace(TOKENS, "(hidden)");
}

function valuesOf(secret: KubeObject): Buffer[] {
  const { data, stringData } = secret as { data?: Record<string, unknown>; stringData?: Record<string, unknown> };
  return [
    ...Object.values(data ?? {}).map((value) => Buffer.from(String(value), "base64")),
    ...Object.values(stringData ?? {}).map((value) => Buffer.from(String(value))),
  ];
}

/** As text, JSON, a URL and bytes. A log has the lines of a key one by one, and the password without its URL. */
function formsOf(value: Buffer): string[] {
  const lines = value
    .toString()
    .split("\n")
    .map((line) => line.trim());
  const parts = value
    .toString()
    .split(/[\s=:@/"',;]+/)
    .filter((part) => part.length >= SHORTEST_PART);
  const escaped = (text: string): string => JSON.stringify(text).slice(1, -1);
  const asGo = (text: string): string =>
    escaped(text).replace(/[<>&]/g, (one) => `\\u00${one.charCodeAt(0).toString(16)}`);
  const texts = [...lines, ...parts].flatMap((text) => [
    text,
    escaped(text),
    escaped(escaped(text)),
    asGo(text),
    encodeURIComponent(text),
  ]);
  const hex = value.toString("hex");
  const bytes = [
    value.toString("base64"),
    hex,
    hex.replace(/..(?=.)/g, "$& ").slice(0, SHOWN_BY_NODE),
    value.join(" "),
  ];
  return value.length < SHORTEST ? [] : [...texts, ...bytes];
}
