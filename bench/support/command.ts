import { spawn } from "node:child_process";
import { once } from "node:events";
import { minutes, seconds } from "../../lib/support/duration.js";
import { packagePath } from "../../lib/support/package-root.js";
import { withDeadline } from "../../lib/support/wait.js";

export interface CommandOptions {
  interrupt?: AbortSignal;
  env?: Record<string, string>;
  onSpawn?: (pid: number) => void;
}

export interface Finished {
  /** The exit code, or the signal that ended it. */
  exit: number | string;
  output: string;
  wallMs: number;
  /** Until its output had a drill's verdict; NaN if it never did. */
  toVerdictMs: number;
}

/** Runs `quorum-drill`. One that is interrupted or overdue gets SIGTERM, and time to remove its lab. */
export async function runCommand(args: string[], { interrupt, env, onSpawn }: CommandOptions = {}): Promise<Finished> {
  interrupt?.throwIfAborted();
  // The caller's settings would change what is measured.
  const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith("QUORUM_DRILL_"));
  const beganMs = performance.now();
  const child = spawn(process.execPath, [packagePath("bin", "quorum-drill.js"), ...args], {
    env: { ...Object.fromEntries(inherited), ...env },
    stdio: ["ignore", "pipe", "pipe"],
    detached: true, // so that Ctrl-C reaches it once, from here
  });
  let output = "";
  let toVerdictMs = NaN;
  const keep = (text: string): void => {
    output += text;
    if (Number.isNaN(toVerdictMs) && /^ {2}verdict: /m.test(output)) toVerdictMs = performance.now() - beganMs;
  };
  for (const stream of [child.stdout, child.stderr]) stream.setEncoding("utf8").on("data", keep);
  if (child.pid) onSpawn?.(child.pid);

  // Not "close": a leaked process could hold the pipes open for ever.
  const exited = once(child, "exit");
  const awaitExit = (timeoutMs: number, signal?: AbortSignal) =>
    withDeadline({ what: `quorum-drill ${args.join(" ")}`, timeoutMs, signal }, () => exited);
  const endWith = (signal: NodeJS.Signals) => () => {
    child.kill(signal);
    return awaitExit(seconds(60));
  };
  const [code, signal] = await awaitExit(minutes(10), interrupt).catch(endWith("SIGTERM")).catch(endWith("SIGKILL"));
  return { exit: code ?? signal, output, toVerdictMs, wallMs: performance.now() - beganMs };
}

/** The wall time of a command that must succeed. */
export async function timeCommand(args: string[], interrupt?: AbortSignal): Promise<number> {
  const { exit, output, wallMs } = await runCommand(args, { interrupt });
  if (exit !== 0) throw new Error(`quorum-drill ${args.join(" ")} ended with ${exit}:\n${output}`);
  return wallMs;
}
