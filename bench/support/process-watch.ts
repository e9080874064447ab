import { readFileSync } from "node:fs";
import { identify, type ProcessIdentity } from "../../lib/support/process-identity.js";
import { descendantsOf, readProc } from "../../test/support/processes.js";

/** Rare, because the kernel walks every page of a process to answer, on the cores that are being timed. */
const MEMORY_SAMPLE_MS = 2000;
const CENSUS_MS = 250;

export interface SeenProcess extends ProcessIdentity {
  command: string[];
}

const bytesOf = (field: string, table: string): number =>
  1024 * Number(new RegExp(`^${field}:\\s+(\\d+)`, "m").exec(table)?.[1] ?? 0);

/** Samples the proportional set size, which counts a page that three API servers share once. */
export function watchMemory(pids: () => number[]): { stop(): number } {
  let peakBytes = 0;
  const timer = setInterval(() => {
    const bytes = pids().reduce((sum, pid) => sum + bytesOf("Pss", readProc(pid, "smaps_rollup")), 0);
    peakBytes = Math.max(peakBytes, bytes);
  }, MEMORY_SAMPLE_MS);
  return {
    stop() {
      clearInterval(timer);
      return peakBytes;
    },
  };
}

/** Remembers each descendant, because one that outlives its parent can no longer be traced to it. */
export function watchDescendants(root: number): { seen(): SeenProcess[]; stop(): SeenProcess[] } {
  const seen = new Map<string, SeenProcess>();
  const timer = setInterval(() => {
    for (const pid of descendantsOf(root)) {
      const identity = identify(pid);
      const command = readProc(pid, "cmdline").split("\0").filter(Boolean);
      if (identity.start && command.length > 0) seen.set(`${pid}/${identity.start}`, { ...identity, command });
    }
  }, CENSUS_MS);
  return {
    seen: () => [...seen.values()],
    stop() {
      clearInterval(timer);
      return this.seen();
    },
  };
}

/**
 * `MemAvailable` leaves out the free pages that wait in each core's own list. From Linux 6.7 those lists grow to
 * hundreds of megabytes when a lab ends, and drain slowly.
 */
export function availableBytes(read = (path: string): string => readFileSync(path, "utf8")): number {
  const counts = [...read("/proc/zoneinfo").matchAll(/^\s+count:\s+(\d+)$/gm)];
  const pages = counts.reduce((sum, [, count]) => sum + Number(count), 0);
  return bytesOf("MemAvailable", read("/proc/meminfo")) + pages * bytesOf("KernelPageSize", read("/proc/self/smaps"));
}
