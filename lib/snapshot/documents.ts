import { loadAll } from "js-yaml";
import { messageOf, RefusedError } from "../support/errors.js";
import { pastLimit, type Limits } from "./limits.js";
import { isRecord } from "./shape.js";

/** Receives each object with its line. A List is handed over item by item, so that it is never whole in memory. */
export type Visit = (value: unknown, line: number) => void;

type Span = [start: number, end: number];

/** Reads YAML or JSON: one object, a List or several documents. Says what was wrong, having visited all it could. */
export function readDocuments(file: string, text: string, limits: Limits, visit: Visit): string | undefined {
  if (text.trim() === "") return "is empty";
  try {
    return /^\s*\{/.test(text) ? readJson(text, visit) : readYaml(file, text, limits, visit);
  } catch (error) {
    if (error instanceof RefusedError) throw error;
    return `is cut or broken (${firstLine(error)})`;
  }
}

function readJson(text: string, visit: Visit): string | undefined {
  const spans = jsonItems(text);
  const lineAt = lineCounter(text);
  for (const [start, end] of spans) visit(JSON.parse(text.slice(start, end)), lineAt(start));
  const rest: unknown = JSON.parse(without(text, spans));
  if (spans.length === 0) visitDocument(rest, visit);
  return undefined;
}

/** Where each whole element of the top-level `items` stands. */
function jsonItems(text: string): Span[] {
  const spans: Span[] = [];
  let depth = 0;
  let key = "";
  let start = 0;
  for (let index = 0; index < text.length; index++) {
    const char = text[index];
    if (char === '"') {
      const opening = index;
      for (index++; index < text.length && text[index] !== '"'; index++) if (text[index] === "\\") index++;
      if (depth === 1) key = text.slice(opening + 1, index);
    } else if (char === "{" || char === "[") {
      if (depth++ === 2) start = index;
    } else if (char === "}" || char === "]") {
      if (--depth === 2 && key === "items") spans.push([start, index + 1]);
    }
  }
  return spans;
}

function readYaml(file: string, text: string, limits: Limits, visit: Visit): string | undefined {
  const parse = (part: string): unknown[] => {
    const documents = loadAll(part, { json: true });
    if (part.includes("*") && expandedSize(documents, new Map()) > limits.yamlValues) {
      throw pastLimit(`the aliases in ${file} expand to more than ${limits.yamlValues} values`);
    }
    return documents.filter((document) => document !== null);
  };

  const spans = yamlItems(text);
  if (spans.length === 0) {
    const documents = parse(text);
    for (const document of documents) visitDocument(document, visit);
    if (documents.length === 0) return "is empty";
    return documents.some((list) => isRecord(list) && "items" in list && !("kind" in list)) ? "is cut" : undefined;
  }

  // YAML that was cut often still parses. The sign is that `kind`, which follows `items`, is missing.
  const cut = !/^"?kind"?:/m.test(without(text, spans));
  let problem = cut ? "is cut" : undefined;
  const lineAt = lineCounter(text);
  for (const [start, end] of cut ? spans.slice(0, -1) : spans) {
    try {
      for (const item of parse(text.slice(start, end)).flat()) visit(item, lineAt(start));
    } catch (error) {
      if (error instanceof RefusedError) throw error;
      problem ??= `has a broken item at line ${lineAt(start)} (${firstLine(error)})`;
    }
  }
  return problem;
}

/** Where each item of a block-style List stands; nothing if its items cannot be parsed one by one. */
function yamlItems(text: string): Span[] {
  const opening = /^items:[ \t]*\n(?:[ \t]*(?:#.*)?\n)*( *)-\s/m.exec(text);
  const hasAnchors = /[:-] &[\w-]+\s/.test(text);
  const hasSeveralDocuments = text.includes("\n---", text.search(/^\w/m));
  if (!opening || hasAnchors || hasSeveralDocuments) return [];

  const boundary = new RegExp(`^(?:(${opening[1]}-\\s)|[^\\s#])`, "gm");
  boundary.lastIndex = opening.index + 1;
  const starts: number[] = [];
  let match = boundary.exec(text);
  for (; match?.[1] !== undefined; match = boundary.exec(text)) starts.push(match.index);
  const end = match?.index ?? text.length;
  return starts.map((start, index) => [start, starts[index + 1] ?? end]);
}

function visitDocument(document: unknown, visit: Visit): void {
  if (!isRecord(document) || !("items" in document)) visit(document, 1);
  else if (Array.isArray(document.items)) for (const item of document.items) visit(item, 1);
}

/** Aliases share their values, so this takes time by the size of the file, however large the answer. */
function expandedSize(value: unknown, sizes: Map<object, number>): number {
  if (typeof value !== "object" || value === null) return 1;
  const known = sizes.get(value);
  if (known !== undefined) return known;
  sizes.set(value, Infinity); // A value that contains itself never ends.
  const size = Object.values(value).reduce<number>((sum, child) => sum + expandedSize(child, sizes), 1);
  sizes.set(value, size);
  return size;
}

function without(text: string, spans: Span[]): string {
  return text.slice(0, spans[0]?.[0] ?? 0) + text.slice(spans.at(-1)?.[1] ?? 0);
}

/** For offsets that never decrease. */
function lineCounter(text: string): (offset: number) => number {
  let line = 1;
  let newline = text.indexOf("\n");
  return (offset) => {
    for (; newline !== -1 && newline < offset; newline = text.indexOf("\n", newline + 1)) line++;
    return line;
  };
}

function firstLine(error: unknown): string {
  return messageOf(error).split("\n")[0]?.slice(0, 120) ?? "";
}
