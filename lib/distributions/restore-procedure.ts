import type { SshHost } from "../access/ssh.js";
import type { Master, MasterRoles } from "../cluster/masters.js";
import type { OutageSurvey } from "../cluster/outage.js";
import type { OutagePlan } from "../cluster/outage-plan.js";
import type { Scripts } from "../cluster/scripts.js";
import type { Access, Cluster } from "../engine/cluster.js";
import type { Facts } from "../engine/facts.js";

/** What the commands of a quorum restore are made from. */
export type Situation = OutageSurvey & { runId: string; facts: Facts; plan: OutagePlan };

/** The part of a node that makes Services answer. */
export interface ServiceProxy {
  name: string;
  /** A pattern for the names of its containers. */
  containers: string;
}

/** How one kind of cluster is backed up, restored and made whole again.  */
export interface RestoreProcedure {
  /** Reads what the other methods need from the masters, and refuses a cluster on which they could not work. */
  inspect(access: Access, roles: MasterRoles): Promise<MasterRoles & { scripts: Scripts }>;
  /** Everything that a run leaves on a host is under this. The backup holds the cluster's secrets, and stays there. */
  hostFolder(runId: string): string;
  /** The backup's name in messages, and the command, which prints the snapshot's status. */
  backup(situation: Situation): { name: string; command: string };
  /** Exits 0 and prints the snapshot's size if the backup is whole, or else says what is wrong. */
  verifyBackup(situation: Situation): string;
  restoreCommand(situation: Situation, attempt: number): string;
  /** Whether the survivor's kubelet must be restarted before the restored etcd can be expected. */
  restartsKubeletFirst: boolean;
  /** Restarts every component that caches, once. Only where the procedure does so may none miss a write in the gap. */
  restartCaches?(cluster: Cluster): Promise<void>;
  serviceProxy(facts: Facts): ServiceProxy;
  /** What the procedure asks between the restore and the return of the lost masters. */
  revive(cluster: Cluster): Promise<void>;
  /** Lets the cluster change while etcd has fewer than three members. `regrow` ends that. */
  allowFewerMembers?(cluster: Cluster): Promise<void>;
  /** What it asks when a master is lost and quorum is not, once the member is removed. */
  forget?(cluster: Cluster, lost: SshHost[]): Promise<void>;
  /** Takes the old control plane off a victim whose services are stopped. `spare` is the folder that keeps it. */
  setAsideCommand(situation: Situation, victim: Master, spare: string): string;
  /** Makes such a victim a master again. It may be called again after any failure. */
  rejoin(cluster: Cluster, victim: Master): Promise<void>;
  /** Whether a victim that rejoins asks for a new client certificate. */
  rejoinsWithCsr: boolean;
  /** Returns when etcd has three voting members. */
  regrow(cluster: Cluster): Promise<void>;
  /** The rest of the procedure, after a restore. */
  finish?(cluster: Cluster): Promise<void>;
}
