import { readFileSync } from "node:fs";
import { hostname } from "node:os";
import { codeOf } from "./errors.js";

/** Enough to tell a process from a later one with the same ID. */
export interface ProcessIdentity {
  host: string;
  pid: number;
  /** The boot and the clock tick at which it started. Linux only. */
  start?: string;
}

function startOf(pid: number): string | undefined {
  try {
    const fields = readFileSync(`/proc/${pid}/stat`, "utf8")
      .replace(/^.*\) /s, "")
      .split(" ");
    const boot = readFileSync("/proc/sys/kernel/random/boot_id", "utf8").trim();
    return fields[0] === "Z" ? undefined : `${boot}/${fields[19]}`;
  } catch {
    return undefined;
  }
}

export const identify = (pid: number): ProcessIdentity => ({ host: hostname(), pid, start: startOf(pid) });

/** False also for a process of another machine, of which nothing can be known. */
export function isAlive({ host, pid, start }: ProcessIdentity): boolean {
  if (start !== undefined) return startOf(pid) === start;
  try {
    return host === hostname() && process.kill(pid, 0);
  } catch (error) {
    return codeOf(error) === "EPERM";
  }
}
