import { nameOf, revisionOf } from "../objects/read.js";
import { dateLines } from "./approver-log.js";
import { obfuscationOf, settleAbsences } from "./absences.js";
import { KIND_NAMES } from "./kinds.js";
import { oneCollection, type ObjectFiles } from "./collection.js";
import type { Root } from "./root.js";
import { dateSigns } from "./sign-log.js";
import type { EtcdInfo, KindName, Objects, Snapshot, Stored, Traffic } from "./snapshot.js";
import { latest, parseTime, withYear } from "./times.js";

/** One snapshot from every root that belongs to it. */
export function mergeRoots(path: string, all: Root[]): Snapshot {
  const { roots, files, warnings } = oneCollection(
    path,
    all.toSorted((a, b) => compareText(a.path, b.path)),
  );
  const objects: Partial<Record<KindName, Stored[]>> = {};
  const incomplete: KindName[] = [];
  for (const kind of KIND_NAMES) {
    const ofKind = files.filter((file) => file.kind === kind);
    const found = mergeObjects(ofKind);
    if (found.length > 0 || ofKind.some((file) => !file.problem)) objects[kind] = found;
    else if (roots.some((root) => root.knownEmpty.includes(kind))) objects[kind] = [];
    if (lacksObjects(ofKind, found)) incomplete.push(kind);
  }

  const drill = roots.find((root) => root.drill)?.drill;
  const snapshot: Snapshot = {
    ...(objects as Objects),
    capturedAtMs: 0,
    drill,
    incomplete,
    obfuscated: obfuscationOf(objects),
    notServed: roots.flatMap((root) => root.notServed),
    approverLogs: roots.flatMap((root) => root.approverLogs).sort((a, b) => compareText(a.first.file, b.first.file)),
    signLogs: roots.flatMap((root) => root.signLogs).sort((a, b) => compareText(a.file, b.file)),
    traffic: trafficOf(roots),
    etcd: roots.reduce<EtcdInfo>((etcd, root) => ({ ...root.etcd, ...etcd }), {}),
    kubeletCertificates: roots.flatMap((root) => root.kubeletCertificates).sort((a, b) => compareText(a.file, b.file)),
    cacheSamples: roots.flatMap((root) => root.cacheSamples).sort((a, b) => compareText(a.file, b.file)),
    warnings: warnings.sort(),
  };
  const resources = roots.flatMap((root) => [...root.resources]);
  if (resources.length > 0) snapshot.resources = Object.fromEntries(resources);
  // A drill asks every member for the hash at one revision, and did not always write down which.
  if (drill) for (const hash of snapshot.etcd.hashes ?? []) delete hash.latest;
  const stampsMs = roots.flatMap((root) => root.timestampsMs);
  if (!drill && stampsMs.length > 0) snapshot.startedAtMs = Math.min(...stampsMs);
  setTimes(snapshot, parseTime(drill?.capturedAt) ?? latest(stampsMs));
  settleAbsences(
    snapshot,
    files,
    roots.some((root) => root.wasCleaned),
  );
  return snapshot;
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
  for (const { metadata, status } of snapshot.machines ?? []) {
    yield latest([status?.lastUpdated, metadata.deletionTimestamp].map(parseTime));
  }
  for (const { spec } of snapshot.leases ?? []) yield parseTime(spec?.renewTime);
}

function compareText(a: string, b: string): number {
  return a < b ? -1 : Number(a > b);
}
