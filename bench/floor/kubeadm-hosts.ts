import { randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import { KubeConfig } from "@kubernetes/client-node";
import type { Ssh, SshHost } from "../../lib/access/ssh.js";
import { DEADLINES } from "../../lib/config/deadlines.js";
import { readLab } from "../../lib/config/read-lab.js";
import { Settings } from "../../lib/config/settings.js";
import { STOP_SERVICES } from "../../lib/cluster/services.js";
import { openSsh } from "../../lib/engine/connect.js";
import {
  initConfiguration,
  INSTALLER,
  installerFiles,
  joinConfiguration,
  newBootstrapToken,
} from "../../lib/lab/kubeadm/configuration.js";
import { labEnvironment } from "../../lib/lab/registry.js";
import { Api } from "../../lib/lab/shared/api.js";
import { startLab } from "../../lib/lab/start.js";
import { paths } from "../../lib/objects/paths.js";
import { addressesOf, nameOf } from "../../lib/objects/read.js";
import type { Node } from "../../lib/objects/types.js";
import "../../lib/scenarios/index.js";
import { minutes } from "../../lib/support/duration.js";
import { asRoot } from "../../lib/support/shell.js";
import { installNodePrograms } from "../../test/support/install.js";

const AUTHORITIES = "ca.* etcd/ca.* front-proxy-ca.* sa.*";

/** Leaves a host as kubeadm first finds it in a lab: with the cluster's authorities, and nothing else. */
export const RESET = asRoot(`set -e; cd /etc/kubernetes/pki; tar -cf ${INSTALLER}/authorities.tar ${AUTHORITIES}
kubeadm reset --force --skip-phases remove-etcd-member
rm -rf /var/lib/etcd/member; tar -xf ${INSTALLER}/authorities.tar -C /etc/kubernetes/pki`);

/** Three hosts with containerd and no cluster. A kubelet runs only inside a lab, so a lab lends them. */
export class BareHosts {
  constructor(
    readonly all: [SshHost, SshHost, SshHost],
    /** Through the load balancer. */
    readonly api: Api,
    private readonly ssh: Ssh,
  ) {}

  async run(host: SshHost, command: string, stdin?: string): Promise<void> {
    const { code, stdout, stderr } = await this.ssh.run(host, command, { timeoutMs: minutes(5), stdin });
    if (code !== 0) throw new Error(`on ${host.name}, ${command}\nended with ${code}:\n${stdout}${stderr}`);
  }
}

/** Boots a kubeadm lab and takes its cluster apart. None of that is timed. */
export async function withBareHosts<T>(signal: AbortSignal, use: (hosts: BareHosts) => Promise<T>): Promise<T> {
  const name = `floor-${randomBytes(4).toString("hex")}`;
  const options = readLab(new Settings({ "lab-flavor": ["kubeadm"] }, {}), ["quorum-restore"]);
  const lab = await startLab(name, options, { signal });
  let ssh: Ssh | undefined;
  try {
    const env = labEnvironment(lab.record);
    const { api, ca } = administratorOf(env.KUBECONFIG ?? "", lab.record.ports.api);
    const nodes = await api.list<Node>(paths.nodes);
    const all = nodes.map((node) => ({ name: nameOf(node), address: addressesOf(node, "InternalIP")[0] ?? "" }));
    ssh = await openSsh({ env, deadlines: DEADLINES["lab-real"], signal }, { platform: "none" });
    const hosts = new BareHosts(all as BareHosts["all"], api, ssh);
    await Promise.all([writeInstallerFiles(hosts, name, ca), ...all.map((host) => hosts.run(host, STOP_SERVICES))]);
    await Promise.all(all.map((host) => hosts.run(host, RESET)));
    return await use(hosts);
  } finally {
    ssh?.close();
    await lab.stop();
  }
}

function administratorOf(kubeconfig: string, port: number): { api: Api; ca: string } {
  const config = new KubeConfig();
  config.loadFromString(readFileSync(kubeconfig, "utf8"));
  const { certData = "", keyData = "" } = config.getCurrentUser() ?? {};
  const ca = atob(config.getCurrentCluster()?.caData ?? "");
  return { api: new Api({ host: "127.0.0.1", port, ca, cert: atob(certData), key: atob(keyData) }), ca };
}

/** The lab's own settings, without which no kubelet runs in a user namespace. */
async function writeInstallerFiles(hosts: BareHosts, name: string, ca: string): Promise<void> {
  const spec = { name, nodePrograms: await installNodePrograms() };
  const token = newBootstrapToken();
  for (const [index, host] of hosts.all.entries()) {
    const files = installerFiles(index === 0 ? initConfiguration(spec, token) : joinConfiguration(token, true), ca);
    for (const [file, content] of Object.entries(files)) {
      await hosts.run(host, asRoot('mkdir -p "${1%/*}"; cat >"$1"', file), content);
    }
  }
}
