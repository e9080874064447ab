import type { Judgement } from "../checks/types.js";
import type { Cluster } from "./cluster.js";
import type { Drill } from "./drill.js";
import type { EtcdHost, KnownHost } from "./hosts.js";
import type { Journal, JournalData } from "./journal.js";
import type { Survey } from "./preflight.js";
import type { Recorder } from "./recorder.js";

export interface Healing {
  tried: string[];
  /** The one that worked; absent if none was needed. */
  remedy?: string;
}

export interface RecoveryOptions {
  /** Only a person's `recover` starts a restore. A run that has failed never does so by itself. */
  mayRestore: boolean;
  healing: Healing;
  /** Returns once the API answers, and is known to be this cluster's. */
  reachApi: () => Promise<void>;
}

/** A master that the drill leaves alone, and asks about etcd. */
export type Witness = KnownHost & EtcdHost & { auditLog?: string };

/**
 * What a scenario adds to the life of a run, from preflight to recovery. It goes by what the journal holds and not by
 * the suite's name, since any suite may use the scenario's steps.
 */
export interface Lifecycle {
  /** What of a survey the journal must keep. */
  keep?: (survey: Survey<unknown>) => Partial<JournalData> | undefined;
  /** The other methods are called only for such a journal. */
  concerns: (journal: Journal) => boolean;
  begin?: (drill: Drill) => void;
  witness?: (journal: Journal) => Witness;
  /** What the drill has done that no undo takes back, and that only going forward puts right. */
  damage?: (journal: Journal) => string | undefined;
  /** Puts that right where the API may be gone. It must call `reachApi`. */
  revive?: (cluster: Cluster, recorder: Recorder, options: RecoveryOptions) => Promise<void>;
  /** Puts that right, once the API answers. */
  heal?: (cluster: Cluster, recorder: Recorder, healing: Healing) => Promise<void>;
  /** Whether the run has just seen the cluster healthy, so that only its changes are left to undo. */
  isSeenWhole?: (journal: Journal, judgement: Judgement | undefined) => boolean;
  /** In place of the usual look at the masters and etcd. */
  healthProblems?: (cluster: Cluster) => Promise<string[]>;
  /** More on the state in which the cluster is left. */
  describe?: (cluster: Cluster) => Promise<string[]>;
}

export const LIFECYCLES: Lifecycle[] = [];

export const lifecyclesOf = (journal: Journal): Lifecycle[] => LIFECYCLES.filter((one) => one.concerns(journal));

/** Undefined for a suite that needs no SSH. */
export const witnessOf = (journal: Journal): Witness | undefined =>
  lifecyclesOf(journal)
    .find((one) => one.witness)
    ?.witness?.(journal) ?? journal.data.hosts?.[0];

export const damageIn = (journal: Journal): string[] =>
  lifecyclesOf(journal).flatMap((one) => one.damage?.(journal) ?? []);
