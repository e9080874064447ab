// What the undisturbed runs have in common.
import { changesIn, changesThrough, type Recording, type StepRecord } from "../recording.js";
import { subjectOf, type Change } from "../store.js";
import type { Difference } from "./difference.js";
import { harmfulChanges, historyDifferences, historyOf, type History } from "./history.js";
import { commonTo, Naming } from "./naming.js";
import type { Scope } from "./scope.js";
import { expectedOf, stateDifferences, type Expected } from "./state.js";
import { viewOf, type Lens } from "./view.js";

export class Reference implements Lens {
  readonly runs: Recording[] = [];
  naming = new Naming([]);
  /** How long the controller took to try again after a write that failed. */
  retryMs = 0;
  /** The longest idle time after which it still did something, as after a timer or a dial that timed out. */
  longestSleepMs = 0;
  /** Of every object that an undisturbed run changed. */
  private keys = new Set<string>();
  private steps: { expected: Map<string, Expected>; histories: History[] }[] = [];

  constructor(readonly scope: Scope) {}

  add(recording: Recording): void {
    const { runs } = this;
    runs.push(recording);
    this.naming = new Naming(
      runs.map(({ changes }) => changes.map(subjectOf).filter((one) => this.scope.compares(one))),
    );
    this.keys = new Set(runs.flatMap(({ changes }) => changes.map(({ key }) => key)));
    this.steps = recording.steps.map((_, step) => ({
      expected: expectedOf(runs.map((run) => viewOf(run, step, this.keys, this))),
      histories: runs.map((run) => historyOf(changesThrough(run, step), this)),
    }));
  }

  /** The objects of which the runs do not have the same number. Nothing can be judged by those. */
  get disagreements(): { step: number; alias: string; counts: number[] }[] {
    return this.steps.flatMap(({ expected }, step) =>
      [...expected].flatMap(([alias, { counts }]) => (new Set(counts).size > 1 ? { step, alias, counts } : [])),
    );
  }

  /** The names and fields that are not compared because they vary by themselves. */
  get varying(): string[] {
    const fields = this.steps.flatMap(({ expected }) =>
      [...expected].flatMap(([alias, { fields, optional }]) =>
        [...optional, ...[...fields].flatMap(([path, value]) => (value === undefined ? path : []))].map(
          (path) => `${alias}: ${path}`,
        ),
      ),
    );
    return [...new Set([...this.naming.varying, ...this.scope.restless, ...fields])];
  }

  /** The largest of a figure in any run: in one step, or else in any. */
  most(figure: "durationMs" | "reactionMs" | "longestPauseMs", step?: number): number {
    const records = this.runs.flatMap(({ steps }): StepRecord[] =>
      step === undefined ? steps : steps.slice(step, step + 1),
    );
    return Math.max(0, ...records.map((record) => record[figure]));
  }

  /** The resources that are in this list of a step in every run. */
  always(list: "watched" | "delivered", step: number): string[] {
    return [...commonTo(this.runs.map(({ steps }) => steps[step]?.[list] ?? []))];
  }

  /** The fewest changes that the controller makes in a step. */
  fewestChanges(step: number): number {
    return Math.min(...this.runs.map((run) => this.ofController(changesIn(run, step)).length));
  }

  ofController(changes: Change[]): Change[] {
    return changes.filter((change) => change.by === "controller" && this.scope.matters(change));
  }

  compare(recording: Recording, step: number): { state: Difference[]; history: Difference[] } {
    const { expected, histories } = this.steps[step] ?? { expected: new Map<string, Expected>(), histories: [] };
    const changes = changesThrough(recording, step);
    const novel = new Set(changes.map(({ key }) => key).filter((key) => !this.keys.has(key)));
    const actual = viewOf(recording, step, [...this.keys, ...novel], this);
    // What no undisturbed run touches should be as it was installed.
    const untouched = expectedOf([viewOf(recording, -1, novel, this)]);
    const own = historyOf(changes, this);
    const made = ({ created }: History, alias: string): boolean =>
      created.get(alias)?.some(({ by }) => by === "controller") === true;
    const state = stateDifferences(new Map([...untouched, ...expected]), actual, {
      controllerMakes: (alias) => histories.some((history) => made(history, alias)),
      controllerMade: (alias) => made(own, alias),
      isRemovedThere: (alias) => histories.every(({ deleted }) => deleted.has(alias)),
      wasRemovedHere: (alias) =>
        (own.deleted.get(alias)?.length ?? 0) > (histories[0]?.deleted.get(alias)?.length ?? 0),
    });
    const harmful = historyOf(harmfulChanges(recording, step), this);
    return { state, history: historyDifferences(histories, harmful, (alias) => actual.has(alias)) };
  }
}
