// Keeps the data of Secrets out of every report, also where a controller logs it or copies it into another object.
import type { KubeObject } from "../objects/types.js";
import type { Recording } from "./recording.js";
import { subjectOf } from "./store.js";

/** Shorter ones are in every sentence. */
const SHORTEST = 4;
const TOKENS = /eyJ[\w-]{8,}\.[\w-]+\.[\w-]*|(?<=Bearer )\S{8,}|-+(BEGIN|END) [A-Z ]*PRIVATE KEY-+/g;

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

/** As text, JSON, a URL, base64, and Go's ways to print bytes. A log has the lines of a key one by one. */
function formsOf(value: Buffer): string[] {
  const lines = value
    .toString()
    .split("\n")
    .map((line) => line.trim());
  const texts = lines.flatMap((line) => [line, JSON.stringify(line).slice(1, -1), encodeURIComponent(line)]);
  return value.length < SHORTEST ? [] : [...texts, value.toString("base64"), value.toString("hex"), value.join(" ")];
}
