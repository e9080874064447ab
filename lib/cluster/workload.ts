import type { WorkloadKind } from "../objects/names.js";
import type { Toleration } from "../objects/types.js";

export interface Workload {
  namespace: string;
  /** Its name, whatever its kind. Stored journals call it so. */
  deployment: string;
  /** Absent for a Deployment. */
  kind?: WorkloadKind;
}

/** A workload of `--pin`. */
export interface Pinned extends Workload {
  /** As `--pin` gave it, where that names the kind. */
  title?: string;
  replicas: number;
  /** Its service account, as the audit log names it. */
  user: string;
  /** Its own tolerations, or null for none, where they keep it off the masters. */
  tolerationsToExtend?: Toleration[] | null;
}

export const collectionOfKind = (kind: WorkloadKind, namespace?: string): string =>
  `/apis/apps/v1/${namespace ? `namespaces/${namespace}/` : ""}${kind.toLowerCase()}s`;

export const pathOfWorkload = ({ namespace, deployment, kind = "Deployment" }: Workload): string =>
  `${collectionOfKind(kind, namespace)}/${encodeURIComponent(deployment)}`;
