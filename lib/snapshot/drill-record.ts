import type { Plan, RestoreEffect } from "../config/plan.js";

export interface Revisions {
  backup: number;
  /** The last revision read before the kill. A few more can be written before quorum goes. */
  beforeKill: number;
  /** The first revision read from the restored etcd. */
  afterRestore: number;
}

/** `drill.json` at the root of a snapshot: what `diagnose` needs to judge it as the drill did. Times are RFC 3339. */
export interface DrillRecord {
  formatVersion: 1;
  suite: string;
  /** `waiting` is taken while the replacements may still join. `after` means that their time is up. */
  stage: "before" | "waiting" | "after";
  capturedAt: string;
  plan: Plan;
  deadlines: { joinMs: number };
  revisions?: Revisions;
  restore?: {
    effect: RestoreEffect;
    /** By the survivor's clock, as its audit log is. No API server could reach the restored etcd before this. */
    at: string;
  };
  victims?: { node: string; nodeUid: string; machine: string; machineUid: string }[];
  replacements?: { machine: string; machineUid: string }[];
  /** Waits for a rollout or for the operators that ran out. */
  expiredWaits?: string[];
  /** ClusterOperators that were unsettled before the drill, and are not blamed on it. */
  unsettledBefore?: string[];
}
