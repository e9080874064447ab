/** Everything that one run chooses, as plain data. Each scenario adds a field for each of its options. */
export interface Plan {
  seed: number;
  /** Node names. Absent until the cluster has been read, unless the user named the survivor. */
  survivor?: string;
  victims?: string[];
  /** The Node that the user named for a suite with one victim. */
  victim?: string;
  /** The Deployments under test, as `namespace/name`. */
  pin?: string[];
  /** Where `--lab-bin` compares builds: by container, the short name of this run's binary. */
  builds?: Record<string, string>;
}

/** What a restore does to etcd's revision and data, whichever script did it. */
export const RESTORE_EFFECTS = ["unbumped", "bumped", "quorum"] as const;
export type RestoreEffect = (typeof RESTORE_EFFECTS)[number];
