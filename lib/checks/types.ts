/** What a failure is put down to, such as `stale-cache`. Each scenario declares its own. */
export type Cause = string;

export type Status = "pass" | "fail" | "unknown";

/** Something that was seen. `file` is relative to the snapshot; `line` counts from 1. */
export interface Citation {
  file: string;
  line: number;
  text: string;
}

export interface CheckResult {
  id: string;
  /** The guarantee, restated so that a failure needs no second document. */
  promise: string;
  status: Status;
  /** What was seen when it failed, or which evidence was missing when it is unknown. */
  saw: string[];
}

export interface Finding {
  cause: Cause;
  /** Such as `machine/master-3` or `csr/csr-7k2fd`. */
  subjects: string[];
  evidence: Citation[];
  /** What follows from the evidence, kept apart from it. */
  inference: string;
  /** A shell command. */
  remedy: string;
}

export interface StaleWatch {
  user: string;
  resource: string;
  fromRevision: number;
  /** When the watch resumed, RFC 3339. */
  at?: string;
  /** Set where the watch covers one namespace or has selectors. */
  scope?: string;
  /** When the client gave the watch up and listed afresh, RFC 3339. */
  healedAt?: string;
  /** Objects written after the restore at or below `fromRevision`. */
  missed: { subject: string; revision: number; createdAt?: string }[];
  evidence: Citation[];
}

export interface Judgement {
  verdict: Status;
  checks: CheckResult[];
  findings: Finding[];
  staleWatches: StaleWatch[];
  warnings: string[];
  /** One clause on what was shown, which says what a pass is worth. A quorum restore has `exposure` for that. */
  summary?: string;
  /** Figures of the run, with the unit in each name. */
  measured?: Record<string, number>;
}

/** The document of `diagnose --json`. A count is null where that kind was not collected. */
export interface Diagnosis extends Judgement {
  formatVersion: 1;
  counts: Record<"nodes" | "readyNodes" | "machines" | "csrs" | "pendingCsrs", number | null>;
}

/** A span on one lane of the timeline; an instant when `to` equals `from`, still open when `to` is absent. */
export interface Interval {
  kind: "master" | "api" | "approver" | "csr" | "machine";
  /** The lane within its kind: a Node, pod, CSR or Machine name. */
  subject: string;
  state: string;
  level: "Info" | "Warning" | "Error";
  from: string;
  to?: string;
}

export interface Timeline {
  intervals: Interval[];
  /** etcd's revision, in order of time. */
  revisions: { at: string; revision: number }[];
}
