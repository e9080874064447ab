// A real kubelet, set up as OpenShift sets up its own.
import { RealHost } from "../real/host.js";
import { KUBE_PROXY_SETTINGS, KUBELET_SETTINGS } from "../real/settings.js";
import { API_PORT, GATEWAY, KUBE_CA, MANIFESTS, type HostConfig } from "../shared/spec.js";
import type { Host } from "../supervisor/host.js";
import { kubeconfigFor, type Pki } from "../supervisor/pki.js";

export const KUBE_PROXY_CONFIG = "/etc/kubernetes/kube-proxy.json";
const KUBELET_CONFIG = "/etc/kubernetes/kubelet.conf";
const BOOTSTRAP_KUBECONFIG = "/etc/kubernetes/kubeconfig";
const KUBECONFIGS = `--bootstrap-kubeconfig=${BOOTSTRAP_KUBECONFIG} --kubeconfig=/var/lib/kubelet/kubeconfig`;

export function installKubelet(
  pki: Pki,
  host: RealHost,
  { providerID, taints }: Pick<HostConfig, "providerID" | "taints">,
): void {
  const config = {
    ...KUBELET_SETTINGS,
    providerID,
    registerWithTaints: taints,
    staticPodPath: MANIFESTS,
    serverTLSBootstrap: true,
    // The log of a pod is the API server's to read, as on a simulated node.
    authentication: { x509: { clientCAFile: KUBE_CA }, anonymous: { enabled: false }, webhook: { enabled: false } },
    authorization: { mode: "AlwaysAllow" },
    // Only times differ from here on. The defaults would add minutes to a drill.
    syncFrequency: "10s",
    fileCheckFrequency: "2s",
  };
  host.write(KUBELET_CONFIG, JSON.stringify(config));
  host.write(KUBE_PROXY_CONFIG, JSON.stringify(KUBE_PROXY_SETTINGS));
  const server = `https://${GATEWAY}:${API_PORT}`;
  host.write(BOOTSTRAP_KUBECONFIG, kubeconfigFor("lab", server, pki, { token: pki.bootstrapToken }));
  writeFlags(host, KUBECONFIGS);
}

/** A kubelet starts no pod before it has its certificate, so those of the first masters begin without an API. */
export function detachKubelet(host: Host): void {
  if (host instanceof RealHost) writeFlags(host, "");
}

export async function attachKubelet(host: Host): Promise<void> {
  if (!(host instanceof RealHost)) return;
  writeFlags(host, KUBECONFIGS);
  await host.run(["systemctl", "restart", "kubelet"], "installer.log");
}

function writeFlags(host: Host, kubeconfigs: string): void {
  const variables = [
    `KUBELET_KUBECONFIG_ARGS="${kubeconfigs}"`,
    `KUBELET_CONFIG_ARGS=--config=${KUBELET_CONFIG}`,
    `KUBELET_EXTRA_ARGS=--node-ip=${host.address}`,
  ];
  host.write("/etc/default/kubelet", `${variables.join("\n")}\n`);
}
