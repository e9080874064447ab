import type { Toleration } from "../objects/types.js";

export interface Workload {
  namespace: string;
  deployment: string;
}

/** A Deployment of `--pin`. */
export interface Pinned extends Workload {
  replicas: number;
  /** Its service account, as the audit log names it. */
  user: string;
  /** Its own tolerations, or null for none, where they keep it off the masters. */
  tolerationsToExtend?: Toleration[] | null;
}
