import type { Plan } from "../config/plan.js";

export const PLACEMENTS = ["on-survivor", "off-survivor"] as const;
export const KILLS = ["poweroff", "ec2-stop", "ec2-terminate", "machine-delete", "stop-services", "command"] as const;
export const AFTER_RESTORE = ["restart", "nothing"] as const;
export const RESTORES = ["snapshot", "snapshot-bump", "quorum"] as const;
export const TOUCH_KINDS = ["machines", "nodes", "csrs"] as const;

/** The most revisions that a drill writes, since each stays in etcd until the next compaction. */
export const MAX_REWIND = 100_000;
export type Placement = (typeof PLACEMENTS)[number];
export type Kill = (typeof KILLS)[number];
export type Restore = (typeof RESTORES)[number];
export type TouchKind = (typeof TOUCH_KINDS)[number];

export const isTouchKind = (word: string): word is TouchKind => (TOUCH_KINDS as readonly string[]).includes(word);

/** What a quorum restore chooses. */
export interface OutageChoices {
  approver: Placement;
  kill: Kill;
  restore: Restore;
  /** Revisions written after the backup. */
  rewind: number | "auto";
  /** `auto`, those of `TOUCH_KINDS`, and any other resource as `resource[/namespace][/name]`. */
  touch: string[];
  replaceNames: "new" | "same";
  /** Extra time between the backup and the kill. */
  backupAgeMs: number;
  /** Extra time without quorum before the restore. */
  outageMs: number;
}

export type OutagePlan = Plan & OutageChoices;

const isOutagePlan = (plan: Plan): plan is OutagePlan => plan.kill !== undefined;

export function outagePlanOf(plan: Plan): OutagePlan {
  if (isOutagePlan(plan)) return plan;
  throw new Error("this step belongs to a quorum restore, and the plan is another suite's");
}

declare module "../config/plan.js" {
  interface Plan extends Partial<OutageChoices> {
    /** Shell commands for `kill: "command"`. */
    killCommand?: string;
    replaceCommand?: string;
    /** On kubeadm. Absent means `restart`. */
    afterRestore?: (typeof AFTER_RESTORE)[number];
  }
}
