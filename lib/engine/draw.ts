import { createHash } from "node:crypto";

/** The seed's choice among things that are told apart by name, whatever order they come in. */
export function draw<T>(seed: number, purpose: string, candidates: T[], nameOf: (one: T) => string): T | undefined {
  const sorted = candidates.toSorted((left, right) => nameOf(left).localeCompare(nameOf(right)));
  return sorted[createHash("sha256").update(`${purpose} ${seed}`).digest().readUInt32BE() % sorted.length];
}
