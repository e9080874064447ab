import type { Master } from "../cluster/masters.js";
import type { Access, Cluster, PlannedCommand } from "../engine/cluster.js";
import type { Facts } from "../engine/facts.js";

/** How a victim is stopped, and how it or another host comes back. */
export interface Provider {
  /** Refuses a kill that could not work here. */
  requireAvailable?(access: Access, facts: Facts, victims: Master[]): Promise<unknown>;
  describeKill(victim: Master): Omit<PlannedCommand, "op">;
  /** Returns when the kill is accepted. Whether it worked is proved separately. */
  kill(cluster: Cluster, victim: Master): Promise<unknown>;
  isDown(cluster: Cluster, victim: Master, silenceMs: number): Promise<boolean>;
  /** Whether a victim that is not down is on its way down. */
  isUnderWay?(cluster: Cluster, victim: Master): Promise<boolean>;
  /** Set where the victims stay powered on, with their data, so that the kill can be taken back until the restore. */
  keepsHosts?: true;
  /**
   * Returns the name of the Node that takes the victim's place. It may be called again after any failure.
   * Absent where a new Machine replaces the victim.
   */
  bringBack?(cluster: Cluster, victim: Master): Promise<string>;
}

/** For a kill that takes the host's power. */
export const isSilent: Provider["isDown"] = async ({ ssh }, victim, silenceMs) =>
  !(await ssh.answers(victim, silenceMs));
