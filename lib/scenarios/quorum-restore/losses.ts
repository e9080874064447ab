// What a quorum restore that stopped has cost. The journal says what may have happened; the hosts say what did.
import type { Master } from "../../cluster/masters.js";
import { removeMember } from "../../cluster/members.js";
import { markNodeLost } from "../../cluster/nodes.js";
import { outageOf } from "../../cluster/outage.js";
import { askAgain, waitOn, withoutRetries, type Cluster } from "../../engine/cluster.js";
import { hasQuorum, isOn, runsEtcd, viewEtcd } from "../../engine/etcd.js";
import { namesOf } from "../../engine/hosts.js";
import { providerOf } from "../../providers/index.js";
import { notYet, type NotYet } from "../../support/wait.js";
import { kill, victimsDown } from "./kill.js";
import { apiHasQuorum } from "./quorum-loss.js";
import { restoreState, startRestore } from "./restore.js";

export interface Losses {
  /** The victims that have to be replaced, or to rejoin. */
  lost: Master[];
  quorum: boolean;
}

export const struckIn = ({ journal }: Pick<Cluster, "journal">): Master[] =>
  outageOf(journal).victims.filter(({ name }) => journal.entriesOf(kill).some(({ args }) => args.node === name));

export const lastAttempt = ({ journal }: Cluster): number => journal.entriesOf(startRestore).at(-1)?.args.attempt ?? 1;

export const hasLostItsMember = ({ journal }: Cluster, { internalAddresses }: Master): boolean =>
  journal.isDone(removeMember, ({ addresses }) => String(addresses) === String(internalAddresses));

/** Such a victim may answer again, and is still the drill's to finish. */
const isGivenUp = ({ journal }: Cluster, { name, internalAddresses }: Master): boolean =>
  journal.entriesOf(markNodeLost).some(({ args }) => args.node === name) ||
  journal.entriesOf(removeMember).some(({ args }) => String(args.addresses) === String(internalAddresses));

export async function findLosses(cluster: Cluster): Promise<Losses> {
  const { journal, deadlines } = cluster;
  const { survivor, victims } = outageOf(journal);
  // A master that the drill never struck is not its to replace, whatever state it is in.
  if (struckIn(cluster).length === 0) return { lost: [], quorum: true };

  const look = async (): Promise<Losses | NotYet> => {
    const job = await restoreState(cluster, lastAttempt(cluster));
    if (job.state === "running") return { lost: victims, quorum: false };
    const quorum = await hasQuorum(cluster, survivor);
    if (job.state === "exited" && job.code === 0) return { lost: victims, quorum };
    return quorum ? withQuorum(cluster) : withoutQuorum(cluster);
  };
  return waitOn(cluster, "the victims to be either up or down", deadlines.loseQuorum + deadlines.machines, () =>
    look().catch(askAgain),
  );
}

/** Of a host that stays powered on, only its etcd counts: its kubelet may run with nothing left to start. */
async function victimsUp(cluster: Cluster): Promise<Master[]> {
  const { victims, plan } = outageOf(cluster.journal);
  if (providerOf(plan).keepsHosts) {
    const running = await Promise.all(victims.map((victim) => runsEtcd(cluster, victim)));
    return victims.filter((_, index) => running[index]);
  }
  const silent = await victimsDown(cluster, cluster.deadlines.connect);
  return victims.filter((victim) => !silent.includes(victim));
}

async function withoutQuorum(cluster: Cluster): Promise<Losses | NotYet> {
  const { survivor, victims } = outageOf(cluster.journal);
  const up = await victimsUp(cluster);
  // Old members that are left running would form a second cluster beside a restored one.
  if (up.length > 0) return notYet(`etcd on ${survivor.name} has no quorum, although ${namesOf(up)} answers`);
  if (await apiHasQuorum(cluster)) return notYet("the victims do not answer SSH, yet the API still has quorum");
  return { lost: victims, quorum: false };
}

async function withQuorum(cluster: Cluster): Promise<Losses | NotYet> {
  const { journal } = cluster;
  const { survivor, victims, plan } = outageOf(journal);
  const provider = providerOf(plan);
  const struck = struckIn(cluster);
  const [{ members, healthy, failure }, up] = await Promise.all([viewEtcd(cluster, survivor), victimsUp(cluster)]);
  if (failure) return notYet(failure);
  if (!healthy.some((member) => isOn(member, survivor))) return notYet(`etcd on ${survivor.name} is not healthy`);

  // Whatever its script reported, only a restore leaves the survivor with quorum and no victim with a vote.
  const hasVote = (victim: Master): boolean => members.some((member) => !member.isLearner && isOn(member, victim));
  if (journal.entriesOf(startRestore).length > 0 && !victims.some(hasVote)) return { lost: victims, quorum: true };
  const givenUp = struck.filter((victim) => isGivenUp(cluster, victim));
  if (givenUp.length > 0) return { lost: givenUp, quorum: true };

  // Silence on SSH is not enough: a master whose etcd member is healthy is alive.
  const lost = struck.filter((victim) => !up.includes(victim) && !healthy.some((member) => isOn(member, victim)));
  if (lost.length > 1) return notYet("both victims seem down, yet etcd had quorum");
  for (const victim of struck.filter((one) => !lost.includes(one))) {
    const dying = await provider.isUnderWay?.(withoutRetries(cluster), victim).catch(() => true);
    if (dying) return notYet(`${victim.name} is still on its way down`);
  }
  return { lost, quorum: true };
}
