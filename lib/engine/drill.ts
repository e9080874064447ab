import type { Judgement } from "../checks/types.js";
import type { Config } from "../config/config.js";
import type { Plan } from "../config/plan.js";
import type { Exposure } from "../report/result.js";
import type { Cluster } from "./cluster.js";
import type { Evidence } from "./evidence.js";
import type { Monitor } from "./monitor.js";
import type { Recorder } from "./recorder.js";

/** What a suite gets, once the cluster has passed preflight and is locked. */
export interface Drill<Found = unknown> {
  /** What preflight found for the suite's needs. */
  found: Found;
  config: Config;
  plan: Plan;
  cluster: Cluster;
  evidence: Evidence;
  monitor: Monitor;
  /** Runs one step of the runbook, which is timed and shown. */
  step: Recorder["step"];
  note: Recorder["note"];
  /** Records the verdict. Only this can make a run pass or fail; any error is "no verdict". */
  verify: (judgement: Judgement, exposure?: Exposure) => Judgement;
  /** Stops the drill if `--timeout` would end it within this time. */
  requireTimeLeft: (ms: number) => void;
}

export type Body<Found> = (drill: Drill<Found>) => Promise<void>;
