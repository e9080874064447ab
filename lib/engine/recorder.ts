import { AsyncLocalStorage } from "node:async_hooks";
import type { ProgressEvent, Step } from "../report/result.js";

export type Emit = (event: ProgressEvent) => void;

type RunningStep = Pick<Step, "name" | "detail">;

/** Times the steps of a run, and tells the terminal of them as they go. A step may run inside or beside another. */
export class Recorder {
  readonly steps: Step[] = [];
  readonly warnings: string[] = [];
  private readonly running = new Set<RunningStep>();
  private readonly caller = new AsyncLocalStorage<RunningStep>();
  private readonly thrownIn = new Map<unknown, string>();
  private lastReport = "";

  constructor(readonly emit: Emit) {}

  readonly step = async <T>(name: string, work: () => Promise<T> | T): Promise<T> => {
    const startedAt = new Date();
    const own: RunningStep = { name };
    let status: Step["status"] = "failed";
    this.running.add(own);
    this.lastReport = "";
    this.emit({ type: "step-started", name });
    try {
      const result = await this.caller.run(own, work);
      status = "done";
      return result;
    } catch (error) {
      if (!this.thrownIn.has(error)) this.thrownIn.set(error, name);
      throw error;
    } finally {
      const step = {
        name,
        startedAt: startedAt.toISOString(),
        durationMs: Date.now() - startedAt.getTime(),
        status,
        detail: own.detail,
      };
      this.running.delete(own);
      this.lastReport = "";
      this.steps.push(step);
      this.emit({ type: "step-ended", step });
    }
  };

  /** The innermost step that threw this error. For one from outside, such as a signal, the step that is running. */
  stepOf(error: unknown): string | undefined {
    return this.thrownIn.get(error) ?? this.current?.name;
  }

  /** Says in one line what the running step found. */
  readonly note = (detail: string): void => {
    const { current } = this;
    if (current) current.detail = detail;
  };

  /** Shown at once, and kept for the result. */
  readonly warn = (text: string): void => {
    this.warnings.push(text);
    this.emit({ type: "note", text: `Warning: ${text}.` });
  };

  /** Says what the running step is waiting for. */
  readonly report = (text: string): void => {
    if (text !== this.lastReport) this.emit({ type: "step-progress", text: (this.lastReport = text) });
  };

  /** The step whose work is calling, or else the one that began last. */
  private get current(): RunningStep | undefined {
    const caller = this.caller.getStore();
    return caller && this.running.has(caller) ? caller : [...this.running].at(-1);
  }
}
