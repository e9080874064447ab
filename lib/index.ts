// The public API. A suite imports nothing else.

// A drill, and what each suite needs of a cluster.
export { expect } from "chai";
export { drill } from "./drill/mocha.js";
export { csrRace } from "./drill/needs/csr-race.js";
export { etcdMemberLoss } from "./drill/needs/etcd-member-loss.js";
export { isolatedMaster } from "./drill/needs/isolated-master.js";
export { lateNode } from "./drill/needs/late-node.js";
export { quorumRestore } from "./drill/needs/quorum-restore.js";
export type { Needs, Preflight, Survey } from "./drill/preflight.js";
export type { Drill } from "./drill/session.js";
export type { Plan } from "./config/plan.js";
export { NoVerdictError, RefusedError, UnmetNeedError } from "./support/errors.js";

// The steps of a runbook.
export { awaitBalancers, Balancer } from "./cluster/balancers.js";
export { requireSameLeader, requireUnexpiredCache, restartCloudController } from "./cluster/cloud-controller.js";
export { inTime, type Cluster } from "./cluster/cluster.js";
export { findLoser, raceOnce, watchLoser, type Round } from "./cluster/csr-race.js";
export { decimalIdOf } from "./cluster/etcd.js";
export { awaitHealthy, awaitReadyNode } from "./cluster/health.js";
export {
  awaitOwnApiServer,
  awaitRejoin,
  bringMemberBack,
  holdsKey,
  loseVolume,
  writeEarlierData,
} from "./cluster/member-loss.js";
export { awaitObject, createObject, type Manifest } from "./cluster/own-objects.js";
export { awaitFencing, holdIsolation, isolateAgent } from "./cluster/remediation.js";
export { addWorker } from "./cluster/workers.js";
export { Outage } from "./drill/outage.js";

// Snapshots, and verdicts on them.
export { outcomeOf, unknown, type Check, type Outcome } from "./checks/check.js";
export { judgeRace } from "./checks/csr-race.js";
export { diagnose } from "./checks/diagnose.js";
export { judgeIsolation } from "./checks/isolation.js";
export { judgeLateNode } from "./checks/late-node.js";
export { judgeMemberLoss } from "./checks/member-loss.js";
export { objectsOf, withChecks } from "./checks/own-checks.js";
export { judgeRestore } from "./checks/restore.js";
export type { Cause, CheckResult, Diagnosis, Finding, Judgement, StaleWatch, Status } from "./checks/types.js";
export type { KubeObject } from "./objects/types.js";
export type { Exposure, Result, RunResult } from "./report/result.js";
export { readSnapshot } from "./snapshot/read.js";
export type { Snapshot } from "./snapshot/snapshot.js";
