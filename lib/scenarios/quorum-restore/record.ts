import { z } from "zod";
import { text } from "../../snapshot/record-fields.js";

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
export type Probe = z.infer<typeof probe>;
export type BehaviourRecord = z.infer<typeof behaviour>;

export const record = z
  .object({
    /** Absent in the records of the first release. */
    inventory: z.object({
      /** The objects that existed just before the kill and not in the restored etcd. Absent if that could not be read. */
      missingUids: text.array().optional(),
    }),
    /** `machine` and `machineUid` are empty for a master that has no Machine. */
    victims: z.object({ node: text, nodeUid: text, machine: text, machineUid: text }).array(),
    /** In place of `replacements`: the Nodes that came back with no new Machine, and whether each must have sent a CSR. */
    rejoined: z.object({ node: text, withCsr: z.boolean() }).array(),
    behaviour,
    /** Waits for a rollout or for the operators that ran out. */
    expiredWaits: text.array(),
  })
  .partial();

declare module "../../snapshot/drill-record.js" {
  interface DrillRecord extends z.infer<typeof record> {}
}
