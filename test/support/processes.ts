import { readdirSync, readFileSync } from "node:fs";

/** Empty once the process has gone. */
export function readProc(pid: number, file: string) {
  try {
    return readFileSync(`/proc/${pid}/${file}`, "utf8");
  } catch {
    return "";
  }
}

/** Undefined for a process that has ended. */
export const commandOf = (pid: number) => /\((.*)\) [^Z]/.exec(readProc(pid, "stat"))?.[1];

export function descendantsOf(root: number): number[] {
  const pids = readdirSync("/proc").map(Number).filter(Boolean);
  const parents = new Map(pids.map((pid) => [pid, Number(/\) \S (\d+)/.exec(readProc(pid, "stat"))?.[1])]));
  const below = (parent: number): number[] =>
    pids.filter((pid) => parents.get(pid) === parent).flatMap((pid) => [pid, ...below(pid)]);
  return below(root);
}
