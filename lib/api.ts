// The part of the public API that belongs to no scenario.
import "./distributions/index.js";

// Declaring a suite.
export { expect } from "chai";
export { pin, victim } from "./config/common-options.js";
export { option, type Option } from "./config/option.js";
export type { Plan } from "./config/plan.js";
export type { Drill } from "./engine/drill.js";
export type { KnownMaster } from "./engine/hosts.js";
export { chooseVictim } from "./engine/preflight-masters.js";
export type { Needs, Preflight, SuiteNeeds, Survey } from "./engine/preflight.js";
export { drill } from "./suite/mocha.js";
export { needs, threeMasters, withPins, type Masters } from "./suite/own-needs.js";
export { DeadlineError, NoVerdictError, RefusedError, UnmetNeedError } from "./support/errors.js";

// Steps for any runbook.
export { KubeError } from "./access/kube.js";
export { awaitObject, createObject, patchObject, type Manifest } from "./cluster/own-objects.js";
export { inTime, letTimePass, unlessDry, waitOn, type Cluster } from "./engine/cluster.js";
export { decimalIdOf } from "./engine/etcd.js";
export { awaitHealthy, awaitReadyNode, awaitThreeMasters } from "./engine/health.js";
export { notYet } from "./support/wait.js";

// Faults.
export * from "./faults/index.js";

// Snapshots, and verdicts on them.
export { outcomeOf, unknown, type Check, type Outcome } from "./checks/check.js";
export { membersAgree } from "./checks/etcd.js";
export { nodesReady } from "./checks/health.js";
export { emptyJudgement, objectsOf, withChecks } from "./checks/own-checks.js";
export type { Cause, CheckResult, Diagnosis, Finding, Judgement, StaleWatch, Status } from "./checks/types.js";
export type { KubeObject } from "./objects/types.js";
export type { Exposure, Result, RunResult } from "./report/result.js";
export { readSnapshot } from "./snapshot/read.js";
export type { Snapshot } from "./snapshot/snapshot.js";
