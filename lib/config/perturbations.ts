export const PERTURBATIONS = ["crash", "lost-reply", "stale-view", "missed-events", "restore"] as const;
export type PerturbationName = (typeof PERTURBATIONS)[number];

/** Those of the lab's controller manager that `explore` can leave out, so that the user's can take their place. */
export const REPLACEABLE_CONTROLLERS = [
  "cronjob",
  "daemonset",
  "deployment",
  "job",
  "replicaset",
  "statefulset",
] as const;
