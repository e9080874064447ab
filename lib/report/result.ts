import { z } from "zod";
import { judgement, status, timeline } from "../checks/types.js";
import type { Plan } from "../config/plan.js";
import { savedPlan } from "../config/saved-plan.js";
import type { Revisions } from "../snapshot/drill-record.js";
import { exploration } from "./exploration.js";
import { huntRecord, notRun, ordinal, type Merged, type Minimized, type Statistics } from "./hunt-result.js";

const text = z.string();
/** A run's own folder. Any other path would lead out of the run folder. */
export const runFolderName = text.regex(/^runs\/\d+$/);
const snapshotName = text.regex(/^runs\/\d+\/\w+$/);

const target = z.object({
  kind: z.enum(["lab", "cluster"]),
  name: text,
  version: text.optional(),
  /** The approver's image, or on a lab the digest of its binary. */
  approver: text.optional(),
  /** The workloads under test, where they take the approver's place. */
  pinned: text.array().optional(),
});

const versions = z.object({
  kubernetes: text.optional(),
  /** Absent for a suite that does not ask etcd. Several where the members differ. */
  etcd: text.optional(),
});

const step = z.object({
  name: text,
  startedAt: text,
  durationMs: z.number(),
  status: z.enum(["done", "failed"]),
  /** One line on what the step found or did. */
  detail: text.optional(),
});

const failure = z.object({
  kind: z.enum(["refused", "no-verdict", "interrupted"]),
  message: text,
  remedy: text.optional(),
  /** The step that was running. */
  step: text.optional(),
  /** Set on a refusal because the cluster lacks a part that the suite needs. */
  unmet: z.literal(true).optional(),
});

export type Target = z.infer<typeof target>;
export type Versions = z.infer<typeof versions>;
export type Step = z.infer<typeof step>;
export type Failure = z.infer<typeof failure>;

/** What a pass is worth. */
export interface Exposure {
  /** True when the run could have shown a stale watch. If not, `reasons` says why not. */
  exposed: boolean;
  reasons: string[];
  /** With `--pin`: each workload was exposed, and relisted or exited by its own doing. */
  recovered?: boolean;
  processSurvived: boolean;
  revisionWentBack: boolean;
  createdInGap: boolean;
  /** From the survivor's audit log; absent when that could not be read. */
  listedAfresh?: boolean;
  withoutQuorumMs: number;
  touched: string[];
  /** With `--pin`, the workloads that all this is about, in place of the approver. */
  pinned?: string[];
  /** What all this is about on a cluster with neither. */
  subject?: string;
}

const runResult = judgement.extend({
  suite: text,
  plan: savedPlan,
  /** As in test names. Only for a suite with options of its own, which whoever reads this may not know. */
  title: text.optional(),
  /** Its place among the planned runs, among `hunt.cells` and among that cell's repeats, each counted from 1. */
  number: ordinal.optional(),
  cell: ordinal.optional(),
  repeat: ordinal.optional(),
  /** Its `runs/<n>`, relative to the folder that holds `result.json`. */
  folder: runFolderName.optional(),
  target: target.optional(),
  versions: versions.optional(),
  /** By container, the digest of each `--lab-bin`. */
  binaries: z.record(text, text).optional(),
  /** Set where a long hunt left the steps, timeline, stale watches and evidence to the `run.json` in `folder`. */
  abridged: z.literal(true).optional(),
  startedAt: z.iso.datetime(),
  durationMs: z.number(),
  steps: step.array(),
  timeline,
  revisions: z.custom<Revisions>().optional(),
  exposure: z.custom<Exposure>().optional(),
  /** Relative to the folder that holds `result.json`. */
  snapshots: z.object({ before: snapshotName.optional(), after: snapshotName.optional() }),
  /** What was tried after a failed verdict, and which remedy worked. */
  healing: z.object({ healed: z.boolean(), tried: text.array(), remedy: text.optional() }).optional(),
  /** One line on the state in which the run left the cluster. */
  clusterState: text.optional(),
  /** Shell commands. `recover` is present only while the cluster needs it; `reach` only for a lab that was kept. */
  rerun: text,
  recover: text.optional(),
  reach: text.optional(),
  error: failure.optional(),
});
export type RunResult = z.infer<typeof runResult>;

/** `result.json`, and the document of `run --json`. */
export const resultFile = z.object({
  formatVersion: z.literal(1),
  verdict: status,
  exitCode: z.int(),
  startedAt: z.iso.datetime(),
  /** Absent only when the command line was refused before a target was chosen. */
  target: target.optional(),
  runs: runResult.array(),
  /** The suites of `run all` that the cluster lacks the parts for. */
  skipped: z.object({ suite: text, reason: text }).array().optional(),
  /** Planned runs that something kept from starting. */
  notRun: notRun.array().optional(),
  /** With `--expect`: exit 0 needs every run to fail with this cause, or with `once`, one run. */
  expected: z.object({ cause: text, met: z.boolean(), once: z.literal(true).optional() }).optional(),
  hunt: huntRecord.optional(),
  exploration: exploration.optional(),
  // Derived from the runs, and never read back.
  statistics: z.custom<Statistics>().optional(),
  minimized: z.custom<Minimized>().optional(),
  merged: z.custom<Merged>().optional(),
  error: failure.optional(),
});
export type Result = z.infer<typeof resultFile>;

/** What a run tells the terminal while it goes. */
export type ProgressEvent =
  | { type: "target"; target: Target }
  | { type: "run"; suite: string; plan: Plan; index: number; total: number }
  | { type: "step-started"; name: string }
  /** What the running step is waiting for now. Frequent; plain output may thin these out. */
  | { type: "step-progress"; text: string }
  | { type: "step-ended"; step: Step }
  | { type: "note"; text: string }
  /** The suite has judged. Healing and teardown are still to come. */
  | { type: "verdict"; text: string };
