// What a result says of an exploration, beside its runs.
import { z } from "zod";
import { groupBy } from "../support/group-by.js";

/** The `suite` of its runs. */
export const EXPLORE = "explore";

const [text, texts] = [z.string(), z.string().array()];

/** The alarms that have one root. `plans` are the numbers of their runs, and the first tells the story. */
const mergedFinding = z.object({ cause: text, story: text, plans: z.int().array() });

export const exploration = z.object({
  pinned: texts,
  /** The names of its files. */
  workload: texts,
  /** Those that were asked for. */
  perturbations: texts,
  /** The time of the last such run, and of the controller's start within it. */
  undisturbed: z.object({ runs: z.int(), durationMs: z.number(), startMs: z.number() }),
  watches: texts,
  /** Such as `HTTP/2.0 protobuf`. */
  protocols: texts,
  /** The controller's writes in an undisturbed run: those that got plans, and why the others got none. */
  writes: z.object({ planned: z.int(), pruned: z.object({ reason: text, count: z.int() }).array() }),
  /** Not compared: the names and fields that vary by themselves, and those of `--ignore`. */
  varying: texts,
  ignored: texts,
  /** `wasPlanned` marks a plan whose perturbation did not happen. */
  notApplicable: z.object({ perturbation: text, reason: text, wasPlanned: z.literal(true).optional() }).array(),
  warnings: texts,
  /** Absent in a dry run. */
  findings: mergedFinding.array().optional(),
});
export type Exploration = z.infer<typeof exploration>;

interface Run {
  number?: number;
  findings: { cause: string; inference: string; root?: string }[];
}

export function findingsOf(runs: Run[]): Exploration["findings"] {
  const alarms = runs.flatMap(({ number = 0, findings }) => findings.map((finding) => ({ number, ...finding })));
  return [...groupBy(alarms, ({ root }) => root).values()].map((same) => ({
    cause: same[0].cause,
    story: same[0].inference,
    plans: same.map(({ number }) => number),
  }));
}
