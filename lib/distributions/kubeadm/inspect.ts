// What a quorum restore needs of kubeadm's masters, read from the hosts themselves.
import type { Master, MasterRoles, StaticLayout } from "../../cluster/masters.js";
import type { Scripts } from "../../cluster/scripts.js";
import { runOn, type Access } from "../../engine/cluster.js";
import { RefusedError, UnmetNeedError } from "../../support/errors.js";
import { asRoot } from "../../support/shell.js";
import { flagIn, MANIFESTS } from "./files.js";

/** kubeadm's etcd image has no shell. Up to etcd 3.5 it may have no etcdutl either, and etcdctl then does its work. */
export const FIND_TOOL = `etcd=$(crictl ps -q --name '^etcd$' | head -n 1)
tool=etcdutl; crictl exec "$etcd" etcdutl version >/dev/null 2>&1 || tool=etcdctl`;

const PROBE = `cd ${MANIFESTS} || exit
grep -hE -- '--(name|data-dir|initial-advertise-peer-urls|advertise-address)=' etcd.yaml kube-apiserver.yaml
grep -h -- --secure-port= kube-apiserver.yaml
for program in kubeadm crictl; do command -v $program >/dev/null || echo "lacks the program $program"; done
for file in admin.conf pki/ca.key pki/etcd/ca.key; do [ -s ../$file ] || echo "lacks /etc/kubernetes/$file"; done
endpoint=$(sed -nE 's|^ *server: https://||p' ../admin.conf | sed -E 's/:[0-9]+$//' | tr -d '[]')
resolved=$(getent ahosts "$endpoint") || echo "lacks an address from getent for the API endpoint $endpoint"
for address in $endpoint $(echo "$resolved" | cut -d " " -f 1); do echo "endpoint $address"; done`;

/** Only the survivor restores. */
const PROBE_TOOL = `${FIND_TOOL}
crictl exec "$etcd" $tool snapshot restore --help 2>&1 | grep -oE -- '--(bump-revision|data-dir) '; true`;

export function layoutFrom(probe: string): StaticLayout | undefined {
  const flags = ["name", "data-dir", "initial-advertise-peer-urls", "advertise-address", "secure-port"];
  const [member, dataDir, peerUrl, apiAddress, apiPort] = flags.map((flag) => flagIn(probe, flag));
  return member && dataDir && peerUrl && apiAddress && apiPort
    ? { member, dataDir, peerUrl, apiAddress, apiPort }
    : undefined;
}

export function layoutOf({ layout, name }: Master): StaticLayout {
  if (!layout) throw new Error(`preflight did not read the manifests of ${name}`);
  return layout;
}

export async function inspectMasters(access: Access, roles: MasterRoles): Promise<MasterRoles & { scripts: Scripts }> {
  const read = async (master: Master, script: string): Promise<{ master: Master; probe: string }> => {
    const probe = await runOn(access, master, asRoot(script));
    const lack = /^lacks .*/m.exec(probe)?.[0];
    if (lack)
      throw new UnmetNeedError(`${master.name} ${lack}, which the restore and the rejoin need`, "Put it there.");
    const layout = layoutFrom(probe);
    if (layout) return { master: { ...master, layout }, probe };
    throw new UnmetNeedError(
      `${master.name} has no etcd.yaml and kube-apiserver.yaml as kubeadm writes them in ${MANIFESTS}`,
      "Use a cluster whose masters run a stacked etcd.",
    );
  };
  const [survivor, victims] = await Promise.all([
    read(roles.survivor, `${PROBE}\n${PROBE_TOOL}`),
    Promise.all(roles.victims.map((victim) => read(victim, PROBE))),
  ]);

  const endpoints = [survivor, ...victims].flatMap(({ probe }) => probe.match(/(?<=^endpoint ).*/gm) ?? []);
  requireEndpointSurvives([...endpoints, new URL(access.kube.target.server).hostname], roles);
  if (!survivor.probe.includes("--data-dir ")) {
    throw new UnmetNeedError(
      `the etcd image on ${roles.survivor.name} has no tool that restores a snapshot`,
      "Use an image that has etcdutl.",
    );
  }
  const optionalBump = survivor.probe.includes("--bump-revision ");
  return {
    survivor: survivor.master,
    victims: victims.map(({ master }) => master),
    scripts: { backup: true, restore: true, optionalBump, quorumRestore: false },
  };
}

/** Where the API's address is one master's own, nothing would reach the restored cluster. */
export function requireEndpointSurvives(endpoints: string[], { victims }: MasterRoles): void {
  const holder = victims.find(({ name, address, internalAddresses }) =>
    [name, address, ...internalAddresses].some((own) => endpoints.includes(own)),
  );
  if (!holder) return;
  throw new RefusedError(
    `KUBECONFIG or the cluster's controlPlaneEndpoint leads to ${holder.name} itself, which the drill would kill`,
    `Use --survivor ${holder.name}, or put a load balancer in front of the masters.`,
  );
}
