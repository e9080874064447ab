import { z } from "zod";
import { podName, text } from "../../snapshot/record-fields.js";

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
export type BalancerRecord = z.infer<typeof balancer>;
export type LateNodeRecord = z.infer<typeof lateNode>;

export const record = z.object({ lateNode }).partial();

declare module "../../snapshot/drill-record.js" {
  interface DrillRecord extends z.infer<typeof record> {}
}
