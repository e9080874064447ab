import { z } from "zod";
import { podName, text } from "../../snapshot/record-fields.js";

/** What `csr-race` saw. The approver's log is in `followed-logs/`. */
const race = z.object({
  approver: podName.extend({ deployment: text, container: text }),
  rival: text,
  /** The last round is the one that the approver lost, unless no approver issued its certificate in time. */
  rounds: z.object({ csr: text, approvedBy: text.optional(), lost: z.boolean() }).array(),
  /** How long its log was watched after it lost. */
  watchedMs: z.number(),
});
export type RaceRecord = z.infer<typeof race>;

export const record = z.object({ race }).partial();

declare module "../../snapshot/drill-record.js" {
  interface DrillRecord extends z.infer<typeof record> {}
}
