import type { Snapshot } from "../snapshot/snapshot.js";
import type { FindingPart } from "./findings.js";
import type { Cause, Judgement } from "./types.js";

/** One place where a snapshot shows a failure's telling lines. */
export type Sighting =
  | ({ is: "ongoing"; saw: string } & Pick<FindingPart, "subjects" | "evidence">)
  | { is: "unknown"; saw: string }
  /** It has ended, or has not lasted long enough to be the failure. */
  | { is: "harmless" };

export const HARMLESS: Sighting = { is: "harmless" };

/** Knows one failure by its objects and log lines alone, with no drill to say what was done. */
export interface Recogniser {
  cause: Cause;
  id: string;
  promise: string;
  sightings(snapshot: Snapshot): Sighting[];
}

/** What a scenario adds to `diagnose`. */
export interface ScenarioDiagnosis {
  /** Judges the last snapshot of a drill as the drill did. Undefined for one without the scenario's record. */
  judge(after: Snapshot): (Pick<Judgement, "checks"> & Partial<Judgement> & { parts?: FindingPart[] }) | undefined;
  /** Its own checks take the place of the general one of etcd. */
  judgesEtcd?: true;
  /** For any other snapshot. */
  recogniser?: Recogniser;
}

/** By the scenario's name. */
export const DIAGNOSES = new Map<string, ScenarioDiagnosis>();
