// Restarts of what caches the API on a host.
import type { SshHost } from "../access/ssh.js";
import type { Cluster } from "../engine/cluster.js";
import { hostOperation } from "../engine/host-operation.js";
import { perform } from "../engine/operation.js";
import { asRoot } from "../support/shell.js";
import { outageOf, type OutageSurvey } from "./outage.js";

/** The hosts that live through the outage and that SSH reaches, the survivor first. */
export const survivingHosts = ({ survivor, workers = [] }: OutageSurvey): SshHost[] =>
  [survivor, ...workers].map(({ name, address }) => ({ name, address }));

/** Journals of the first release name no address: they restarted only the survivor's. */
export const restartKubelet = hostOperation<{ node: string; address?: string }>({
  name: "restart-kubelet",
  describe: () => "sudo -n systemctl restart kubelet.service",
  host: ({ node, address }, { journal }) =>
    address === undefined ? outageOf(journal).survivor : { name: node, address },
});

/** The kubelet starts them again. `containers` is a pattern for their names. */
export const restartContainers = hostOperation<{ node: string; address: string; containers: string }>({
  name: "restart-containers",
  describe: ({ containers }) =>
    asRoot('ids=$(crictl ps -q --name "$1") && { [ -z "$ids" ] || crictl stop -t 0 $ids; }', `^(${containers})$`),
  host: ({ node, address }) => ({ name: node, address }),
});

/** A second restart would list afresh what the drill has written since, and so hide a stale watch. */
export async function restartKubeletOnce(cluster: Cluster, { name, address }: SshHost): Promise<void> {
  if (cluster.journal.isDone(restartKubelet, ({ node }) => node === name)) return;
  await perform(cluster, restartKubelet, { node: name, address });
}
