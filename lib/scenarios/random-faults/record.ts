import { z } from "zod";
import { text } from "../../snapshot/record-fields.js";

/** `order` counts the starts of writes and the ends of lists together, so that it says which came first. */
const write = z.object({
  id: text,
  order: z.number(),
  /** Absent where the outcome is unknown. */
  revision: z.number().optional(),
});

/** What one watcher saw from one list until it was told to list again. */
const span = z.object({
  watcher: text,
  order: z.number(),
  listedAt: z.number(),
  events: z.object({ id: text, revision: z.number() }).array(),
});

const history = z.object({
  /** As text, and how many of them the cluster came back from. */
  schedule: text.array(),
  survived: z.number(),
  writes: write.array(),
  spans: span.array(),
  /** The writes that etcd had at the end. Absent if that could not be read. */
  stored: text.array().optional(),
});

export type Write = z.infer<typeof write>;
export type Span = z.infer<typeof span>;
export type History = z.infer<typeof history>;

export const record = z.object({ history }).partial();

declare module "../../snapshot/drill-record.js" {
  interface DrillRecord extends z.infer<typeof record> {}
}
