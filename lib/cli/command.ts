import type { Settings } from "../config/settings.js";
import type { Output } from "./output.js";

export interface Invocation {
  args: string[];
  settings: Settings;
  output: Output;
  /** Aborted by SIGHUP, SIGINT and SIGTERM. */
  signal: AbortSignal;
}

/** Returns the exit code. What it throws is reported, and is exit 2 if it is a refusal and 3 otherwise. */
export type Command = (invocation: Invocation) => Promise<number>;
