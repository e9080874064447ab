// Victims that run again after a restore. With their old data, two of them are a second cluster behind the same API.
import { SshError } from "../../access/ssh.js";
import type { Master } from "../../cluster/masters.js";
import { removeMember } from "../../cluster/members.js";
import { outageOf } from "../../cluster/outage.js";
import { stopServicesIfRunning } from "../../cluster/services.js";
import { askAgain, runOn, waitOn, withoutRetries, type Cluster } from "../../engine/cluster.js";
import { isOn, requireMembers } from "../../engine/etcd.js";
import { namesOf } from "../../engine/hosts.js";
import { perform } from "../../engine/operation.js";
import { addressesOf } from "../../objects/read.js";
import { providerOf } from "../../providers/index.js";
import { isSetAside, retireControlPlane } from "../../providers/same-host.js";
import { notYet } from "../../support/wait.js";
import { newMachines } from "./replace.js";

async function removeMemberOn(cluster: Cluster, victim: Master): Promise<void> {
  const members = await requireMembers(cluster, outageOf(cluster.journal).survivor);
  if (members.some((member) => isOn(member, victim))) {
    await perform(cluster, removeMember, { addresses: victim.internalAddresses });
  }
}

async function isBackWithOldData(cluster: Cluster, victim: Master): Promise<boolean> {
  const { journal, ssh, deadlines } = cluster;
  if (isSetAside(cluster, victim) || journal.data.successors?.[victim.name] !== undefined) return false;
  if (!(await ssh.answers(victim, deadlines.silence))) return false;
  // A host that was installed anew may have been given the old host key.
  return (await runOn(cluster, victim, "cat /etc/machine-id")).includes(victim.machineId ?? "");
}

/** Stops each such victim, and returns them. It needs no API, since a call might reach either cluster. */
export function fenceVictims(cluster: Cluster): Promise<Master[]> {
  const { victims, plan } = outageOf(cluster.journal);
  const quick = withoutRetries(cluster);
  const fenced = new Set<Master>();
  const fence = async (): Promise<Master[]> => {
    const answers = await Promise.all(victims.map((victim) => isBackWithOldData(quick, victim)));
    for (const victim of victims.filter((_, index) => answers[index])) {
      fenced.add(victim);
      // While it still runs: of two voters, one that has stopped can no longer be removed.
      await removeMemberOn(quick, victim);
      await stopServicesIfRunning(quick, victim);
      await removeMemberOn(quick, victim);
      if (providerOf(plan).bringBack) await retireControlPlane(quick, victim);
    }
    return [...fenced];
  };
  return waitOn(cluster, `${namesOf(victims)} to be down or fenced`, cluster.deadlines.machines, () =>
    // A host may be half-way up, or on its way down.
    fence().catch((error: unknown) =>
      error instanceof SshError && error.problem === "unreachable" ? notYet(error.message) : askAgain(error),
    ),
  );
}

/** The etcd operator may have added one for a victim that ran for a while, and adds no other until that one is gone. */
export async function removeStrayMembers(cluster: Cluster, deleted: Master[]): Promise<void> {
  const reused = (await newMachines(cluster)).flatMap((machine) => addressesOf(machine, "InternalIP"));
  for (const victim of deleted) {
    if (!victim.internalAddresses.some((address) => reused.includes(address))) await removeMemberOn(cluster, victim);
  }
}
