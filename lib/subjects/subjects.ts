import type { Master } from "../cluster/masters.js";
import type { Drill } from "../engine/drill.js";
import { Approver } from "./approver/subject.js";
import { Pin } from "./pinned/subject.js";
import type { Subject } from "./subject.js";

/** The workloads of one run whose survival is judged. */
export class Subjects {
  readonly all: Subject[];
  /** The verdict is about the pinned workloads, if there are any. */
  readonly judged: Subject[];
  /** Whether each of those ran at the last look. */
  judgedSurvived = false;

  constructor(
    readonly approver: Approver | undefined,
    readonly pins: Pin[],
  ) {
    this.all = [...(approver ? [approver] : []), ...pins];
    this.judged = pins.length > 0 ? pins : this.all;
  }

  /** Says where they are. None is warmed until all are placed, since placing one cordons the Nodes of the others. */
  async place(hosts: Master[]): Promise<string> {
    const notes = [];
    for (const subject of this.all) notes.push(await subject.place(hosts));
    notes.push(...(await Promise.all(this.all.map((subject) => subject.warm()))));
    return notes.filter(Boolean).join("; ");
  }

  async requireUnmoved(): Promise<void> {
    for (const subject of this.all) await subject.requireUnmoved();
  }

  /** A process may exit when it loses its Lease, as the approver's does from 4.10, so this is asked more than once. */
  async anySurvived(): Promise<boolean> {
    const runs = await Promise.all(this.all.map((subject) => subject.survived()));
    this.judgedSurvived = this.judged.length > 0 && this.judged.every((subject) => runs[this.all.indexOf(subject)]);
    return runs.includes(true);
  }

  /** A clause for the note of a step. */
  get fate(): string {
    const pods = this.pins.flatMap(({ record }) => record.pods);
    const running = pods.filter(({ process }) => process === "runs");
    if (this.pins.length > 0) return `; ${running.length} of ${pods.length} pinned pods kept their process`;
    return this.approver ? `; the approver's process ${this.judgedSurvived ? "survived" : "is gone"}` : "";
  }
}

export function subjectsOf(drill: Drill): Subjects {
  const { facts, pinned = [] } = drill.cluster.journal.data;
  return new Subjects(
    facts.approverImage === undefined ? undefined : new Approver(drill),
    pinned.map((one) => new Pin(drill.cluster, one)),
  );
}
