// Faults of a process on a host. It is found in /proc by its program's name, which works with any runtime.
import { inTime, runOn, waitOn, type Access, type Cluster } from "../engine/cluster.js";
import type { Drill } from "../engine/drill.js";
import { hostOperation } from "../engine/host-operation.js";
import type { KnownHost } from "../engine/hosts.js";
import { perform } from "../engine/operation.js";
import { NoVerdictError } from "../support/errors.js";
import { asRoot, quote } from "../support/shell.js";
import { notYet } from "../support/wait.js";
import { hostFault, type ActiveFault } from "./host-fault.js";

/** The drill's logins and timers run on these, and on some hosts so does the network. */
const WAY_IN = /^(sshd.*|systemd.*|init|bash|sh|sudo|sleep|flock|setsid|ovs-vswitchd|NetworkManager)$/;

export interface ProcessOnHost {
  host: KnownHost;
  /** The name of its program, such as `etcd` or `kube-apiserver`. */
  process: string;
}

/** Runs `act` with `$pid` for each. */
function forEach(process: string, act: string): string {
  if (WAY_IN.test(process))
    throw new NoVerdictError(`a fault of ${process} could cut the drill's own SSH access`, "Name another process.");
  return `for entry in /proc/[0-9]*; do
  pid=\${entry#/proc/}; read -rd '' program 2>/dev/null <"$entry/cmdline" || continue
  if [ "\${program##*/}" = ${quote(process)} ] && [ "$pid" != 1 ]; then ${act}; fi
done`;
}

export async function processIds(access: Access, { host, process }: ProcessOnHost): Promise<string[]> {
  return (await runOn(access, host, asRoot(forEach(process, 'echo "pid $pid"')))).match(/(?<=^pid )\d+$/gm) ?? [];
}

async function requireRunning(cluster: Cluster, target: ProcessOnHost): Promise<string[]> {
  let pids: string[] = [];
  // After an earlier fault, the kubelet may be backing off.
  const waiting = waitOn(cluster, target.process, cluster.deadlines.wake, async () => {
    pids = await processIds(cluster, target);
    return pids.length > 0 ? undefined : notYet(`${target.process} does not run`);
  });
  if (await inTime(cluster, waiting)) return pids;
  throw new NoVerdictError(
    `no process named ${target.process} runs on ${target.host.name}`,
    "Give the name of its program, without a path.",
  );
}

/** Stops every process of that name with SIGSTOP. `heal` resumes them. */
export async function pause(run: Drill, target: ProcessOnHost & { healAfterMs?: number }): Promise<ActiveFault> {
  const { host, process, healAfterMs } = target;
  await requireRunning(run.cluster, target);
  const isStopped = `grep -qs '^State:.T' "$entry/status"`;
  return hostFault(run, {
    name: "pause",
    title: `${process} on ${host.name}`,
    host,
    healAfterMs,
    // A signal takes a moment to arrive.
    inject: forEach(
      process,
      `kill -STOP "$pid" || exit; for _ in {1..500}; do ${isStopped} && break; sleep 0.01; done`,
    ),
    heal: forEach(process, 'kill -CONT "$pid"'),
    isActive: `${forEach(process, `${isStopped} && exit 0`)}\nexit 1`,
  });
}

/** By their IDs, so that a repeat cannot hit their successors. */
const killProcess = hostOperation<ProcessOnHost & { pids: string[]; number: number }>({
  name: "kill-process",
  host: ({ host }) => host,
  describe: ({ process, pids }) =>
    asRoot(forEach(process, 'case " $* " in *" $pid "*) kill -KILL "$pid" ;; esac'), ...pids),
});

/** Kills every process of that name, and returns once the kubelet or systemd has started as many again. */
export async function restart({ cluster, monitor }: Drill, target: ProcessOnHost, lane = "restart"): Promise<void> {
  const { host, process } = target;
  const pids = await requireRunning(cluster, target);
  await perform(cluster, killProcess, {
    host,
    process,
    pids,
    number: cluster.journal.entriesOf(killProcess).length + 1,
  });
  const endLane = monitor.open("fault", lane, `${process} on ${host.name}`, "Error");
  await waitOn(cluster, `${process} to run again on ${host.name}`, cluster.deadlines.rollout, async () => {
    const now = await processIds(cluster, target);
    if (now.some((pid) => pids.includes(pid))) return notYet("it has not ended yet");
    return now.length >= pids.length ? undefined : notYet("nothing has started it yet");
  });
  endLane();
}
