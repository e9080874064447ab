import { pauseHealthChecks } from "../../cluster/health-checks.js";
import { MACHINE_CONTROLLER, skipDrain, suspendActiveMachineSet } from "../../cluster/machines.js";
import type { Master } from "../../cluster/masters.js";
import { outageOf, victimNamed } from "../../cluster/outage.js";
import type { Kill } from "../../cluster/outage-plan.js";
import { place, podsOf } from "../../cluster/placement.js";
import type { Cluster } from "../../engine/cluster.js";
import { namesOf } from "../../engine/hosts.js";
import { defineOperation, perform } from "../../engine/operation.js";
import { providerOf } from "../../providers/index.js";
import { messageOf, NoVerdictError, remedyOf } from "../../support/errors.js";

export const kill = defineOperation<{ method: Kill; node: string }>({
  name: "kill",
  describe: ({ method, node }) => `${method} ${node}`,
  planned: ({ node }, { journal }) => providerOf(outageOf(journal).plan).describeKill(victimNamed(journal, node)),
  apply: (cluster, { node }) =>
    providerOf(outageOf(cluster.journal).plan).kill(cluster, victimNamed(cluster.journal, node)),
});

/** What must be in the backup, so that it still holds after the restore. */
export async function prepareKill(cluster: Cluster, method: Kill): Promise<void> {
  const { survivor, victims } = outageOf(cluster.journal);
  await pauseHealthChecks(cluster, [survivor, ...victims]);
  if (method !== "machine-delete") return;
  // On a victim, the machine controller would end itself before it reached the other one.
  if (await podsOf(cluster, MACHINE_CONTROLLER)) await place(cluster, MACHINE_CONTROLLER, [survivor]);
}

export async function victimsDown(cluster: Cluster, silenceMs: number): Promise<Master[]> {
  const { victims, plan } = outageOf(cluster.journal);
  const down = await Promise.all(victims.map((victim) => providerOf(plan).isDown(cluster, victim, silenceMs)));
  return victims.filter((_, index) => down[index]);
}

export async function killVictims(cluster: Cluster, method: Kill): Promise<void> {
  const { victims } = outageOf(cluster.journal);
  if (method === "machine-delete") {
    await suspendActiveMachineSet(cluster);
    for (const { machineName } of victims) await perform(cluster, skipDrain, { name: machineName });
  }
  for (const [index, victim] of victims.entries()) {
    try {
      await perform(cluster, kill, { method, node: victim.name });
    } catch (error) {
      if (cluster.signal.aborted) throw error;
      const state = index === 0 ? "No master was killed" : `${namesOf(victims.slice(0, index))} is down`;
      throw new NoVerdictError(
        `the kill of ${victim.name} was rejected. ${state}, and no restore was tried:\n${messageOf(error)}`,
        remedyOf(error),
      );
    }
  }
}
