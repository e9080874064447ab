import { spawn } from "node:child_process";
import { once } from "node:events";
import { finished } from "node:stream/promises";
import type { Master } from "../cluster/masters.js";
import type { Access } from "../engine/cluster.js";
import { NoVerdictError } from "../support/errors.js";
import { withDeadline } from "../support/wait.js";

const KEPT_CHARACTERS = 1000;

export const variablesOf = ({ name, address, providerID = "" }: Master): Record<string, string> => ({
  DRILL_NODE: name,
  DRILL_ADDRESS: address,
  DRILL_PROVIDER_ID: providerID,
});

export interface UserProgram {
  flag: string;
  command: string;
  folder?: string;
  timeoutMs: number;
}

/** Runs a shell command on this machine. The victim reaches it only as variables, and so stays text. */
export async function runUserProgram(
  { env, signal }: Pick<Access, "env" | "signal">,
  { flag, command, folder, timeoutMs }: UserProgram,
  victim: Master,
): Promise<void> {
  signal.throwIfAborted();
  // In a group of its own, so that what it started ends with it.
  const child = spawn(command, {
    shell: true,
    cwd: folder,
    env: { ...env, ...variablesOf(victim) },
    detached: process.platform !== "win32",
    stdio: ["ignore", "ignore", "pipe"],
  });
  let errors = "";
  child.stderr.setEncoding("utf8").on("data", (text: string) => (errors = (errors + text).slice(-KEPT_CHARACTERS)));
  try {
    const what = `${flag} for ${victim.name}`;
    const [code, killedBy] = (await withDeadline({ what, timeoutMs, signal }, () => once(child, "exit"))) as unknown[];
    if (code === 0) return;
    // A process that it left behind may hold the pipe open.
    await withDeadline({ what, timeoutMs: 1000 }, () => finished(child.stderr)).catch(() => undefined);
    throw new NoVerdictError(
      `${what} exited ${String(code ?? killedBy)}: ${errors.trim()}`,
      "Run it by hand, and fix it.",
    );
  } finally {
    if (child.pid !== undefined && child.exitCode === null && child.signalCode === null) {
      process.kill(process.platform === "win32" ? child.pid : -child.pid, "SIGKILL");
    }
    child.stderr.destroy();
  }
}
