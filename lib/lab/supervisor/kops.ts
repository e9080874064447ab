import { randomBytes } from "node:crypto";
import { CONTROL_PLANE_NODE_LABEL, ETCD_CLUSTERS, ETCD_MANAGER } from "../../objects/names.js";
import { at, paths } from "../../objects/paths.js";
import { API_PORT, MANIFESTS, type EtcdManagerConfig, type EtcdState } from "../shared/spec.js";
import type { Instance } from "./cloud.js";
import { kubernetesCommands, staticPod } from "./control-plane.js";
import type { Host } from "./host.js";
import { kubeconfigFor } from "./pki.js";
import type { World } from "./world.js";

const { certificates, container, namespace, ports } = ETCD_MANAGER;

const groupOf = ({ zone }: Instance): string => `control-plane-${zone}`;

/** What kops puts on its masters: a manager and a volume for each etcd cluster, and Kubernetes in kube-system. */
export function installKops(masters: Instance[], world: World): void {
  for (const cluster of ETCD_CLUSTERS) installEtcdCluster(cluster, masters);
  for (const { host } of masters) installKubernetes(world, host);
}

function installKubernetes({ pki }: World, host: Host): void {
  host.write(`${certificates}/etcd-ca.crt`, pki.etcd.pair.cert);
  host.write(`${certificates}/etcd-client.crt`, pki.etcdClient.cert);
  host.write(`${certificates}/etcd-client.key`, pki.etcdClient.key);
  host.write("/var/lib/kubelet/kubeconfig", kubeconfigFor("local", `https://127.0.0.1:${API_PORT}`, pki, pki.admin));
  const etcd = {
    "etcd-servers": `https://127.0.0.1:${ports.main.client}`,
    "etcd-servers-overrides": `/events#https://127.0.0.1:${ports.events.client}`,
    "etcd-cafile": `${certificates}/etcd-ca.crt`,
    "etcd-certfile": `${certificates}/etcd-client.crt`,
    "etcd-keyfile": `${certificates}/etcd-client.key`,
  };
  for (const [name, command] of Object.entries(kubernetesCommands(host, etcd))) {
    host.write(`${MANIFESTS}/${name}.manifest`, staticPod({ name, namespace, command }));
  }
}

function installEtcdCluster(cluster: (typeof ETCD_CLUSTERS)[number], masters: Instance[]): void {
  const memberOf = ({ zone }: Instance): string => `${cluster === "main" ? "etcd" : "etcd-events"}-${zone.at(-1)}`;
  const token = randomBytes(8).toString("hex");
  const peers = Object.fromEntries(masters.map((master) => [memberOf(master), master.host.address]));
  const members = Object.entries(peers).map(([name, address]) => `${name}=https://${address}:${ports[cluster].peer}`);

  for (const master of masters) {
    const { host } = master;
    const { address } = host;
    const volume = `/mnt/master-vol-${randomBytes(8).toString("hex")}`;
    const config: EtcdManagerConfig = { name: memberOf(master), address, ports: ports[cluster], volume, token, peers };
    const env = { ETCD_MANAGER_CONFIG: JSON.stringify(config) };
    const pod = staticPod({ name: `etcd-manager-${cluster}`, namespace, container, env });
    host.write(`${volume}/state`, JSON.stringify({ token, members, isNew: true } satisfies EtcdState));
    host.write(`${MANIFESTS}/etcd-${cluster}-${groupOf(master)}.manifest`, pod);
  }
}

/** kops-controller's part, since no kubelet may name its own role. Fails until every host has its Node. */
export async function labelKopsNodes({ api, cloud }: World): Promise<void> {
  for (const instance of cloud.instances) {
    const labels =
      instance.role === "master"
        ? { [CONTROL_PLANE_NODE_LABEL]: "", "kops.k8s.io/instancegroup": groupOf(instance) }
        : { "node-role.kubernetes.io/node": "", "kops.k8s.io/instancegroup": `nodes-${instance.zone}` };
    await api.patch(at(paths.nodes, instance.host.name), { metadata: { labels } });
  }
}
