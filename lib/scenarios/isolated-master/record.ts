import { z } from "zod";
import { podName, text, time } from "../../snapshot/record-fields.js";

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
export type IsolationRecord = z.infer<typeof isolation>;

export const record = z.object({ isolation }).partial();

declare module "../../snapshot/drill-record.js" {
  interface DrillRecord extends z.infer<typeof record> {}
}
