// The public API. A suite imports nothing else.
import "./deprecated.js";

// The built-in scenarios: what each needs of a cluster, its steps and its judgement.
export * from "./scenarios/index.js";

// A drill.
export { expect } from "chai";
export type { Plan } from "./config/plan.js";
export type { Drill } from "./engine/drill.js";
export type { Needs, Preflight, Survey } from "./engine/preflight.js";
export { drill } from "./suite/mocha.js";
export { NoVerdictError, RefusedError, UnmetNeedError } from "./support/errors.js";

// Steps for any runbook.
export { awaitObject, createObject, type Manifest } from "./cluster/own-objects.js";
export { inTime, type Cluster } from "./engine/cluster.js";
export { decimalIdOf } from "./engine/etcd.js";
export { awaitHealthy, awaitReadyNode } from "./engine/health.js";

// Snapshots, and verdicts on them.
export { outcomeOf, unknown, type Check, type Outcome } from "./checks/check.js";
export { objectsOf, withChecks } from "./checks/own-checks.js";
export type { Cause, CheckResult, Diagnosis, Finding, Judgement, StaleWatch, Status } from "./checks/types.js";
export { diagnose } from "./diagnosis/diagnose.js";
export type { KubeObject } from "./objects/types.js";
export type { Exposure, Result, RunResult } from "./report/result.js";
export { readSnapshot } from "./snapshot/read.js";
export type { Snapshot } from "./snapshot/snapshot.js";
