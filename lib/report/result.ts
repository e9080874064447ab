import type { Plan } from "../config/plan.js";
import type { Cause, Judgement, Status, Timeline } from "../checks/types.js";
import type { Revisions } from "../snapshot/drill-record.js";
import type { HuntRecord, Merged, Minimized, NotRun, Statistics } from "./hunt-result.js";

export interface Target {
  kind: "lab" | "cluster";
  name: string;
  version?: string;
  /** The approver's image, or on a lab the digest of its binary. */
  approver?: string;
}

export interface Versions {
  kubernetes?: string;
  /** Absent for a suite that does not ask etcd. Several where the members differ. */
  etcd?: string;
}

/** What a pass is worth. */
export interface Exposure {
  /** True when the run could have shown a stale watch. If not, `reasons` says why not. */
  exposed: boolean;
  reasons: string[];
  processSurvived: boolean;
  revisionWentBack: boolean;
  createdInGap: boolean;
  /** From the survivor's audit log; absent when that could not be read. */
  listedAfresh?: boolean;
  withoutQuorumMs: number;
  touched: string[];
  /** With `--pin`, the Deployments that all this is about, in place of the approver. */
  pinned?: string[];
  /** What all this is about on a cluster with neither. */
  subject?: string;
}

export interface Step {
  name: string;
  startedAt: string;
  durationMs: number;
  status: "done" | "failed";
  /** One line on what the step found or did. */
  detail?: string;
}

export interface Failure {
  kind: "refused" | "no-verdict" | "interrupted";
  message: string;
  remedy?: string;
  /** The step that was running. */
  step?: string;
  /** Set on a refusal because the cluster lacks a part that the suite needs. */
  unmet?: true;
}

export interface RunResult extends Judgement {
  suite: string;
  plan: Plan;
  /** Its place among the planned runs, among `hunt.cells` and among that cell's repeats, each counted from 1. */
  number?: number;
  cell?: number;
  repeat?: number;
  /** Its `runs/<n>`, relative to the folder that holds `result.json`. */
  folder?: string;
  target?: Target;
  versions?: Versions;
  /** By container, the digest of each `--lab-bin`. */
  binaries?: Record<string, string>;
  /** Set where a long hunt left the steps, timeline, stale watches and evidence to the `run.json` in `folder`. */
  abridged?: true;
  startedAt: string;
  durationMs: number;
  steps: Step[];
  timeline: Timeline;
  revisions?: Revisions;
  exposure?: Exposure;
  /** Relative to the folder that holds `result.json`. */
  snapshots: { before?: string; after?: string };
  /** What was tried after a failed verdict, and which remedy worked. */
  healing?: { healed: boolean; tried: string[]; remedy?: string };
  /** One line on the state in which the run left the cluster. */
  clusterState?: string;
  /** Shell commands. `recover` is present only while the cluster needs it; `reach` only for a lab that was kept. */
  rerun: string;
  recover?: string;
  reach?: string;
  error?: Failure;
}

/** `result.json`, and the document of `run --json`. */
export interface Result {
  formatVersion: 1;
  verdict: Status;
  exitCode: number;
  startedAt: string;
  /** Absent only when the command line was refused before a target was chosen. */
  target?: Target;
  runs: RunResult[];
  /** The suites of `run all` that the cluster lacks the parts for. */
  skipped?: { suite: string; reason: string }[];
  /** Planned runs that something kept from starting. */
  notRun?: NotRun[];
  /** With `--expect`: exit 0 needs every run to fail with this cause, or with `once`, one run. */
  expected?: { cause: Cause; met: boolean; once?: true };
  hunt?: HuntRecord;
  statistics?: Statistics;
  minimized?: Minimized;
  merged?: Merged;
  error?: Failure;
}

/** What a run tells the terminal while it goes. */
export type ProgressEvent =
  | { type: "target"; target: Target }
  | { type: "run"; suite: string; plan: Plan; index: number; total: number }
  | { type: "step-started"; name: string }
  /** What the running step is waiting for now. Frequent; plain output may thin these out. */
  | { type: "step-progress"; text: string }
  | { type: "step-ended"; step: Step }
  | { type: "note"; text: string };
