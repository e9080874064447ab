import type { Kill } from "../config/plan.js";
import { messageOf, NoVerdictError, remedyOf } from "../support/errors.js";
import type { Cluster } from "./cluster.js";
import { pauseHealthChecks } from "./health-checks.js";
import { MACHINE_CONTROLLER, skipDrain, suspendActiveMachineSet } from "./machines.js";
import { namesOf, type Master } from "./masters.js";
import { defineOperation, perform } from "./operation.js";
import { place, podsOf } from "./placement.js";
import { providerOf } from "./providers/index.js";

export const kill = defineOperation<{ method: Kill; node: string }>({
  name: "kill",
  describe: ({ method, node }) => `${method} ${node}`,
  apply: (cluster, { node }) => providerOf(cluster.journal.outage.plan).kill(cluster, cluster.journal.victim(node)),
});

/** What must be in the backup, so that it still holds after the restore. */
export async function prepareKill(cluster: Cluster, method: Kill): Promise<void> {
  const { survivor, victims } = cluster.journal.outage;
  await pauseHealthChecks(cluster, [survivor, ...victims]);
  if (method !== "machine-delete") return;
  // On a victim, the machine controller would end itself before it reached the other one.
  if (await podsOf(cluster, MACHINE_CONTROLLER)) await place(cluster, MACHINE_CONTROLLER, [survivor]);
}

export async function victimsDown(cluster: Cluster, silenceMs: number): Promise<Master[]> {
  const { victims, plan } = cluster.journal.outage;
  const down = await Promise.all(victims.map((victim) => providerOf(plan).isDown(cluster, victim, silenceMs)));
  return victims.filter((_, index) => down[index]);
}

export async function killVictims(cluster: Cluster, method: Kill): Promise<void> {
  const { victims } = cluster.journal.outage;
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
