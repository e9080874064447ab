import { awaitDetached } from "../access/detached.js";
import type { SshHost } from "../access/ssh.js";
import type { Access } from "./cluster.js";

const SHOWN_CHARACTERS = 120;

/** Waits for a command that runs detached from the connection, and shows the last line that it has printed. */
export function awaitJob(
  access: Access,
  host: SshHost,
  { folder, ...deadline }: { folder: string; what: string; timeoutMs: number },
): Promise<{ code: number; output: string }> {
  const { ssh, deadlines, report } = access;
  if (access.dryRun) return Promise.resolve({ code: 0, output: "" });
  return awaitDetached(ssh, host, folder, {
    ...deadline,
    intervalMs: deadlines.poll,
    onOutput: (text) => report(text.trim().split("\n").at(-1)?.slice(0, SHOWN_CHARACTERS) ?? ""),
  });
}
