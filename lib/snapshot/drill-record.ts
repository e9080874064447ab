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

const pinnedPod = z.object({
  name: text,
  uid: text,
  node: text,
  startedAt: time.optional(),
  /** Its watches before the kill, each with its namespace and selectors, and those of them that saw a touch. */
  watched: text.array(),
  touched: text.array(),
  /** It held a Lease at the kill, and it holds one at the end. */
  led: z.boolean().optional(),
  leads: z.boolean().optional(),
  /** What had become of its process at the last look. Absent for a pod that was made after the kill. */
  process: z.enum(["runs", "ended", "lost", "restarted"]).optional(),
  exit: z.object({ code: z.number(), at: time }).optional(),
});

/** A workload of `--pin`. */
const pinned = z.object({
  /** As `--pin` gave it: `namespace/name`, or `namespace/kind/name`. */
  name: text,
  /** Absent for a Deployment. */
  kind: text.optional(),
  /** Absent in the records of the first release. */
  pods: pinnedPod.array().optional(),
  user: text,
  /** The resources that it watched before the kill, by their full names. */
  watched: text.array(),
  /** Whether its pods were Ready in time after the restore. Absent if the drill did not get that far. */
  ready: z.boolean().optional(),
});

const restore = z.object({
  effect: z.enum(RESTORE_EFFECTS),
  /** By the survivor's clock, as its audit log is. No API server could reach the restored etcd before it. */
  at: time,
  /** The revisions of the drill's last writes before the kill, which it made for watches to see. */
  touchedAt: z.number().array().optional(),
  /** The restored store's revision on its way through the gap, in order of time. */
  samples: z.object({ at: time, revision: z.number() }).array().optional(),
  /** Objects that the drill made after the backup, and saw to be gone. */
  removed: z
    .object({
      resource: text,
      kind: text,
      metadata: z.object({ name: text, namespace: text.optional(), labels: z.record(text, text).optional() }),
      revision: z.number(),
    })
    .array()
    .optional(),
  killedAt: time.optional(),
  withoutQuorumMs: z.number().optional(),
  /** How long a pinned pod was given to notice that its watch is stale. */
  graceMs: z.number().optional(),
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
  restore: restore.optional(),

  replacements: z.object({ machine: text, machineUid: text }).array().optional(),

  pinned: pinned.array().optional(),
  /** One sentence for each thing that was to be touched for them, and was not. */
  untouched: text.array().optional(),
  /** Whatever a suite of the user's own has seen, for its checks. */
  own: z.unknown().optional(),

  /** ClusterOperators that were unsettled before the drill, and are not blamed on it. */
  unsettledBefore: text.array().optional(),
});

export type Revisions = z.infer<typeof revisions>;
export type PinnedRecord = z.infer<typeof pinned>;
export type PinnedPod = z.infer<typeof pinnedPod>;
export type RestoreRecord = z.infer<typeof restore>;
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
