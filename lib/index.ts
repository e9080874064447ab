// The public API. A suite imports nothing else.
export { diagnose } from "./checks/diagnose.js";
export { judgeRestore } from "./checks/restore.js";
export type { Cause, CheckResult, Diagnosis, Finding, Judgement, StaleWatch, Status } from "./checks/types.js";
export { findApprover, type ApproverProcess } from "./cluster/approver.js";
export type { Cluster } from "./cluster/cluster.js";
export { markerExists } from "./cluster/revisions.js";
export type { Plan } from "./config/plan.js";
export { drill } from "./drill/mocha.js";
export { Outage } from "./drill/outage.js";
export type { Drill } from "./drill/session.js";
export type { Exposure, Result, RunResult } from "./report/result.js";
export { readSnapshot } from "./snapshot/read.js";
export type { Snapshot } from "./snapshot/snapshot.js";
