// The kubelet and the containers of a victim that stays powered on.
import type { SshHost } from "../access/ssh.js";
import { runOn, unlessDry, type Access, type Cluster } from "../engine/cluster.js";
import { hostOperation } from "../engine/host-operation.js";
import { perform, type Operation } from "../engine/operation.js";
import { asRoot } from "../support/shell.js";
import { outageOf, victimNamed } from "./outage.js";

/**
 * etcd goes first, so that the outage starts at a known moment. What holds a virtual address gets time to give it up:
 * killed, it would leave the address on a host that still answers for it. A stop fails for a container that has just
 * ended, so only the last listing counts.
 */
export const STOP_SERVICES = asRoot(`systemctl stop kubelet.service || exit
stop() { crictl ps -q --name "$2" | xargs -r -n 8 -P 8 crictl stop -t "$1" >/dev/null; }
stop 0 '^(etcd|kube-apiserver)$'
stop 10 '^(keepalived|kube-vip)$'
for pass in 1 2 3; do
  stop 0 .
  left=$(crictl ps -q) || exit
  [ -n "$left" ] || exit 0
done
echo "these containers still run: $left"; exit 1`);

const STOPPED = "no kubelet and no container runs";
const PROBE = asRoot(`state=$(systemctl is-active kubelet.service); left=$(crictl ps -q) || exit
case $state in
  "") echo "systemctl gave no state" >&2; exit 1 ;;
  inactive | failed) [ -n "$left" ] || echo "${STOPPED}" ;;
esac`);

export async function servicesAreStopped(access: Access, host: SshHost): Promise<boolean> {
  return (await runOn(access, host, PROBE)).includes(STOPPED);
}

const onVictim = (name: string, command: string): Operation<{ node: string }> =>
  hostOperation({ name, describe: () => command, host: ({ node }, { journal }) => victimNamed(journal, node) });

export const stopServices = onVictim("stop-services", STOP_SERVICES);
export const startKubelet = onVictim("start-kubelet", "sudo -n systemctl start kubelet.service");

export async function stopServicesIfRunning(cluster: Cluster, victim: SshHost): Promise<void> {
  const wereStopped = outageOf(cluster.journal).plan.kill === "stop-services";
  if (!(await unlessDry(cluster, () => servicesAreStopped(cluster, victim), wereStopped)))
    await perform(cluster, stopServices, { node: victim.name });
}
