// What lets a schedule draw a fault, and inject it from plain data.
import type { Drill } from "../engine/drill.js";
import type { KnownMaster } from "../engine/hosts.js";
import type { Preflight } from "../engine/preflight.js";
import { NoVerdictError, RefusedError } from "../support/errors.js";
import type { ActiveFault } from "./host-fault.js";

/** One fault of a schedule. */
export interface ScheduledFault {
  fault: string;
  /** What it strikes, such as a process, a port or a Lease. */
  what?: string;
  /** A master by its place in the order of their names, from 1, or whichever leads etcd then. */
  on?: 1 | 2 | 3 | "leader";
  holdMs?: number;
}

export interface Draw {
  pick: <const T>(choices: readonly T[]) => T;
  /** Drawn already, for a fault that wants them. */
  on: NonNullable<ScheduledFault["on"]>;
  holdMs: number;
}

export interface Fault {
  name: string;
  draw(draw: Draw): Omit<ScheduledFault, "fault">;
  /** Refuses, in preflight, one that could not work here. */
  available?(preflight: Preflight, scheduled: ScheduledFault, masters: KnownMaster[]): Promise<unknown>;
  /** Returns once it is proved. A fault that lasts returns what heals it, and is held for `holdMs`. */
  inject(
    run: Drill,
    scheduled: ScheduledFault & { host: KnownMaster; masters: KnownMaster[]; healAfterMs: number },
  ): Promise<ActiveFault | void>;
}

export const FAULTS = new Map<string, Fault>();

/** Makes a fault known to `--faults` and `--schedule`. */
export function defineFault(fault: Fault): void {
  if (FAULTS.has(fault.name) || !/^[a-z][a-z0-9-]*$/.test(fault.name)) {
    throw new RefusedError(
      `"${fault.name}" cannot name a fault`,
      "Use lower-case words, joined by dashes, that no other fault has.",
    );
  }
  FAULTS.set(fault.name, fault);
}

export function faultNamed(name: string): Fault {
  const fault = FAULTS.get(name);
  if (!fault) throw new NoVerdictError(`there is no fault named ${name}`, "Declare it with defineFault.");
  return fault;
}
