import type { SshHost } from "../access/ssh-pool.js";
import type { Journal, JournalData } from "../engine/journal.js";
import type { ObjectRef } from "../engine/resources.js";
import type { Master, MasterRoles } from "./masters.js";
import type { OutagePlan } from "./outage-plan.js";
import type { Scripts } from "./scripts.js";
import type { Pinned } from "./workload.js";

/** What preflight found for a quorum restore. With it, recovery needs nothing from the API until there is one again. */
export interface OutageSurvey extends MasterRoles {
  scripts: Scripts;
  pinned?: Pinned[];
  /** The objects for those words of `--touch` that are not among `TOUCH_KINDS`, and later those that `auto` chose. */
  touches?: ObjectRef[];
  /** The other Linux Nodes that SSH reaches. */
  workers?: SshHost[];
  /** Where the programs of `--kill command` run. */
  workingFolder?: string;
}

/** The words of `--touch`, with the kinds that `auto` always has. Masters may have no Machines. */
export function touchedIn({ plan, survivor }: Pick<OutageSurvey, "survivor"> & { plan: OutagePlan }): string[] {
  const words = new Set(plan.touch.flatMap((word) => (word === "auto" ? ["machines", "nodes"] : word)));
  return [...words].filter((word) => word !== "machines" || survivor.machineName !== "");
}

declare module "../engine/journal.js" {
  interface JournalData extends Partial<OutageSurvey> {
    /** No watch has seen a revision above this. Written with the kill. */
    gapEnd?: number;
    /** By a victim's name, the Node that has taken its place, where no Machine did. */
    successors?: Record<string, string>;
  }
}

declare module "../engine/preflight.js" {
  // eslint-disable-next-line @typescript-eslint/no-unused-vars -- a merged interface repeats its parameters
  interface Survey<Found> {
    outage?: OutageSurvey;
    /** The workloads of `--pin`, in a suite with no outage. */
    pinned?: Pinned[];
  }
}

export const hasOutage = ({ data }: Journal): boolean => data.survivor !== undefined;

/** The journal's data, for the steps of a quorum restore. */
export function outageOf(journal: Journal): JournalData & OutageSurvey & { plan: OutagePlan } {
  if (!hasOutage(journal)) throw new Error("this step belongs to a quorum restore, and the suite is another");
  return journal.data as ReturnType<typeof outageOf>;
}

export function victimNamed(journal: Journal, name: string): Master {
  const victim = outageOf(journal).victims.find((one) => one.name === name);
  if (!victim) throw new Error(`the journal names no victim ${name}`);
  return victim;
}
