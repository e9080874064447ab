import { seconds } from "../support/duration.js";
import { DeadlineError, NoVerdictError } from "../support/errors.js";
import { commandLine } from "../support/shell.js";
import { notYet, waitFor } from "../support/wait.js";
import { type Ssh, SshError, type SshHost } from "./ssh.js";

export type DetachedState =
  { state: "absent" | "running" | "lost"; output: string } | { state: "exited"; code: number; output: string };

export interface AwaitOptions {
  /** Completes "timed out waiting for …". */
  what: string;
  timeoutMs: number;
  intervalMs: number;
  /** Gets each piece of the output once, in order. */
  onOutput?: (text: string) => void;
}

const SCRIPT_TIMEOUT_MS = seconds(60);

/** Names a live process so that no other is taken for it, not after a reboot either: boot ID, PID and start time. */
const IDENTIFY = `
identify() {
  local stat boot
  { read -r stat <"/proc/$1/stat"; } 2>/dev/null || return 0
  read -r boot </proc/sys/kernel/random/boot_id || return
  set -- "$1" \${stat##*) }
  [ "$2" = Z ] || echo "$1:\${21}:$boot"
}`;

// The runner claims the folder itself, once it is detached, in one atomic step that also records who it is.
// So wherever the connection is cut, the folder is either unclaimed or has a runner that needs no connection.
const RUNNER = `${IDENTIFY}
me=$(identify $$) && ln -sT "$me" "$1/owner" || exit
sync -- "$1"
bash -c "$2" >"$1/output" 2>&1
echo $? >"$1/exit.new"
sync -- "$1/output" "$1/exit.new"
mv -- "$1/exit.new" "$1/exit"`;

const START = `
(umask 077 && mkdir -p -- "$1") || exit
[ -L "$1/owner" ] && exit
setsid bash -c "$3" runner "$1" "$2" </dev/null >/dev/null 2>&1 &
while [ ! -L "$1/owner" ] && kill -0 $! 2>/dev/null; do sleep 0.01; done
[ -L "$1/owner" ] || { echo "cannot write there, or setsid is missing" >&2; exit 1; }`;

// The process is looked at before the exit file, and both before the output, so that a command
// that ends meanwhile is neither taken for lost nor reported with part of its output.
const INSPECT = `${IDENTIFY}
if [ -d "$1" ] && [ ! -x "$1" ]; then echo "permission denied" >&2; exit 1; fi
state=absent
if [ -L "$1/owner" ]; then
  owner=$(readlink -- "$1/owner") && now=$(identify "\${owner%%:*}") || exit
  if [ "$now" = "$owner" ]; then state=running; else state=lost; fi
  if [ -s "$1/exit" ]; then state="exited $(cat -- "$1/exit")"; fi
fi
echo "detached-state: $state"
if [ -e "$1/output" ]; then cat -- "$1/output"; fi`;

/** Starts `command` so that it outlives the connection, exactly once for each `folder`, however often it is called. */
export async function startDetached(
  ssh: Ssh,
  host: SshHost,
  { folder, command }: { folder: string; command: string },
): Promise<void> {
  const { code, stderr } = await runScript(ssh, host, START, folder, command, RUNNER);
  if (code !== 0) throw new NoVerdictError(`cannot start a command in ${folder} on ${host.name}: ${stderr.trim()}`);
}

/** `lost` means that the process is gone and left no exit status, as after a reboot. */
export async function detachedState(ssh: Ssh, host: SshHost, folder: string): Promise<DetachedState> {
  const { code, stdout, stderr } = await runScript(ssh, host, INSPECT, folder);
  // A login script may print something first.
  const [, state, exit, output = ""] =
    /detached-state: (?:(absent|running|lost)|exited (\d+))\n(.*)/s.exec(stdout) ?? [];
  if (code === 0 && exit) return { state: "exited", code: Number(exit), output };
  if (code === 0 && state) return { state: state as "absent" | "running" | "lost", output };
  throw new NoVerdictError(`cannot read ${folder} on ${host.name}: ${stderr.trim() || `exit ${code}`}`);
}

/** Waits for the exit, through any loss of the connection that ends before the deadline. */
export function awaitDetached(
  ssh: Ssh,
  host: SshHost,
  folder: string,
  { onOutput, ...deadline }: AwaitOptions,
): Promise<{ code: number; output: string }> {
  let reported = 0;
  return waitFor({ ...deadline, signal: ssh.options.signal }, async (signal) => {
    let seen: DetachedState;
    try {
      seen = await detachedState(ssh.with({ signal, retryForMs: 0 }), host, folder);
    } catch (error) {
      const canPass = error instanceof DeadlineError || (error instanceof SshError && error.problem === "unreachable");
      if (canPass && !signal.aborted) return notYet(error.message);
      throw error;
    }

    // A running command may be half-way through writing a character.
    const output = seen.state === "running" ? seen.output.replace(/\uFFFD$/, "") : seen.output;
    if (output.length > reported) onOutput?.(output.slice(reported));
    reported = Math.max(reported, output.length);

    if (seen.state === "exited") return { code: seen.code, output };
    const lastLine = output.trimEnd().split("\n").at(-1) || "no output";
    if (seen.state === "running") return notYet(`still running on ${host.name}: ${lastLine}`);
    const problem =
      seen.state === "absent" ? "was never started" : `is gone with no exit status, as after a reboot (${lastLine})`;
    throw new NoVerdictError(`waiting for ${deadline.what}: the command in ${folder} on ${host.name} ${problem}`);
  });
}

function runScript(ssh: Ssh, host: SshHost, script: string, ...args: string[]): ReturnType<Ssh["run"]> {
  const options = { stdin: script, timeoutMs: SCRIPT_TIMEOUT_MS, repeatable: true };
  return ssh.run(host, commandLine(["bash", "-s", "--", ...args]), options);
}
