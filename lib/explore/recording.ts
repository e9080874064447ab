import type { KubeObject } from "../objects/types.js";
import type { Request } from "./proxy/request.js";
import type { Change, Objects } from "./store.js";

/** How one step went. Step 0 is the controller's start, and the workload's files follow. */
export interface StepRecord {
  startedAtMs: number;
  durationMs: number;
  /** Its changes are those from `firstChange` up to, and without, `endChange`. */
  firstChange: number;
  endChange: number;

  /** etcd's, at its end. */
  revision: number;
  /** The resources of whose changes the controller was told, and those that it watched at the end. */
  delivered: string[];
  watched: string[];
  /** Idle time before the controller's first change, and the longest before any change. */
  reactionMs: number;
  longestPauseMs: number;
}

/** All that one run of the workload did. */
export interface Recording {
  installed: Objects;
  changes: Change[];
  requests: Request[];
  steps: StepRecord[];
  /** How many changes there were at each moment when all had settled. */
  inPlace: number[];
  /** Of an undisturbed run: all of it with the reset before it, and the controller's start alone. */
  cost?: { durationMs: number; startMs: number };
}

export function changesIn({ changes, steps }: Recording, step: number): Change[] {
  const record = steps[step];
  return record ? changes.slice(record.firstChange, record.endChange) : [];
}

/** Up to the end of a step, or up to now for one that has not ended. */
export const changesThrough = ({ changes, steps }: Recording, step: number): Change[] =>
  changes.slice(0, steps[step]?.endChange);

export function objectsAfter(recording: Recording, step: number): Objects {
  const objects = new Map<string, KubeObject>(recording.installed);
  for (const { key, after } of changesThrough(recording, step)) {
    if (after) objects.set(key, after);
    else objects.delete(key);
  }
  return objects;
}
