export const RESULT_FILE = "result.json";

/** Spyglass shows HTML files whose names hold `-summary`. */
export const HTML_FILE = "quorum-drill-summary.html";

export const junitFile = (startedAt: string): string => `junit/junit_quorum-drill_${stampOf(startedAt)}.xml`;

/** The same intervals twice: openshift-tests' tools take the first name, and Sippy opens only the second by default. */
export const intervalsFiles = (startedAt: string): string[] =>
  ["e2e-events", "e2e-timelines_spyglass"].map((name) => `${name}_${stampOf(startedAt)}.json`);

/** `YYYYMMDD-HHMMSS` in UTC, as openshift-tests names its files. */
export function stampOf(time: string): string {
  return new Date(time).toISOString().slice(0, 19).replace(/[-:]/g, "").replace("T", "-");
}
