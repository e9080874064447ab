// `drill.json`, at the root of a snapshot: what `diagnose` needs to judge it as the drill did.

import { z } from "zod";
import { RESTORE_EFFECTS } from "../config/plan.js";
import { savedPlan } from "../config/saved-plan.js";
import { SCENARIOS } from "../config/scenario.js";
import { text, time } from "./record-fields.js";

const revisions = z.object({
  backup: z.number(),
  /** The last revision read before the kill. A few more can be written before quorum goes. */
  beforeKill: z.number(),
  /** The first revision read from the restored etcd. */
  afterRestore: z.number(),
  /** No watch saw a revision above this before the restore. The first release did not record it. */
  gapEnd: z.number().optional(),
});

/** A Deployment of `--pin`. */
const pinned = z.object({
  /** `namespace/deployment` */
  name: text,
  user: text,
  /** The resources that it watched before the kill, by their full names. */
  watched: text.array(),
  /** Whether its pods were Ready in time after the restore. Absent if the drill did not get that far. */
  ready: z.boolean().optional(),
});

const drillRecord = z.object({
  formatVersion: z.literal(1),
  suite: text,
  /** `waiting` is taken while the replacements may still join. `after` means that their time is up. */
  stage: z.enum(["before", "waiting", "after"]),
  /** By the cluster's clock. */
  capturedAt: time,
  /** Absent in the records of the first release, whose restores were all of OpenShift. */
  distribution: text.optional(),
  plan: savedPlan,
  deadlines: z.object({ joinMs: z.number() }),
  revisions: revisions.optional(),
  /** `at` is by the survivor's clock, as its audit log is. No API server could reach the restored etcd before it. */
  restore: z.object({ effect: z.enum(RESTORE_EFFECTS), at: time }).optional(),

  replacements: z.object({ machine: text, machineUid: text }).array().optional(),

  pinned: pinned.array().optional(),
  /** Whatever a suite of the user's own has seen, for its checks. */
  own: z.unknown().optional(),

  /** ClusterOperators that were unsettled before the drill, and are not blamed on it. */
  unsettledBefore: text.array().optional(),
});

export type Revisions = z.infer<typeof revisions>;
export type PinnedRecord = z.infer<typeof pinned>;
/** Each scenario adds what it saw. */
export interface DrillRecord extends z.infer<typeof drillRecord> {}

/** Throws on a field that is missing or of the wrong type, which a check would take for something that never happened. */
export async function parseDrillRecord(json: string): Promise<DrillRecord> {
  const parts = await Promise.all(SCENARIOS.map(async ({ record }) => (await record?.())?.record.shape));
  const whole = parts.reduce(
    (schema: z.ZodObject, shape) => schema.extend(shape ?? {}),
    drillRecord,
  ) as typeof drillRecord;
  const { data, error } = whole.safeParse(JSON.parse(json));
  if (data) return data;
  throw new Error(`it has no valid ${z.core.toDotPath(error.issues[0]?.path ?? []) || "record"}`);
}
