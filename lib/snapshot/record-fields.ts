import { z } from "zod";
import { parseTime } from "./times.js";

export const text = z.string();
/** RFC 3339. */
export const time = text.refine((value) => parseTime(value) !== undefined);
export const podName = z.object({ namespace: text, pod: text });
