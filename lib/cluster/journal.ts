import { closeSync, fsyncSync, mkdirSync, openSync, renameSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import type { DeadlineProfile } from "../config/deadlines.js";
import type { Plan } from "../config/plan.js";
import type { ProcessIdentity } from "../support/process-identity.js";
import type { Facts } from "./facts.js";
import type { Cast } from "./masters.js";
import type { Scripts } from "./scripts.js";

export interface JournalEntry {
  op: string;
  args: object;
  /** `planned` means that the change may or may not have been made. */
  state: "planned" | "done" | "undone";
}

/** What preflight found. With it, recovery needs nothing from the API until there is one again. */
export interface Survey extends Cast {
  facts: Facts;
  scripts: Scripts;
  hostKeys: Record<string, string>;
  /** ClusterOperators that were already unsettled. */
  unsettledBefore: string[];
}

/** `journal.json`. It holds no secret. */
export interface JournalData extends Survey {
  formatVersion: 1;
  runId: string;
  /** A lab that `run` started ends with it, so its journal leaves nothing to recover unless the lab was kept. */
  target: "lab" | "cluster";
  /** The process that is changing the cluster. */
  owner: ProcessIdentity;
  plan: Plan;
  deadlines: DeadlineProfile;
  /** The files that it is kept in. */
  copies: string[];
  entries: JournalEntry[];
  /** The cluster is whole again and every change is undone. */
  finished: boolean;
}

/** Write down, then act: a change is on disk, in every copy, before it is made. */
export class Journal {
  constructor(readonly data: JournalData) {}

  /** The entries of one operation, oldest first. */
  entriesOf<Args extends object>({
    name,
  }: {
    name: string;
    describe(args: Args): string;
  }): (JournalEntry & { args: Args })[] {
    return this.data.entries.filter(({ op }) => op === name) as (JournalEntry & { args: Args })[];
  }

  plan(op: string, args: object): JournalEntry {
    const key = JSON.stringify(args);
    let entry = this.data.entries.find((earlier) => earlier.op === op && JSON.stringify(earlier.args) === key);
    if (!entry) this.data.entries.push((entry = { op, args, state: "planned" }));
    this.mark(entry, "planned");
    return entry;
  }

  mark(entry: JournalEntry, state: JournalEntry["state"]): void {
    entry.state = state;
    this.save();
  }

  update(changes: Partial<JournalData>): void {
    Object.assign(this.data, changes);
    this.save();
  }

  /** Synchronous, so that no two writes cross and none is pending when a signal comes. */
  private save(): void {
    for (const file of this.data.copies) {
      mkdirSync(dirname(file), { recursive: true });
      writeFileSync(`${file}.draft`, `${JSON.stringify(this.data, null, 2)}\n`, { flush: true });
      renameSync(`${file}.draft`, file);
      if (process.platform === "win32") continue; // it cannot open a folder
      const folder = openSync(dirname(file), "r");
      fsyncSync(folder);
      closeSync(folder);
    }
  }
}
