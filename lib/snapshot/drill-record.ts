// `drill.json`, at the root of a snapshot: what `diagnose` needs to judge it as the drill did.

import { z } from "zod";
import { ETCD_CLUSTERS, RESTORE_EFFECTS, type Plan } from "../config/plan.js";
import { isRecord } from "./shape.js";
import { parseTime } from "./times.js";

const text = z.string();
/** RFC 3339. */
const time = text.refine((value) => parseTime(value) !== undefined);
const podName = z.object({ namespace: text, pod: text });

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

/** An object that was made for one component of one node to act on. */
const probe = z.object({
  kind: z.enum(["pod", "service", "deployment"]),
  /** Made after the backup, for the restore to remove; inside the revision gap; or past it. */
  round: z.enum(["removed", "gap", "later"]),
  name: text,
  revision: z.number(),
  /** A pod's UID, or a Service's `address/port`. */
  target: text,
  component: text,
  node: text,
  address: text,
  /** Absent until the drill has waited for it. */
  actedOn: z.boolean().optional(),
});

const behaviour = z.object({
  /** Absent if the drill did not get as far as trying the nodes. */
  probes: probe.array().optional(),
  /** New masters whose host keys were not trusted. */
  untried: text.array().optional(),
});

/** What `etcd-member-loss` saw. `etcd_info/` describes this etcd cluster. */
const memberLoss = z.object({
  etcdCluster: z.enum(ETCD_CLUSTERS),
  /** The victim's Node, and its name in etcd. */
  node: text,
  member: text,
  /** IDs are decimal text, as in `etcd_info/`. */
  membersBefore: z.object({ name: text, id: text }).array(),
  /** When the victim was left to come back on its empty volume, and when all members were first seen healthy. */
  emptiedAt: time,
  rejoinedAt: time.optional(),
  /** Asked on the victim itself. Absent where it could not be asked. */
  readsEarlierData: z.boolean().optional(),
  apiServerReady: z.boolean().optional(),
});

/** What `csr-race` saw. The approver's log is in `followed-logs/`. */
const race = z.object({
  approver: podName.extend({ deployment: text, container: text }),
  rival: text,
  /** The last round is the one that the approver lost, unless no approver issued its certificate in time. */
  rounds: z.object({ csr: text, approvedBy: text.optional(), lost: z.boolean() }).array(),
  /** How long its log was watched after it lost. */
  watchedMs: z.number(),
});

const balancer = z.object({
  namespace: text,
  name: text,
  /** From its creation until it had an address. Absent if it got none in time. */
  addressMs: z.number().optional(),
  /** Instance IDs, as the cloud lists them. Absent where the platform's are not read, or there is no balancer. */
  backends: text.array().optional(),
  /** The revision of its last event before the worker was made, where it is judged by events. */
  warmRevision: z.number().optional(),
});

/** What `late-node` saw. The leader's log is in `followed-logs/`. */
const lateNode = z.object({
  controller: podName,
  /** The new worker. `instance` is the last segment of its providerID. */
  node: text,
  instance: text,
  /** The first was made before the worker, the second after it. */
  first: balancer,
  second: balancer,
  readsBackends: z.boolean(),
  deadlineMs: z.number(),
  /** From the second Service's creation until all that is judged held. Absent if it never did. */
  delayMs: z.number().optional(),
});

/** What `isolated-master` saw over SSH. Times are by the victim's clock. The agent's log is in `followed-logs/`. */
const isolation = z.object({
  node: text,
  agent: podName,
  bootIdBefore: text,
  markedAt: time,
  /** The SelfNodeRemediation's `timeAssumedRebooted`. */
  assumedRebootedAt: time,
  lastSeenOnOldBootAt: time,
  /** The first unanswered probe after that one. */
  silentSince: time.optional(),
  newBoot: z.object({ id: text, seenAt: time }).optional(),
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
  plan: z.custom<Plan>(isRecord),
  deadlines: z.object({ joinMs: z.number() }),
  revisions: revisions.optional(),
  /** `at` is by the survivor's clock, as its audit log is. No API server could reach the restored etcd before it. */
  restore: z.object({ effect: z.enum(RESTORE_EFFECTS), at: time }).optional(),
  /** Absent in the records of the first release. */
  inventory: z
    .object({
      /** The objects that existed just before the kill and not in the restored etcd. Absent if that could not be read. */
      missingUids: text.array().optional(),
    })
    .optional(),
  /** `machine` and `machineUid` are empty for a master that has no Machine. */
  victims: z.object({ node: text, nodeUid: text, machine: text, machineUid: text }).array().optional(),
  replacements: z.object({ machine: text, machineUid: text }).array().optional(),
  /** In place of `replacements`: the Nodes that came back with no new Machine, and whether each must have sent a CSR. */
  rejoined: z.object({ node: text, withCsr: z.boolean() }).array().optional(),
  behaviour: behaviour.optional(),
  pinned: pinned.array().optional(),
  memberLoss: memberLoss.optional(),
  race: race.optional(),
  lateNode: lateNode.optional(),
  isolation: isolation.optional(),
  /** Waits for a rollout or for the operators that ran out. */
  expiredWaits: text.array().optional(),
  /** ClusterOperators that were unsettled before the drill, and are not blamed on it. */
  unsettledBefore: text.array().optional(),
});

export type Revisions = z.infer<typeof revisions>;
export type PinnedRecord = z.infer<typeof pinned>;
export type Probe = z.infer<typeof probe>;
export type BehaviourRecord = z.infer<typeof behaviour>;
export type MemberLossRecord = z.infer<typeof memberLoss>;
export type RaceRecord = z.infer<typeof race>;
export type BalancerRecord = z.infer<typeof balancer>;
export type LateNodeRecord = z.infer<typeof lateNode>;
export type IsolationRecord = z.infer<typeof isolation>;
export type DrillRecord = z.infer<typeof drillRecord>;

/** Throws on a field that is missing or of the wrong type, which a check would take for something that never happened. */
export function parseDrillRecord(json: string): DrillRecord {
  const { data, error } = drillRecord.safeParse(JSON.parse(json));
  if (data) return data;
  throw new Error(`it has no valid ${z.core.toDotPath(error.issues[0]?.path ?? []) || "record"}`);
}
