import { loadAll } from "js-yaml";
import { messageOf, RefusedError } from "../support/errors.js";
import { pastLimit, type Limits } from "./limits.js";
import { isRecord, prune } from "./shape.js";

/** What a List says of itself. The items of a typed one, such as a NodeList, need not name their kind. */
export interface ListType {
  kind?: string;
  apiVersion?: string;
}

export interface Visitor {
  /** A List is handed over item by item, so that it is never whole in memory. */
  object(value: unknown, line: number, list?: ListType): void;
  /** Called for an empty List too. */
  list(type: ListType): void;
}

type Span = [start: number, end: number];

/** Whether a file that begins so may hold Kubernetes objects. */
export function looksLikeObjects(head: string): boolean {
  const opensAsData = /^\s*(?:[[{#]|---|(?:- +)?"?(?:apiVersion|kind|items|metadata)"?:)/.test(head);
  return opensAsData && /\b(?:apiVersion|kind|items|metadata)"?\s*:/.test(head) && !head.includes("audit.k8s.io/");
}

/** Reads YAML or JSON: one object, a List or several documents. Says what was wrong, having visited all it could. */
export function readDocuments(file: string, text: string, limits: Limits, visitor: Visitor): string | undefined {
  if (text.trim() === "") return "is empty";
  try {
    return /^\s*[[{]/.test(text) ? readJson(text, visitor) : readYaml(file, text, limits, visitor);
  } catch (error) {
    if (error instanceof RefusedError) throw error;
    return `is cut or broken (${firstLine(error)})`;
  }
}

function readJson(text: string, visitor: Visitor): undefined {
  const lineAt = lineCounter(text);
  // Within one JSON document, two objects never meet without a comma.
  const boundary = /\}\n+(?=\{)/g;
  for (let from = 0, to; from < text.length; from = to) {
    to = boundary.test(text) ? boundary.lastIndex : text.length;
    const document = text.slice(from, to);
    const spans = jsonItems(document);
    const rest = without(document, spans);
    const list = listTypeIn(rest);
    if (spans.length > 0) visitor.list(list);
    for (const [start, end] of spans)
      visitor.object(JSON.parse(document.slice(start, end)), lineAt(from + start), list);
    const parsed: unknown = JSON.parse(rest);
    if (spans.length === 0) visitDocument(parsed, visitor);
  }
}

/** By its text, since a List that was cut does not parse. */
function listTypeIn(envelope: string): ListType {
  return {
    kind: /\bkind"?:\s*["']?(\w*List)\b/.exec(envelope)?.[1],
    apiVersion: /\bapiVersion"?:\s*["']?([\w./-]+)/.exec(envelope)?.[1],
  };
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

function readYaml(file: string, text: string, limits: Limits, visitor: Visitor): string | undefined {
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
    for (const document of documents) visitDocument(document, visitor);
    if (documents.length === 0) return "is empty";
    return documents.some((list) => isRecord(list) && "items" in list && !("kind" in list)) ? "is cut" : undefined;
  }

  // YAML that was cut often still parses. The sign is that `kind`, which follows `items`, is missing.
  const rest = without(text, spans);
  const cut = !/^"?kind"?:/m.test(rest);
  const list = listTypeIn(rest);
  visitor.list(list);
  let problem = cut ? "is cut" : undefined;
  const lineAt = lineCounter(text);
  for (const [start, end] of cut ? spans.slice(0, -1) : spans) {
    try {
      for (const item of parse(text.slice(start, end)).flat()) visitor.object(item, lineAt(start), list);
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

/** A support bundle saves custom resources as a bare array. */
function visitDocument(document: unknown, visitor: Visitor): void {
  const envelope = Array.isArray(document) ? { items: document as unknown[] } : document;
  if (!isRecord(envelope) || !("items" in envelope)) return visitor.object(document, 1);
  const list = prune(envelope, { kind: "string", apiVersion: "string" }) ?? {};
  visitor.list(list);
  if (Array.isArray(envelope.items)) for (const item of envelope.items) visitor.object(item, 1, list);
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
export function lineCounter(text: string): (offset: number) => number {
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
