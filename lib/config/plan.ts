export const PLACEMENTS = ["on-survivor", "off-survivor"] as const;
export const KILLS = ["poweroff", "ec2-stop", "ec2-terminate", "machine-delete"] as const;
export const RESTORES = ["snapshot", "snapshot-bump", "quorum"] as const;
export const TOUCH_KINDS = ["machines", "nodes", "csrs"] as const;

export type Placement = (typeof PLACEMENTS)[number];
export type Kill = (typeof KILLS)[number];
export type Restore = (typeof RESTORES)[number];
export type TouchKind = (typeof TOUCH_KINDS)[number];

/** Everything that one run chooses, as plain data. */
export interface Plan {
  seed: number;
  approver: Placement;
  kill: Kill;
  restore: Restore;
  /** Revisions written after the backup. */
  rewind: number | "auto";
  touch: TouchKind[];
  replaceNames: "new" | "same";
  /** Extra time between the backup and the kill. */
  backupAgeMs: number;
  /** Extra time without quorum before the restore. */
  outageMs: number;
  /** Node names. Absent until the cluster has been read, unless the user named the survivor. */
  survivor?: string;
  victims?: string[];
}

/** What a restore does to etcd's revision and data, whichever script did it. */
export type RestoreEffect = "unbumped" | "bumped" | "quorum";
