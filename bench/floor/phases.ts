import { descendantsOf } from "../../test/support/processes.js";
import { inGigabytes, inSeconds, type Timing } from "../support/figures.js";
import { watchMemory } from "../support/process-watch.js";

export interface Floor {
  /** Until the first three masters are ready. */
  startMs: number;
  /** Until there are three masters again, the start included. */
  totalMs: number;
  /** One after another, so they add up to `totalMs`. */
  phases: Timing[];
}

/** Times a floor from its own creation. */
export class Phases {
  private readonly phases: Timing[] = [];
  private readonly beganMs = performance.now();
  private elapsedMs = 0;
  private startMs = 0;

  /** A phase lasts from the end of the one before until `work` is done. */
  readonly phase = async (name: string, work: Promise<unknown>): Promise<void> => {
    await work;
    const durationMs = performance.now() - this.beganMs - this.elapsedMs;
    this.phases.push({ name, durationMs });
    this.elapsedMs += durationMs;
  };

  endStart(): void {
    this.startMs = this.elapsedMs;
  }

  get floor(): Floor {
    return { startMs: this.startMs, totalMs: this.elapsedMs, phases: this.phases };
  }
}

/** Prints its line. Its memory is sampled as a drill's is, so that both sides bear that cost. */
export async function timeFloor(measure: () => Promise<Floor>): Promise<Floor> {
  const memory = watchMemory(() => descendantsOf(process.pid));
  let peakBytes = 0;
  const floor = await measure().finally(() => (peakBytes = memory.stop()));
  const times = `${inSeconds(floor.startMs)} to start, ${inSeconds(floor.totalMs)} in all`;
  console.log(`  floor        ${times}, ${inGigabytes(peakBytes)}`);
  return floor;
}
