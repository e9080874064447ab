import type { Master } from "../cluster/masters.js";

/** A workload whose survival is judged. A cluster may have none, and is then judged by its nodes alone. */
export interface Subject {
  /** Its service account, as the audit log names it. */
  readonly user: string;
  /** Starts it anew on one of these hosts, and says where. */
  place(hosts: Master[]): Promise<string>;
  /** Returns once it has watches that could go stale, with a remark if that could not be seen. */
  warm(): Promise<string | void>;
  /** The last look before the kill. */
  requireUnmoved(): Promise<void>;
  /** Whether the process that was placed still runs on the survivor. */
  survived(): Promise<boolean>;
}
