import type { Status } from "../checks/types.js";
import { formatDuration } from "../support/duration.js";
import { paint, prose, type Style } from "./layout.js";
import type { Progress } from "./progress.js";
import type { ProgressEvent, RunResult } from "./result.js";
import { renderRun, renderRunBriefly } from "./terminal.js";
import { causesOf, count, tally, titleOf } from "./wording.js";

export interface Screen {
  progress: Progress;
  style: Style;
  text(text: string): void;
}

export interface Pace {
  jobs: number;
  /** What the runs still to come say of the time left: a hunt for one failure may end sooner, and a search has no plan. */
  ending: "planned" | "at-failure" | "open";
}

/** Shows a command's runs. One at a time shows every step; several at once share one line that says where each is. */
export class HuntProgress {
  private readonly verdicts: Status[] = [];
  private readonly shown = new Set<string>();
  private readonly steps = new Map<number, string>();
  /** The first line of output names the target, so notes wait for it. */
  private heldNotes: string[] | undefined = [];
  private spentMs = 0;

  constructor(
    private readonly screen: Screen,
    private readonly pace: Pace,
  ) {}

  note(text: string): void {
    if (this.heldNotes) this.heldNotes.push(text);
    else this.print(prose(text, this.screen.style));
  }

  /** An event of the run with this number. */
  handle(number: number, event: ProgressEvent): void {
    const { progress, style } = this.screen;
    if (event.type === "target") {
      // Each fresh lab has another name, and is the same target.
      if (this.isNew(["target", event.target.version, event.target.approver])) progress.handle(event);
      this.releaseNotes();
    } else if (this.pace.jobs === 1) progress.handle(event);
    else if (event.type === "run") {
      this.steps.set(number, "starting");
      this.print(prose(`run ${number} starts: ${titleOf(event)}, seed ${event.plan.seed}`, style));
    } else if (event.type === "verdict") this.print(prose(`run ${number} verdict: ${event.text}`, style));
    else if (event.type === "step-started") {
      this.steps.set(number, event.name);
      this.showSteps();
    }
  }

  skipped(number: number, suite: string, reason: string): void {
    this.steps.delete(number);
    this.print(this.isNew(["skipped", suite]) ? `\n${prose(`SKIPPED ${suite}: ${reason}`, this.screen.style)}` : "");
  }

  /** `left` counts the runs that are under way or waiting. */
  ended(number: number, run: RunResult, left: number): void {
    const { style } = this.screen;
    this.releaseNotes();
    this.steps.delete(number);
    this.verdicts.push(run.verdict);
    this.spentMs += run.durationMs;
    const isFirstOfItsKind = this.isNew([titleOf(run), run.verdict, causesOf(run), run.error?.message]);
    const heading = this.pace.jobs > 1 ? `run ${number} took ${formatDuration(run.durationMs)}\n` : "";
    const standing = left > 0 || this.pace.ending === "open" ? `\n${paint(this.standing(left), "bold", style)}\n` : "";
    this.print(`\n${heading}${(isFirstOfItsKind ? renderRun : renderRunBriefly)(run, style)}${standing}`);
  }

  private standing(left: number): string {
    const { jobs, ending } = this.pace;
    const done = this.verdicts.length;
    const verdicts = tally(this.verdicts, "without a verdict");
    if (ending === "open") return `${count(done, "run")} done: ${verdicts}`;
    const leftMs = Math.ceil(left / jobs) * (this.spentMs / done);
    const time = formatDuration(Math.ceil(leftMs / 1000) * 1000);
    return `${done} of ${done + left} runs done: ${verdicts}; ${ending === "planned" ? "about" : "at most"} ${time} left`;
  }

  private isNew(kind: unknown[]): boolean {
    const before = this.shown.size;
    return this.shown.add(JSON.stringify(kind)).size > before;
  }

  private releaseNotes(): void {
    const notes = this.heldNotes ?? [];
    this.heldNotes = undefined;
    for (const text of notes) this.note(text);
  }

  /** Printing ends the live line, so it is begun again. */
  private print(text: string): void {
    this.screen.text(text);
    if (this.steps.size === 0) return;
    this.screen.progress.handle({ type: "step-started", name: count(this.steps.size, "lab") });
    this.showSteps();
  }

  private showSteps(): void {
    const text = [...this.steps].map(([number, step]) => `[${number}] ${step}`).join("; ");
    this.screen.progress.handle({ type: "step-progress", text });
  }
}
