// What checks give. Saved results are read with these schemas; everything else imports only their types.
import { z } from "zod";

const [text, texts] = [z.string(), z.string().array()];

export const status = z.enum(["pass", "fail", "unknown"]);

/** Something that was seen. `file` is relative to the snapshot; `line` counts from 1. */
const citation = z.object({ file: text, line: z.number(), text });

const checkResult = z.object({
  id: text,
  /** The guarantee, restated so that a failure needs no second document. */
  promise: text,
  status,
  /** What was seen when it failed, or which evidence was missing when it is unknown. */
  saw: texts,
});

const finding = z.object({
  cause: text,
  /** The workload of `--pin` that it is about. */
  workload: text.optional(),
  /** Such as `machine/master-3` or `csr/csr-7k2fd`. */
  subjects: texts,
  evidence: citation.array(),
  /** What follows from the evidence, kept apart from it. */
  inference: text,
  /** A shell command. */
  remedy: text,
  /** From `explore`: the usual fix, how the run differs from the undisturbed ones, and what alarms with one fix share. */
  fix: text.optional(),
  diff: texts.optional(),
  root: text.optional(),
});

const staleWatch = z.object({
  user: text,
  resource: text,
  fromRevision: z.number(),
  /** When the watch resumed, RFC 3339. */
  at: text.optional(),
  /** Set where the watch covers one namespace or has selectors. */
  scope: text.optional(),
  /** When the client gave the watch up and relisted, RFC 3339. */
  healedAt: text.optional(),
  /** Objects that the restore removed, and of whose removal it never heard. */
  kept: texts.optional(),
  /** Objects written after the restore at or below `fromRevision`. */
  missed: z.object({ subject: text, revision: z.number(), createdAt: text.optional() }).array(),
  evidence: citation.array(),
});

const workloadResult = z.object({
  /** As `--pin` gave it. */
  name: text,
  kind: text,
  status,
  /** After a restore: `recovered` is a pod that could have gone stale, and relisted or exited by its own doing. */
  outcome: z.enum(["stale", "recovered", "not-exposed"]).optional(),
  message: text,
  pods: z.object({ name: text, node: text, fate: text, leads: z.boolean().optional(), message: text }).array(),
});

export const judgement = z.object({
  verdict: status,
  checks: checkResult.array(),
  findings: finding.array(),
  staleWatches: staleWatch.array(),
  /** With `--pin`. */
  workloads: workloadResult.array().optional(),
  warnings: texts,
  /** One clause on what was shown, which says what a pass is worth. A quorum restore has `exposure` for that. */
  summary: text.optional(),
  /** Figures of the run, with the unit in each name. JSON has null for NaN. */
  measured: z.record(text, z.number().catch(NaN)).optional(),
});

/** A span on one lane of the timeline; an instant when `to` equals `from`, still open when `to` is absent. */
const interval = z.object({
  kind: z.enum(["fault", "master", "api", "pod", "approver", "csr", "machine"]),
  /** The lane within its kind: a fault's, Node's, pod's, CSR's or Machine's name. */
  subject: text,
  state: text,
  level: z.enum(["Info", "Warning", "Error"]),
  from: text,
  to: text.optional(),
});

export const timeline = z.object({
  intervals: interval.array(),
  /** etcd's revision, in order of time. */
  revisions: z.object({ at: text, revision: z.number().catch(NaN) }).array(),
});

/** What a failure is put down to, such as `stale-cache`. Each scenario declares its own. */
export type Cause = string;
export type Status = z.infer<typeof status>;
export type Citation = z.infer<typeof citation>;
export type CheckResult = z.infer<typeof checkResult>;
export type Finding = z.infer<typeof finding>;
export type StaleWatch = z.infer<typeof staleWatch>;
export type WorkloadResult = z.infer<typeof workloadResult>;
export type Judgement = z.infer<typeof judgement>;
export type Interval = z.infer<typeof interval>;
export type Timeline = z.infer<typeof timeline>;

/** The document of `diagnose --json`. A count is null where that kind was not collected. */
export interface Diagnosis extends Judgement {
  formatVersion: 1;
  /** What was not looked at, each as `topic: why`. */
  notJudged?: string[];
  counts: Record<"nodes" | "readyNodes" | "machines" | "csrs" | "pendingCsrs", number | null>;
}
