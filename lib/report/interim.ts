import type { RunResult } from "./result.js";

/** Reports are rewritten when the runs have grown by this factor, so that all the rewriting takes linear time. */
const GROWTH = 1.1;

/** Keeps the reports of a long command recent, in case it is killed. */
export class InterimReports {
  private runs = 0;
  private written = 0;
  private hasFailed = false;
  private writing: Promise<unknown> = Promise.resolve();

  constructor(private readonly write: () => Promise<unknown>) {}

  async after({ verdict }: RunResult): Promise<void> {
    const isFirstFailure = verdict === "fail" && !this.hasFailed;
    this.hasFailed ||= isFirstFailure;
    if (++this.runs < this.written * GROWTH && !isFirstFailure) return;
    this.written = this.runs;
    await (this.writing = this.writing.then(this.write));
  }
}
