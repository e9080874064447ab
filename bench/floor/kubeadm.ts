import type { SshHost } from "../../lib/access/ssh.js";
import { STOP_SERVICES } from "../../lib/cluster/services.js";
import { ETCDCTL } from "../../lib/distributions/kubeadm/files.js";
import { fitAddOns } from "../../lib/lab/kubeadm/add-ons.js";
import { INSTALLER } from "../../lib/lab/kubeadm/configuration.js";
import { at, paths } from "../../lib/objects/paths.js";
import { isReady } from "../../lib/objects/read.js";
import type { Node } from "../../lib/objects/types.js";
import { minutes } from "../../lib/support/duration.js";
import { asRoot, commandLine } from "../../lib/support/shell.js";
import { notYet, waitFor } from "../../lib/support/wait.js";
import { RESET, withBareHosts, type BareHosts } from "./kubeadm-hosts.js";
import { Phases, type Floor } from "./phases.js";

const DATA = "/var/lib/etcd";
const IN_ETCD = `crictl exec "$(crictl ps -q --name '^etcd$')"`;

const kubeadm = (verb: string): string => asRoot(`kubeadm ${verb} --config=${INSTALLER}/kubeadm.yaml >/dev/null`);

/** The tools are in the etcd container, so the data folder is made while that runs. */
const backUp = ({ name, address }: SshHost): string =>
  asRoot(`set -e; ${IN_ETCD} ${commandLine(ETCDCTL)} snapshot save ${DATA}/snapshot.db
${IN_ETCD} etcdutl snapshot restore ${DATA}/snapshot.db --data-dir=${DATA}/restored --initial-cluster-token=restored \\
  --name=${name} --initial-cluster=${name}=https://${address}:2380 --initial-advertise-peer-urls=https://${address}:2380`);

const RESTORE = asRoot(`set -e; rm -r ${DATA}/member; mv ${DATA}/restored/member ${DATA}; systemctl start kubelet`);

/** Times kubeadm alone: it makes three masters, loses two, restores the third, and joins the two again in turn. */
export const measureKubeadmFloor = (signal: AbortSignal): Promise<Floor> =>
  withBareHosts(signal, (hosts) => loseAndRejoin(hosts, signal));

async function loseAndRejoin(hosts: BareHosts, signal: AbortSignal): Promise<Floor> {
  const { api } = hosts;
  const [survivor, ...victims] = hosts.all;
  const onVictims = (command: string): Promise<unknown> => Promise.all(victims.map((one) => hosts.run(one, command)));
  const poll = (what: string, probe: () => Promise<unknown>): Promise<unknown> =>
    waitFor({ what, timeoutMs: minutes(2), intervalMs: 100, signal }, () =>
      probe().catch((error: Error) => notYet(error.message)),
    );
  const threeReady = (): Promise<unknown> =>
    poll("three Ready Nodes", async () => {
      const ready = (await api.list<Node>(paths.nodes)).filter(isReady).length;
      return ready === 3 || notYet(`${ready} Ready`);
    });
  const restore = async (): Promise<void> => {
    await hosts.run(survivor, STOP_SERVICES);
    await hosts.run(survivor, RESTORE);
    await poll("the restored API server", () => api.send("GET", "/readyz"));
    // kubeadm refuses the name of a Node that reads as Ready.
    for (const { name } of victims) await api.delete(at(paths.nodes, name));
  };

  const phases = new Phases();
  const { phase } = phases;
  await phase("kubeadm init", hosts.run(survivor, kubeadm("init")));
  await phase(
    "fit kube-proxy and CoreDNS to the hosts",
    poll("the add-ons", () => fitAddOns(api)),
  );
  await phase("two masters join at once", onVictims(kubeadm("join")).then(threeReady));
  phases.endStart();
  await phase("save a snapshot", hosts.run(survivor, backUp(survivor)));
  await phase("stop two masters", onVictims(STOP_SERVICES));
  await phase("restore the survivor, and reset the others", Promise.all([restore(), onVictims(RESET)]));
  for (const victim of victims) await phase(`${victim.name} joins again`, hosts.run(victim, kubeadm("join")));
  await phase("three Nodes are Ready", threeReady());
  return phases.floor;
}
