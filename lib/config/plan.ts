export const PLACEMENTS = ["on-survivor", "off-survivor"] as const;
export const KILLS = ["poweroff", "ec2-stop", "ec2-terminate", "machine-delete", "stop-services", "command"] as const;
export const AFTER_RESTORE = ["restart", "nothing"] as const;
export const RESTORES = ["snapshot", "snapshot-bump", "quorum"] as const;
export const TOUCH_KINDS = ["machines", "nodes", "csrs"] as const;
export const ETCD_CLUSTERS = ["events", "main"] as const;
export const CSR_RIVALS = ["machine-approver", "harness"] as const;
export const BALANCERS = ["classic", "nlb"] as const;

/** The most revisions that a drill writes, since each stays in etcd until the next compaction. */
export const MAX_REWIND = 100_000;

export type EtcdClusterName = (typeof ETCD_CLUSTERS)[number];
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
  /** Of `TOUCH_KINDS`, and any other resource as `resource[/namespace][/name]`. */
  touch: string[];
  replaceNames: "new" | "same";
  /** Extra time between the backup and the kill. */
  backupAgeMs: number;
  /** Extra time without quorum before the restore. */
  outageMs: number;
}

/** Everything that one run chooses, as plain data. A choice that is absent is another suite's, or left to the cluster. */
export interface Plan extends Partial<OutageChoices> {
  seed: number;
  /** Node names. Absent until the cluster has been read, unless the user named the survivor. */
  survivor?: string;
  victims?: string[];
  /** The Node that the user named for a suite with one victim. */
  victim?: string;
  /** Deployments that are placed with the approver, as `namespace/name`. */
  pin?: string[];
  /** Shell commands for `kill: "command"`. */
  killCommand?: string;
  replaceCommand?: string;
  /** On kubeadm. Absent means `restart`. */
  afterRestore?: (typeof AFTER_RESTORE)[number];
  etcdCluster?: EtcdClusterName;
  /** `wmco`, `machine-approver` or `namespace/deployment[/container]`. */
  csrApprover?: string;
  csrRival?: (typeof CSR_RIVALS)[number];
  balancer?: (typeof BALANCERS)[number];
  workerSet?: string;
  /** Where `--lab-bin` compares builds: by container, the short name of this run's binary. */
  builds?: Record<string, string>;
}

export type OutagePlan = Plan & OutageChoices;

const isOutagePlan = (plan: Plan): plan is OutagePlan => plan.kill !== undefined;

export function outagePlanOf(plan: Plan): OutagePlan {
  if (isOutagePlan(plan)) return plan;
  throw new Error("this step belongs to a quorum restore, and the plan is another suite's");
}

/** What a restore does to etcd's revision and data, whichever script did it. */
export const RESTORE_EFFECTS = ["unbumped", "bumped", "quorum"] as const;
export type RestoreEffect = (typeof RESTORE_EFFECTS)[number];
