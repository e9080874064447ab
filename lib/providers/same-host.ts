// `--kill stop-services`: the victims stay powered on, and rejoin as themselves.
import type { Master } from "../cluster/masters.js";
import { outageOf, victimNamed } from "../cluster/outage.js";
import { spareFolderOf } from "../cluster/scripts.js";
import { servicesAreStopped, STOP_SERVICES, stopServicesIfRunning } from "../cluster/services.js";
import { hostFolderOf, procedureOf } from "../distributions/index.js";
import type { Situation } from "../distributions/restore-procedure.js";
import { runOn, type Cluster } from "../engine/cluster.js";
import { hostOperation } from "../engine/host-operation.js";
import { perform } from "../engine/operation.js";
import { commandLine } from "../support/shell.js";
import type { Provider } from "./provider.js";

export const removeSpareCommand = (situation: Situation): string =>
  commandLine(["sudo", "-n", "rm", "-rf", "--", spareFolderOf(situation.runId), hostFolderOf(situation)]);

/** Two old members that ran again would form a second cluster. Their data is deleted only when the cluster is whole. */
export const setAside = hostOperation<{ node: string; command: string }>({
  name: "set-aside",
  undone: "last",
  describe: ({ command }) => command,
  host: ({ node }, { journal }) => victimNamed(journal, node),
  describeUndo: (_, { journal }) => removeSpareCommand(outageOf(journal)),
  undo: (cluster, { node }) =>
    runOn(cluster, victimNamed(cluster.journal, node), removeSpareCommand(outageOf(cluster.journal))),
});

export const isSetAside = ({ journal }: Cluster, { name }: Master): boolean =>
  journal.isDone(setAside, ({ node }) => node === name);

/** Once only: later it would stop a master that has rejoined. A host that was rebooted runs its services again. */
export async function retireControlPlane(cluster: Cluster, victim: Master): Promise<void> {
  if (isSetAside(cluster, victim)) return;
  await stopServicesIfRunning(cluster, victim);
  const outage = outageOf(cluster.journal);
  const command = procedureOf(outage).setAsideCommand(outage, victim, spareFolderOf(outage.runId));
  await perform(cluster, setAside, { node: victim.name, command });
}

export async function rejoinSameHost(cluster: Cluster, victim: Master): Promise<string> {
  await retireControlPlane(cluster, victim);
  await procedureOf(outageOf(cluster.journal)).rejoin(cluster, victim);
  return victim.name;
}

export const sameHost: Provider = {
  describeKill: ({ name }) => ({ on: name, command: STOP_SERVICES }),
  kill: (cluster, victim) => runOn(cluster, victim, STOP_SERVICES),
  isDown: servicesAreStopped,
  keepsHosts: true,
  bringBack: rejoinSameHost,
};
