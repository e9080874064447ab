import { APPROVER, MACHINE_NAMESPACE } from "../objects/names.js";
import { nameOf, revisionOf } from "../objects/read.js";
import { RefusedError } from "../support/errors.js";
import { dateLines } from "./approver-log.js";
import { KIND_NAMES, MACHINE_ANNOTATION } from "./kinds.js";
import type { Root } from "./root.js";
import { dateSigns } from "./sign-log.js";
import type { EtcdInfo, KindName, Objects, Snapshot, Stored, Traffic } from "./snapshot.js";
import { latest, parseTime, withYear } from "./times.js";

type ObjectFiles = Root["objectFiles"];

/** One snapshot from every root that belongs to it. */
export function mergeRoots(path: string, all: Root[]): Snapshot {
  const roots = withoutEmbedded(all).sort((a, b) => compareText(a.path, b.path));
  refuseSeveralSnapshots(path, roots);

  const files = roots.flatMap((root) => root.objectFiles);
  const objects: Partial<Record<KindName, Stored[]>> = {};
  const incomplete: KindName[] = [];
  for (const kind of KIND_NAMES) {
    const ofKind = files.filter((file) => file.kind === kind);
    const found = mergeObjects(ofKind);
    if (found.length > 0 || ofKind.some((file) => !file.problem)) objects[kind] = found;
    else if (roots.some((root) => root.knownEmpty.includes(kind))) objects[kind] = [];
    if (lacksObjects(ofKind, found)) incomplete.push(kind);
  }
  // Insights leaves out every CSR that has a certificate.
  if (files.every((file) => file.layout === "insights") && !incomplete.includes("csrs")) incomplete.push("csrs");

  const drill = roots.find((root) => root.drill)?.drill;
  const snapshot: Snapshot = {
    ...(objects as Objects),
    capturedAtMs: 0,
    drill,
    incomplete,
    notServed: roots.flatMap((root) => root.notServed),
    approverLogs: roots.flatMap((root) => root.approverLogs).sort((a, b) => compareText(a.first.file, b.first.file)),
    signLogs: roots.flatMap((root) => root.signLogs).sort((a, b) => compareText(a.file, b.file)),
    traffic: trafficOf(roots),
    etcd: roots.reduce<EtcdInfo>((etcd, root) => ({ ...root.etcd, ...etcd }), {}),
    cacheSamples: roots.flatMap((root) => root.cacheSamples).sort((a, b) => compareText(a.file, b.file)),
    warnings: roots.flatMap((root) => root.warnings).sort(),
  };
  const resources = roots.flatMap((root) => [...root.resources]);
  if (resources.length > 0) snapshot.resources = Object.fromEntries(resources);
  if (!drill && files.some((file) => file.layout === "inspect")) inferEmptyKinds(snapshot);
  setTimes(snapshot, parseTime(drill?.capturedAt) ?? latest(roots.map((root) => root.timestampMs)));
  return snapshot;
}

const nodesOf = (root: Root): Stored[] =>
  root.objectFiles.flatMap((file) => (file.kind === "nodes" ? file.objects : []));
const isInspect = (root: Root): boolean => root.objectFiles.some((file) => file.layout === "inspect");

/** A must-gather holds Insights data with older copies of its objects, and other files that only share a name. */
function withoutEmbedded(roots: Root[]): Root[] {
  const outer = roots.filter((root) => isInspect(root) || nodesOf(root).length > 0);
  const isEmbedded = (root: Root): boolean => outer.some((other) => other !== root && root.path.startsWith(other.path));
  return roots.filter((root) => isInspect(root) || root.objectFiles.length === 0 || !isEmbedded(root));
}

/** Several roots may be one collection. Two clusters, or a drill's before and after, must not be blended. */
function refuseSeveralSnapshots(path: string, roots: Root[]): void {
  const drills = roots.filter((root) => root.drill);
  const clusters = roots.filter((root) => nodesOf(root).length > 0);
  const identities = clusters.map((root) => nodesOf(root).map((node) => node.metadata.uid ?? nameOf(node)));
  const first = new Set(identities[0]);
  const times = clusters.flatMap((root) => root.timestampMs ?? []);
  const differ =
    identities.some((nodes) => !nodes.some((node) => first.has(node))) ||
    Math.max(...times) - Math.min(...times) > 3_600_000;
  if (drills.length < 2 && !differ) return;
  const names = (differ ? clusters : drills).map((root) => root.path || ".");
  throw new RefusedError(
    `${path} holds ${names.length} snapshots: ${names.slice(0, 6).join(", ")}${names.length > 6 ? ", …" : ""}`,
    "Give the folder of one of them.",
  );
}

/** An object is often stored twice, in a List and alone, fetched at different moments. The later copy wins. */
function mergeObjects(files: ObjectFiles): Stored[] {
  const merged = new Map<string, Stored>();
  for (const object of files.flatMap((file) => file.objects)) {
    const key = `${object.metadata.namespace ?? ""}/${nameOf(object)}`;
    const other = merged.get(key);
    if (!other || compareCopies(object, other) > 0) merged.set(key, object);
  }
  return [...merged].sort(([a], [b]) => compareText(a, b)).map(([, object]) => object);
}

function compareCopies(a: Stored, b: Stored): number {
  return (
    compareText(a.metadata.creationTimestamp ?? "", b.metadata.creationTimestamp ?? "") ||
    revisionOf(a) - revisionOf(b) ||
    compareText(a.source.file, b.source.file)
  );
}

/** A broken file of one object costs nothing if a List holds that object too. */
function lacksObjects(files: ObjectFiles, found: Stored[]): boolean {
  const names = new Set(found.map(nameOf));
  return files.some(({ problem, name }) => problem && (name === undefined || !names.has(name)));
}

/** `oc adm inspect` leaves no folder for a kind without objects, but it shows where it looked. */
function inferEmptyKinds(snapshot: Snapshot): void {
  const inspected = (namespace: string): boolean => snapshot.namespaces?.some((n) => nameOf(n) === namespace) ?? false;
  const nodesNameMachines = snapshot.nodes?.some((node) => node.metadata.annotations?.[MACHINE_ANNOTATION]) ?? true;
  const unread = (kind: KindName): boolean => snapshot.incomplete.includes(kind);
  if (inspected(MACHINE_NAMESPACE) && !nodesNameMachines && !unread("machines")) snapshot.machines ??= [];

  // CSRs are collected as related objects of the approver's operator, along with its namespace.
  const hasOperator = snapshot.clusterOperators?.some((operator) => nameOf(operator) === APPROVER.deployment);
  if (hasOperator && inspected(APPROVER.namespace) && !unread("csrs")) snapshot.csrs ??= [];
}

function trafficOf(roots: Root[]): Traffic | undefined {
  const audited = roots.some((root) => root.hasAuditLog);
  const collectors = roots.map((root) => (audited ? root.audit : root.clients));
  const requests = collectors.flatMap((collector) => collector.requests);
  if (!audited && requests.length === 0) return undefined;
  const nodeDeletions = collectors.flatMap((collector) => collector.nodeDeletions);
  const refusals = collectors.flatMap((collector) => collector.refusals);
  return { from: audited ? "audit log" : "client logs", requests, nodeDeletions, refusals };
}

function setTimes(snapshot: Snapshot, statedMs: number | undefined): void {
  const requests = snapshot.traffic?.requests ?? [];
  const knownMs = statedMs ?? latest(objectTimes(snapshot));
  const nearMs = knownMs ?? Date.now();
  for (const log of snapshot.approverLogs) dateLines(log, nearMs);
  for (const log of snapshot.signLogs) dateSigns(log, nearMs);
  for (const request of requests) request.atMs = withYear(request.atMs, nearMs);
  requests.sort((a, b) => a.atMs - b.atMs || compareText(a.file, b.file) || a.line - b.line);
  const logTimes = [
    ...snapshot.approverLogs.map((log) => log.last.atMs),
    ...snapshot.signLogs.map((log) => log.endsAtMs),
  ];
  snapshot.capturedAtMs = statedMs ?? latest([knownMs, requests.at(-1)?.atMs, ...logTimes]) ?? nearMs;
}

function* objectTimes(snapshot: Snapshot): Generator<number | undefined> {
  for (const kind of KIND_NAMES) {
    for (const { metadata } of snapshot[kind] ?? []) yield parseTime(metadata.creationTimestamp);
  }
  for (const { status } of [snapshot.nodes, snapshot.csrs, snapshot.clusterOperators].flatMap((all) => all ?? [])) {
    for (const { lastHeartbeatTime, lastUpdateTime, lastTransitionTime } of status?.conditions ?? []) {
      yield parseTime(lastHeartbeatTime ?? lastUpdateTime ?? lastTransitionTime);
    }
  }
  for (const { status } of snapshot.machines ?? []) yield parseTime(status?.lastUpdated);
  for (const { spec } of snapshot.leases ?? []) yield parseTime(spec?.renewTime);
}

function compareText(a: string, b: string): number {
  return a < b ? -1 : Number(a > b);
}
