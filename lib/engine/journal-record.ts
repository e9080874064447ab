import { z } from "zod";
import { DEADLINE_PROFILES } from "../config/deadlines.js";
import type { Plan } from "../config/plan.js";
import { isRecord } from "../snapshot/shape.js";
import type { ProcessIdentity } from "../support/process-identity.js";
import type { Facts } from "./facts.js";
import type { KnownMaster } from "./hosts.js";

const entry = z.object({
  op: z.string(),
  args: z.custom<object>(isRecord),
  /** `planned` means that the change may or may not have been made. */
  state: z.enum(["planned", "done", "undone"]),
  /** When it was planned, and when it was undone, by this machine's clock. The first release wrote neither. */
  at: z.string().optional(),
  undoneAt: z.string().optional(),
  /** It has no undo. Any other entry keeps the journal from finishing until it is undone. */
  lasting: z.literal(true).optional(),
});

export const generalJournal = z.object({
  formatVersion: z.literal(1),
  runId: z.string(),
  /** Absent in the first journals. */
  suite: z.string().optional(),
  facts: z.custom<Facts>(isRecord),
  /** The masters that the suite logs in to. The first is asked about etcd. */
  hosts: z.custom<KnownMaster>(isRecord).array().optional(),
  hostKeys: z.record(z.string(), z.string()),
  /** ClusterOperators that were already unsettled. */
  unsettledBefore: z.string().array(),
  /** A lab that `run` started ends with it, so its journal leaves nothing to recover unless the lab was kept. */
  target: z.enum(["lab", "cluster"]),
  /** The process that is changing the cluster. */
  owner: z.custom<ProcessIdentity>(isRecord),
  // What a suite put into it must not keep a cluster from being recovered.
  plan: z.custom<Plan>(isRecord),
  deadlines: z.enum(DEADLINE_PROFILES),
  /** The files that it is kept in. */
  copies: z.string().array(),
  entries: entry.array(),
  /** How often it has been saved, which tells the newest copy. */
  saves: z.number().optional(),
  /** The cluster is whole again and every change is undone. */
  finished: z.boolean(),
});

export type JournalEntry = z.infer<typeof entry>;
export type GeneralJournal = z.infer<typeof generalJournal>;
