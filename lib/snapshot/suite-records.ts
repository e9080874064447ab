// The parts of `drill.json` that only one suite writes.

import type { DrillRecord } from "./drill-record.js";
import { isRecord, prune, type Shape } from "./shape.js";
import { parseTime } from "./times.js";

const BALANCER = {
  namespace: "string",
  name: "string",
  addressMs: "number",
  backends: ["string"],
  warmRevision: "number",
} as const;

const PROBE = {
  kind: "string",
  round: "string",
  name: "string",
  revision: "number",
  target: "string",
  component: "string",
  node: "string",
  address: "string",
  actedOn: "boolean",
} as const;

const SHAPES = {
  rejoined: [{ node: "string", withCsr: "boolean" }],
  behaviour: { probes: [PROBE], untried: ["string"] },
  memberLoss: {
    etcdCluster: "string",
    node: "string",
    member: "string",
    membersBefore: [{ name: "string", id: "string" }],
    emptiedAt: "string",
    rejoinedAt: "string",
    readsEarlierData: "boolean",
    apiServerReady: "boolean",
  },
  race: {
    approver: { namespace: "string", deployment: "string", pod: "string", container: "string" },
    rival: "string",
    rounds: [{ csr: "string", approvedBy: "string", lost: "boolean" }],
    watchedMs: "number",
  },
  lateNode: {
    controller: { namespace: "string", pod: "string" },
    node: "string",
    instance: "string",
    first: BALANCER,
    second: BALANCER,
    readsBackends: "boolean",
    deadlineMs: "number",
    delayMs: "number",
  },
  isolation: {
    node: "string",
    agent: { namespace: "string", pod: "string" },
    bootIdBefore: "string",
    markedAt: "string",
    assumedRebootedAt: "string",
    lastSeenOnOldBootAt: "string",
    silentSince: "string",
    newBoot: { id: "string", seenAt: "string" },
  },
} as const;

const OPTIONAL = new Set([
  ...Object.keys(SHAPES),
  ...["rejoinedAt", "readsEarlierData", "apiServerReady", "approvedBy"],
  ...["addressMs", "backends", "warmRevision", "delayMs", "silentSince", "newBoot"],
  ...["probes", "untried"],
]);
const TIME_FIELD = /(At|Since)$/;

type SuiteRecords = Pick<DrillRecord, keyof typeof SHAPES>;

/** Throws on a field that is missing or of the wrong type, which a check would take for something that never happened. */
export function parseSuiteRecords(json: unknown): SuiteRecords {
  validate(json, SHAPES, "");
  return prune(json, SHAPES) as SuiteRecords;
}

function validate(value: unknown, shape: Shape, path: string): void {
  const invalid = (): Error => new Error(`it has no valid ${path}`);
  if (typeof shape === "string") {
    if (typeof value !== shape) throw invalid();
    if (TIME_FIELD.test(path) && parseTime(String(value)) === undefined) throw invalid();
  } else if (Array.isArray(shape)) {
    if (!Array.isArray(value)) throw invalid();
    value.forEach((item, index) => validate(item, shape[0] as Shape, `${path}[${index}]`));
  } else {
    if (!isRecord(value)) throw invalid();
    for (const [field, fieldShape] of Object.entries<Shape>(shape as Record<string, Shape>)) {
      if (value[field] === undefined && OPTIONAL.has(field)) continue;
      validate(value[field], fieldShape, path ? `${path}.${field}` : field);
    }
  }
}
