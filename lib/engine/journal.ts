import { closeSync, fsyncSync, mkdirSync, openSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import type { DeadlineProfile } from "../config/deadlines.js";
import type { Plan } from "../config/plan.js";
import { messageOf, NoVerdictError } from "../support/errors.js";
import type { ProcessIdentity } from "../support/process-identity.js";
import type { Facts } from "./facts.js";
import type { KnownMaster } from "./hosts.js";

export interface JournalEntry {
  op: string;
  args: object;
  /** `planned` means that the change may or may not have been made. */
  state: "planned" | "done" | "undone";
  /** When it was planned, and when it was undone, by this machine's clock. The first release wrote neither. */
  at?: string;
  undoneAt?: string;
  /** It has no undo. Any other entry keeps the journal from finishing until it is undone. */
  lasting?: true;
}

/** `journal.json`. It holds no secret. */
export interface JournalData {
  formatVersion: 1;
  runId: string;
  /** Absent in the first journals. */
  suite?: string;
  facts: Facts;
  /** The masters that the suite logs in to. The first is asked about etcd. */
  hosts?: KnownMaster[];
  hostKeys: Record<string, string>;
  /** ClusterOperators that were already unsettled. */
  unsettledBefore: string[];
  /** A lab that `run` started ends with it, so its journal leaves nothing to recover unless the lab was kept. */
  target: "lab" | "cluster";
  /** The process that is changing the cluster. */
  owner: ProcessIdentity;
  plan: Plan;
  deadlines: DeadlineProfile;
  /** The files that it is kept in. */
  copies: string[];
  entries: JournalEntry[];
  /** How often it has been saved, which tells the newest copy. */
  saves?: number;
  /** The cluster is whole again and every change is undone. */
  finished: boolean;
}

export class UnwritableJournalError extends NoVerdictError {}

/** Write down, then act: a change is on disk, in every copy, before it is made. */
export class Journal {
  private needsEveryCopy = true;

  constructor(readonly data: JournalData) {}

  /** For putting a cluster back, which a full disk must not stop while another copy can be written. */
  makeDoWithOneCopy(): void {
    this.needsEveryCopy = false;
  }

  /** The entries of one operation, oldest first. */
  entriesOf<Args extends object>({
    name,
  }: {
    name: string;
    describe(args: Args): string;
  }): (JournalEntry & { args: Args })[] {
    return this.data.entries.filter(({ op }) => op === name) as (JournalEntry & { args: Args })[];
  }

  /** What was not undone, newest first. A change that was made again counts from its first time. */
  get inEffect(): JournalEntry[] {
    const open = this.data.entries.filter(({ state }) => state !== "undone");
    return open.filter((entry) => entry === open.find((one) => isSameChange(one, entry))).reverse();
  }

  /** Whether a change of which `holds` is true was made to its end. */
  isDone<Args extends object>(
    change: { name: string; describe(args: Args): string },
    holds: (args: Args) => boolean,
  ): boolean {
    return this.entriesOf(change).some(({ state, args }) => state !== "planned" && holds(args));
  }

  /** Throws if the change cannot be written down, and it must then not be made. */
  plan(op: string, args: object, isLasting = false): JournalEntry {
    const { entries, copies } = this.data;
    const entry: JournalEntry = {
      op,
      args,
      state: "planned",
      at: new Date().toISOString(),
      ...(isLasting && { lasting: true }),
    };
    entries.push(entry);
    const failures = this.save();
    if (failures.length === 0 || (!this.needsEveryCopy && failures.length < copies.length)) return entry;
    entries.pop();
    this.save();
    throw new UnwritableJournalError(
      `the journal cannot be written, so "${op}" was not begun: ${failures.join("; ")}`,
      "Make room there. Or name a folder on another disk with --artifacts, which recover takes too.",
    );
  }

  /** A mark that is not saved only has a repeatable step repeated, and the next `plan` saves it or throws. */
  mark(entry: JournalEntry, state: JournalEntry["state"]): void {
    // One undo takes back every application with the same arguments.
    const marked =
      state === "undone" ? this.data.entries.filter((one) => one.state !== state && isSameChange(one, entry)) : [entry];
    for (const one of marked)
      Object.assign(one, { state, undoneAt: state === "undone" ? new Date().toISOString() : undefined });
    this.save();
  }

  update(changes: Partial<JournalData>): void {
    Object.assign(this.data, changes);
    this.save();
  }

  /** Synchronous, so that no two writes cross and none is pending when a signal comes. Says why each copy failed. */
  private save(): string[] {
    this.data.saves = (this.data.saves ?? 0) + 1;
    const text = `${JSON.stringify(this.data, null, 2)}\n`;
    return this.data.copies.flatMap((file) => {
      try {
        replaceDurably(file, text);
        return [];
      } catch (error) {
        return [`${file}: ${messageOf(error)}`];
      }
    });
  }
}

const isSameChange = (one: JournalEntry, other: JournalEntry): boolean =>
  one.op === other.op && JSON.stringify(one.args) === JSON.stringify(other.args);

function replaceDurably(file: string, text: string): void {
  const draft = `${file}.draft`;
  mkdirSync(dirname(file), { recursive: true });
  try {
    writeFileSync(draft, text, { flush: true });
    renameSync(draft, file);
  } finally {
    rmSync(draft, { force: true });
  }
  if (process.platform === "win32") return; // it cannot open a folder
  const folder = openSync(dirname(file), "r");
  fsyncSync(folder);
  closeSync(folder);
}
