import { closeSync, fsyncSync, mkdirSync, openSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { messageOf, NoVerdictError } from "../support/errors.js";
import type { GeneralJournal, JournalEntry } from "./journal-record.js";

/** `journal.json`. It holds no secret. A scenario may add what its recovery needs. */
export interface JournalData extends GeneralJournal {}

/** As much of an operation as gives its name and the type of its arguments. */
type ChangeOf<Args> = { name: string; describe(args: Args): string };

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
  entriesOf<Args extends object>({ name }: ChangeOf<Args>): (JournalEntry & { args: Args })[] {
    return this.data.entries.filter(({ op }) => op === name) as (JournalEntry & { args: Args })[];
  }

  /** What was not undone, newest first. A change that was made again counts from its first time. */
  get inEffect(): JournalEntry[] {
    const open = this.data.entries.filter(({ state }) => state !== "undone");
    return open.filter((entry) => entry === open.find((one) => isSameChange(one, entry))).reverse();
  }

  /** Whether a change of which `holds` is true was made to its end. */
  isDone<Args extends object>(change: ChangeOf<Args>, holds: (args: Args) => boolean): boolean {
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
      `the journal cannot be written, so "${op}" was not started: ${failures.join("; ")}`,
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
