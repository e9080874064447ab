// Asking etcd, and the faults that are etcd's own.
import type { CommandResult } from "../access/ssh.js";

import { unlessDry, waitOn, type Cluster } from "../engine/cluster.js";
import type { Drill } from "../engine/drill.js";
import { briefly, etcdctl, etcdctlCommand, localRevision } from "../engine/etcd.js";
import { namesOf, type KnownMaster } from "../engine/hosts.js";
import { defineOperation, perform } from "../engine/operation.js";
import { NoVerdictError } from "../support/errors.js";
import { notYet } from "../support/wait.js";
import { restart } from "./processes.js";

/** etcdctl against one master's own member. It is not journalled, and it is not repeated if its answer is lost. */
export function etcdctlOn(cluster: Cluster, member: KnownMaster, ...args: string[]): Promise<CommandResult> {
  return cluster.ssh.run(member, etcdctlCommand(member, ...args), { timeoutMs: cluster.deadlines.command });
}

/** The raft term in which a member says that it leads. */
async function termAsLeader(cluster: Cluster, member: KnownMaster): Promise<number | undefined> {
  const { stdout } = await etcdctl(briefly(cluster), member, "endpoint", "status", "-w", "json");
  // As text, since the IDs do not fit a number.
  const [own, leader, term] = ["member_id", "leader", "raftTerm"].map(
    (field) => new RegExp(`"${field}":(\\d+)`).exec(stdout)?.[1],
  );
  return own !== undefined && own === leader ? Number(term) : undefined;
}

function awaitLeader(
  cluster: Cluster,
  members: KnownMaster[],
  withinMs = cluster.deadlines.command,
  afterTerm = 0,
): Promise<{ leader: KnownMaster; term: number }> {
  return waitOn(cluster, `a leader of etcd among ${namesOf(members)}`, withinMs, async () => {
    const terms = await Promise.all(members.map(async (member) => (await termAsLeader(cluster, member)) ?? 0));
    // One that was cut off goes on leading an old term for a moment.
    const term = Math.max(...terms);
    return term > afterTerm ? { leader: members[terms.indexOf(term)] as KnownMaster, term } : notYet("none leads");
  });
}

/** Waits until one of these members leads. */
export async function etcdLeader(cluster: Cluster, members: KnownMaster[], withinMs?: number): Promise<KnownMaster> {
  if (!cluster.dryRun) return (await awaitLeader(cluster, members, withinMs)).leader;
  const standIn = members[0] as KnownMaster;
  cluster.dryRun.commands.push({
    op: "note",
    on: "etcd",
    command: `# etcd's leader is not known in advance, so this list assumes ${standIn.name}`,
  });
  return standIn;
}

/** Returns the master whose etcd it killed, once that runs again and there has been an election. */
export async function killEtcdLeader(run: Drill, members: KnownMaster[]): Promise<KnownMaster> {
  const { cluster } = run;
  const { leader, term } = cluster.dryRun
    ? { leader: await etcdLeader(cluster, members), term: 0 }
    : await awaitLeader(cluster, members);
  await restart(run, { host: leader, process: "etcd" }, "leader-kill");
  await awaitLeader(cluster, members, cluster.deadlines.command, term);
  return leader;
}

const compaction = defineOperation<{ member: KnownMaster; revision: number; number: number }>({
  name: "compact-etcd",
  describe: ({ member, revision }) =>
    etcdctlCommand(member, "compaction", String(revision || "<the current revision>")),
  planned: ({ member }) => ({ on: member.name }),
  // It fails where an API server has compacted further meanwhile, so only the proof counts.
  apply: (cluster, { member, revision }) => etcdctl(cluster, member, "compaction", String(revision)),
});

/** Drops etcd's history up to now. No data is lost, and there is nothing to heal. */
export async function compact({ cluster, monitor }: Drill, member: KnownMaster): Promise<void> {
  const revision = await unlessDry(cluster, () => localRevision(cluster, member), 0);
  if (revision === undefined)
    throw new NoVerdictError(`etcd on ${member.name} does not answer, so it was not compacted`);
  await perform(cluster, compaction, { member, revision, number: cluster.journal.entriesOf(compaction).length + 1 });
  const endLane = monitor.open("fault", "compact", `up to revision ${revision}`, "Warning");
  const { stderr } = await etcdctl(cluster, member, "get", "health", "--keys-only", `--rev=${revision - 1}`);
  endLane();
  if (cluster.dryRun || stderr.includes("required revision has been compacted")) return;
  throw new NoVerdictError(
    `etcd on ${member.name} was not seen to be compacted up to revision ${revision}: ${stderr.trim() || "it still has the one before"}`,
  );
}
