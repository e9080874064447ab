// A fault that is three shell commands on one host. The journal holds them, so `recover` needs no suite to undo it.
import { randomBytes } from "node:crypto";
import type { CommandResult } from "../access/ssh.js";
import { SshError } from "../access/ssh-errors.js";
import { tryOn, unlessDry, waitOn, withoutRetries, type Cluster } from "../engine/cluster.js";
import type { Drill } from "../engine/drill.js";
import type { KnownHost } from "../engine/hosts.js";
import type { JournalEntry } from "../engine/journal-record.js";
import { defineOperation, perform, revert, undoEntry, type Operation } from "../engine/operation.js";
import { at, paths } from "../objects/paths.js";
import type { Node } from "../objects/types.js";
import { formatDuration, minutes } from "../support/duration.js";
import { NoVerdictError } from "../support/errors.js";
import { asRoot } from "../support/shell.js";
import { notYet } from "../support/wait.js";

const USUAL_HEAL_AFTER_MS = minutes(5);
const LONGEST_HEAL_AFTER_MS = minutes(24 * 60);

export interface HostFault {
  /** Its lane in the report, and what it is in a few words. */
  name: string;
  title?: string;
  host: KnownHost;
  /** Each is run by bash as root, and must do no harm if it runs twice. `isActive` exits 0 for yes and 1 for no. */
  inject: string;
  heal: string;
  isActive: string;
  /** The host then runs `heal` by itself. Default: 5 minutes. */
  healAfterMs?: number;
}

export interface ActiveFault {
  /** Returns once it is seen to be healed. What a suite does not heal is healed when its run ends. */
  heal: () => Promise<void>;
}

interface Args extends Required<Omit<HostFault, "title">> {
  folder: string;
}

/** One at a time, so that a heal cannot slip in between the start of the timer and the fault. */
const LOCKED = "exec 9</run && flock -w 20 9 || exit";

/** It ends when the drill has healed the fault and removed its folder. A reboot takes both away. */
const TIMER = `folder=$1 seconds=$2 heal=$3 active=$4
until [ "$SECONDS" -ge "$seconds" ]; do [ -d "$folder" ] || exit 0; sleep 1; done
while [ -d "$folder" ]; do
  (${LOCKED}; bash -c "$heal" 9<&-; bash -c "$active" 9<&-; [ $? = 1 ] && rm -rf -- "$folder") || sleep 1
done`;

/** The timer starts first, so that the fault is never without one. */
const INJECT = `folder=$1 seconds=$2 inject=$3 heal=$4 active=$5 timer=$6
${LOCKED}
[ ! -e "$folder.cancelled" ] || { rm -- "$folder.cancelled"; echo "it was cancelled"; exit 1; }
if [ ! -e "$folder/timer" ]; then
  mkdir -p -m 700 -- "$folder" || exit
  setsid bash -c ': >"$1/timer"; '"$timer" timer "$folder" "$seconds" "$heal" "$active" </dev/null >/dev/null 2>&1 9<&- &
  while [ ! -e "$folder/timer" ] && kill -0 $! 2>/dev/null; do sleep 0.01; done
  [ -e "$folder/timer" ] || { echo "the timer that would heal it did not start"; exit 1; }
fi
bash -c "$inject" 9<&-`;

/**
 * A heal may fail for a fault that is gone already, so only the look afterwards counts. An injection that was not seen
 * to end may still be on its way, and must then find that it is too late.
 */
const HEAL = `folder=$1 heal=$2 active=$3 state=$4
${LOCKED}
[ "$state" != planned ] || [ -d "$folder" ] || : >"$folder.cancelled" || exit
bash -c "$heal" 9<&-; bash -c "$active" 9<&-
case $? in 1) rm -rf -- "$folder" ;; 0) echo "it is still in effect"; exit 1 ;; *) exit 1 ;; esac`;

const hostFaultOperation: Operation<Args> = defineOperation<Args>({
  name: "host-fault",
  undone: "first",
  describe: ({ inject, healAfterMs }) =>
    `${inject}\n# as root; the host heals it by itself after ${formatDuration(healAfterMs)}`,
  planned: ({ host }) => ({ on: host.name }),
  describeUndo: ({ heal }) => heal,
  async apply(cluster, { name, host, folder, inject, heal, isActive, healAfterMs }) {
    const command = asRoot(INJECT, folder, String(Math.ceil(healAfterMs / 1000)), inject, heal, isActive, TIMER);
    const result = await tryOn(cluster, host, command);
    if (result.code !== 0) throw new NoVerdictError(`the ${name} failed on ${host.name}: ${outputOf(result)}`);
  },
  undo: (cluster, { name, host, folder, heal, isActive }) =>
    waitOn(cluster, `the ${name} on ${host.name} to be healed`, cluster.deadlines.reboot, async () => {
      const command = asRoot(HEAL, folder, heal, isActive, entryOf(cluster, folder)?.state ?? "");
      const result = await tryOn(withoutRetries(cluster), host, command).catch((error: unknown) => {
        if (!(error instanceof SshError)) throw error;
        return error;
      });
      if (!(result instanceof SshError)) return result.code === 0 ? undefined : notYet(outputOf(result));
      return (await isReplaced(cluster, host)) ? undefined : notYet(result.message);
    }),
});

function entryOf({ journal }: Cluster, folder: string): JournalEntry | undefined {
  return journal.entriesOf(hostFaultOperation).find(({ args }) => args.folder === folder);
}

const outputOf = ({ code, stdout, stderr }: CommandResult): string => `${stdout}${stderr}`.trim() || `exit ${code}`;

/** A host whose Node is gone took the fault with it. While the API is away, that is not known. */
function isReplaced(cluster: Cluster, { name, nodeUid }: KnownHost): Promise<boolean> {
  const asking = withoutRetries(cluster).kube.get<Node>(at(paths.nodes, name));
  return asking.then(
    (node) => Boolean(nodeUid) && node?.metadata.uid !== nodeUid,
    () => false,
  );
}

async function isInEffect(cluster: Cluster, { name, host, isActive }: HostFault): Promise<boolean> {
  const result = await tryOn(cluster, host, asRoot('bash -c "$1"; echo "exit $?"', isActive));
  const answer = /exit ([01])\n?$/.exec(result.stdout)?.[1];
  if (answer !== undefined) return answer === "0";
  throw new NoVerdictError(`${host.name} cannot say whether the ${name} is in effect: ${outputOf(result)}`);
}

export const faultsSoFar = ({ journal }: Cluster): number => journal.entriesOf(hostFaultOperation).length;

/** Heals those that are in effect, even one whose injection did not return. */
export const healHostFaults = (cluster: Cluster): Promise<void> => revert(cluster, hostFaultOperation);

/** Journals a fault, starts the timer that heals it, injects it and proves it. */
export async function hostFault({ cluster, monitor }: Drill, fault: HostFault): Promise<ActiveFault> {
  const { name, host, inject, heal, isActive, healAfterMs = USUAL_HEAL_AFTER_MS } = fault;
  const { journal } = cluster;
  if (![name, inject, heal, isActive].every((text) => typeof text === "string" && text.trim())) {
    throw new NoVerdictError("a fault lacks its name, or one of inject, heal and isActive", "Give each as text.");
  }
  if (!(healAfterMs > 0 && healAfterMs <= LONGEST_HEAL_AFTER_MS)) {
    throw new NoVerdictError(
      `the ${name} would heal by itself after ${healAfterMs} ms`,
      "Give healAfterMs above 0, and up to a day.",
    );
  }
  // Its heal would otherwise take back what is not the drill's.
  if (await unlessDry(cluster, () => isInEffect(cluster, fault), false)) {
    throw new NoVerdictError(`the ${name} is in effect on ${host.name} already`, "Find out why. It was left as it is.");
  }
  journal.update({ hostKeys: { ...journal.data.hostKeys, ...cluster.ssh.hostKeys() } });

  const folder = `/run/quorum-drill-${journal.data.runId}-${faultsSoFar(cluster) + 1}-${randomBytes(2).toString("hex")}`;
  const startedMs = Date.now();
  await perform(cluster, hostFaultOperation, { name, host, folder, inject, heal, isActive, healAfterMs });
  const endLane = monitor.open("fault", name, fault.title ?? `${name} on ${host.name}`, "Error");
  if (!(await unlessDry(cluster, () => isInEffect(cluster, fault), true))) {
    throw new NoVerdictError(`the ${name} was injected on ${host.name}, and is not in effect`);
  }
  return {
    async heal() {
      const entry = entryOf(cluster, folder);
      if (!entry || entry.state === "undone") return;
      const isLate = Date.now() - startedMs >= healAfterMs;
      await undoEntry(cluster, entry);
      endLane();
      if (!isLate || cluster.dryRun) return;
      throw new NoVerdictError(
        `${host.name} had healed the ${name} by itself after ${formatDuration(healAfterMs)}, so it did not last as planned`,
        "Give a longer healAfterMs.",
      );
    },
  };
}
