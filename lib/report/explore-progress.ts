import { formatDuration } from "../support/duration.js";
import type { Progress } from "./progress.js";
import type { RunResult } from "./result.js";

const STEP = "run the plans";

/** One line for each plan, with how many are done and the time that the others may take. */
export class ExploreProgress {
  private readonly durationsMs: number[] = [];

  constructor(
    private readonly progress: Progress,
    private readonly jobs: number,
  ) {}

  begin(total: number): void {
    this.progress.handle({ type: "step-started", name: STEP });
    this.progress.handle({ type: "step-progress", text: `0 of ${total}` });
  }

  /** `run` is absent for a plan that turned out not to apply, which `total` no longer counts. */
  ended(title: string, run: RunResult | undefined, total: number): void {
    if (!run) return this.progress.handle({ type: "note", text: `Left out, since it did not happen: ${title}` });
    const done = this.durationsMs.push(run.durationMs);
    const meanMs = this.durationsMs.reduce((sum, ms) => sum + ms) / done;
    const leftMs = Math.ceil((total - done) / this.jobs) * meanMs;
    const standing = `${done} of ${total}${done < total ? `, about ${formatDuration(Math.ceil(leftMs / 1000) * 1000)} left` : ""}`;
    const { startedAt, durationMs, verdict, findings } = run;
    const gist = verdict === "unknown" ? "no verdict" : findings[0]?.cause;
    const status = verdict === "pass" ? "done" : "failed";
    const name = `${title} (${[gist, standing].filter(Boolean).join("; ")})`;
    this.progress.handle({ type: "step-progress", text: standing });
    this.progress.handle({ type: "step-ended", step: { name, startedAt, durationMs, status } });
  }
}
