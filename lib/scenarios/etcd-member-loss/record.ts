import { z } from "zod";
import { ETCD_CLUSTERS } from "../../objects/names.js";
import { text, time } from "../../snapshot/record-fields.js";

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
export type MemberLossRecord = z.infer<typeof memberLoss>;

export const record = z.object({ memberLoss }).partial();

declare module "../../snapshot/drill-record.js" {
  interface DrillRecord extends z.infer<typeof record> {}
}
