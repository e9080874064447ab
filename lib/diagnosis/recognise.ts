import { outcomeOf } from "../checks/check.js";
import type { FindingPart } from "../checks/findings.js";
import type { Recogniser, Sighting } from "../checks/recogniser.js";
import type { CheckResult } from "../checks/types.js";
import type { Snapshot } from "../snapshot/snapshot.js";

/** A check for each failure of which the snapshot has a trace. */
export function recognise(
  snapshot: Snapshot,
  recognisers: Recogniser[],
): { checks: CheckResult[]; parts: FindingPart[] } {
  const checks: CheckResult[] = [];
  const parts: FindingPart[] = [];
  for (const recogniser of recognisers) {
    const { cause, id, promise } = recogniser;
    const sightings = recogniser.sightings(snapshot);
    if (sightings.length === 0) continue;
    checks.push({ id, promise, ...outcomeOf(sawIn(sightings, "ongoing"), sawIn(sightings, "unknown")) });
    for (const one of sightings) {
      if (one.is === "ongoing") parts.push({ cause, subjects: one.subjects, evidence: one.evidence });
    }
  }
  return { checks, parts };
}

function sawIn(sightings: Sighting[], wanted: "ongoing" | "unknown"): string[] {
  return [...new Set(sightings.flatMap((one) => (one.is === wanted ? one.saw : [])))];
}
