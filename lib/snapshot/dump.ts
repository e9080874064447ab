// `kubectl cluster-info dump` puts each container's log between two marks. On stdout, Lists stand between the logs.

import { lineCounter } from "./documents.js";
import type { PodLog } from "./layout.js";

interface DumpedLog {
  origin: PodLog;
  text: string;
  linesBefore: number;
}

const START = /^==== START logs for container (\S+) of pod ([^/\s]+)\/(\S+) ====\n/gm;
const END = "==== END logs for container ";
/** What kubectl writes in place of a log that it could not get. */
const NO_LOG = /^(?:Create log request|Request log) error: /;

/** `objects` is the text with empty lines in place of the logs, so that every object keeps its line. */
export function splitDump(text: string): { objects: string; logs: DumpedLog[] } {
  const lineAt = lineCounter(text);
  const logs: DumpedLog[] = [];
  let objects = "";
  let from = 0;
  for (const { 0: mark, 1: container = "", 2: namespace = "", 3: pod = "", index } of text.matchAll(START)) {
    if (index < from) continue;
    const end = text.indexOf(END, index);
    const log = text.slice(index + mark.length, end === -1 ? undefined : end);
    const linesBefore = lineAt(index);
    const origin = { namespace, pod, container, instance: "current" } as const;
    if (!NO_LOG.test(log)) logs.push({ origin, text: log, linesBefore });
    objects += text.slice(from, index);
    from = (end !== -1 && text.indexOf("\n", end) + 1) || text.length;
    objects += "\n".repeat(lineAt(from) - linesBefore);
  }
  return { objects: objects + text.slice(from), logs };
}
