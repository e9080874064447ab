import { readDocuments } from "./documents.js";
import { KINDS, METADATA, type Kind } from "./kinds.js";
import type { Limits } from "./limits.js";
import { isRecord, prune } from "./shape.js";
import type { KindName, Source, Stored } from "./snapshot.js";

/** The objects of one kind in one file. */
export interface ObjectFile {
  kind: KindName;
  objects: Stored[];
  /** They came in a List, which shows that there are no others. */
  listed?: boolean;
  /** Completes a sentence that begins with the file's name. */
  problem?: string;
}

/** For a file whose place in a known layout says what it holds. */
export function readObjects(file: string, text: string, kindName: KindName, limits: Limits): ObjectFile {
  const kind = KINDS[kindName];
  const read: ObjectFile = { kind: kindName, objects: [] };
  if (kind.mark && !text.includes(kind.mark)) return read;
  const fileProblem = readDocuments(file, text, limits, {
    list: () => (read.listed = true),
    object(value, line) {
      const raw = isRecord(value) && "ObjectMeta" in value ? fromInsightsCsr(value) : value;
      if (!isRecord(raw) || isOfKind(raw, kind)) addObject(read, raw, { file, line }, text);
      else read.problem ??= `holds something other than a ${kind.kind} at line ${line}`;
    },
  });
  return { ...read, problem: fileProblem ?? read.problem };
}

/** Keeps what the checks need of one object in `text`, or notes what is wrong with it. */
export function addObject(read: ObjectFile, raw: unknown, source: Source, text: string): void {
  const { kind, mark, namespace, keeps, fields } = KINDS[read.kind];
  if (mark && !JSON.stringify(raw)?.includes(mark)) return;
  const identity = prune(raw, { metadata: { name: "string", namespace: "string" } })?.metadata;
  if (!isRecord(raw) || !identity?.name) read.problem ??= `has no named ${kind} at line ${source.line}`;
  else if (source.line === 1 && looksCut(read.kind, raw, !/[\n}\]]\s*$/.test(text.slice(-64))))
    read.problem ??= "is cut";
  else if ((!namespace || (identity.namespace ?? namespace) === namespace) && (keeps?.(identity.name) ?? true)) {
    read.objects.push({ ...prune(raw, { metadata: METADATA, ...fields }), source } as Stored);
  }
}

/** Insights leaves `kind` out, and so do the items of a typed List. Other groups have a Node and a Machine too. */
export function isOfKind({ kind, apiVersion }: { kind?: unknown; apiVersion?: unknown }, expected: Kind): boolean {
  if (typeof kind === "string" && kind !== expected.kind) return false;
  return typeof apiVersion !== "string" || apiVersion.split("/").slice(0, -1).join("") === expected.group;
}

/** Keys are written in order, so a cut takes `status` first: a healthy object would pass for a stuck one. */
function looksCut(kind: KindName, { spec, status }: Record<string, unknown>, endsMidLine: boolean): boolean {
  if (kind !== "nodes" && kind !== "machines" && kind !== "csrs") return false;
  if (status === null || (status === undefined && (kind === "nodes" || spec === undefined))) return true;
  if (!endsMidLine) return false;
  if (!isRecord(status)) return true;
  if (kind === "nodes") return !("nodeInfo" in status);
  return kind === "machines" ? !("phase" in status) : !("conditions" in status);
}

/** Insights masks the request and spells the fields as Go does. */
function fromInsightsCsr({ ObjectMeta, Spec, Status }: Record<string, unknown>): Record<string, unknown> {
  const spec = isRecord(Spec) ? Spec : {};
  return {
    metadata: ObjectMeta,
    spec: { username: spec.Username, usages: spec.Usages, signerName: spec.SignerName },
    status: { conditions: isRecord(Status) ? Status.Conditions : undefined },
  };
}
