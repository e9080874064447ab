import { cpSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import {
  BOOTSTRAPPER,
  CONTROL_PLANE_NODE_LABEL,
  ETCD_MANAGER,
  MASTER_NODE_LABEL,
  WINDOWS_APPROVER,
} from "../../objects/names.js";
import { nodeCertificateRequest } from "../../support/certificate-request.js";
import { installOperatorScripts } from "../openshift-nodes/install-scripts.js";
import { installKubelet } from "../openshift-nodes/kubelet.js";
import { RealHost } from "../real/host.js";
import { API_CERTS, API_PORT, ETCD_CERTS, GATEWAY, HOST_CONFIG, KUBE_CA, MANIFESTS } from "../shared/spec.js";
import {
  KOPS_DOMAIN,
  POD_NETWORK_FLAG,
  RESOURCES,
  SERVICE_ADDRESS,
  type HostConfig,
  type LabSpec,
} from "../shared/spec.js";
import { addOnsOf } from "./add-ons.js";
import type { Instance } from "./cloud.js";
import { FLAVORS } from "./flavors.js";
import type { Host } from "./host.js";
import { kubeconfigFor, type KeyPair, type Pki } from "./pki.js";

export const OVN_DATABASE = "/var/lib/ovn-ic/etc/ovnsb_db.db";

function writePair(host: Host, stem: string, { cert, key }: KeyPair): void {
  host.write(`${stem}.crt`, cert);
  host.write(`${stem}.key`, key);
}

/** Writes onto a new instance's disk what a node needs for its first boot. */
export async function ignite(spec: LabSpec, pki: Pki, instance: Instance): Promise<void> {
  const { host, providerID, role } = instance;
  const { flavor } = spec.options;
  const masterTaint = { key: flavor === "kops" ? CONTROL_PLANE_NODE_LABEL : MASTER_NODE_LABEL, effect: "NoSchedule" };
  const taints = role === "master" ? [masterTaint] : [];
  await host.install();
  host.write(KUBE_CA, pki.kube.pair.cert);
  host.write(OVN_DATABASE, "");
  mkdirSync(host.path(MANIFESTS));
  if (role === "master") await writeControlPlaneSecrets(host, pki);
  if (flavor !== "kops") copyTools(spec, host, flavor, "bin/cluster-backup.sh");

  if (host instanceof RealHost) {
    installKubelet(pki, host, { providerID, taints });
    host.putOnPath("etcdctl", "etcdutl", "oc");
    host.addUnit("ovs-vswitchd", "#!/bin/bash\nexec sleep infinity\n");
    host.addUnit("ovsdb-server", `#!/bin/bash\n[[ -e ${OVN_DATABASE} ]] || : >${OVN_DATABASE}\nexec sleep infinity\n`);
    if (role === "master" && spec.scripts) installOperatorScripts(spec, spec.scripts, host);
  } else {
    await installAgent(spec, pki, instance, taints);
  }
}

/** Each is a file or a folder of `fixtures/lab/host`. */
function copyTools({ fixtures }: LabSpec, host: Host, ...sources: string[]): void {
  for (const source of sources) {
    const target = join("usr/local/bin", source.split("/")[1] ?? "");
    cpSync(join(fixtures, "host", source), host.path(target), { recursive: true });
  }
}

async function installAgent(
  spec: LabSpec,
  pki: Pki,
  { host, dnsNames, providerID, role }: Instance,
  taints: HostConfig["taints"],
): Promise<void> {
  const { flavor } = spec.options;
  const [client, server] = await Promise.all([
    nodeCertificateRequest(host.name),
    nodeCertificateRequest(host.name, [...dnsNames, host.address]),
  ]);
  const config: HostConfig = {
    nodeName: host.name,
    address: host.address,
    dnsNames,
    providerID,
    labels: role === "windows" ? { "kubernetes.io/os": "windows", [WINDOWS_APPROVER.hostLabel]: "true" } : {},
    taints,
    osImage: FLAVORS[flavor].osImage,
    bootstrapToken: pki.bootstrapToken,
    certificateRequests: { client, server },
    proxyIdentity: flavor === "kops" ? undefined : await pki.kube.issue("system:kube-proxy"),
    livenessPorts: flavor === "kops" ? Object.values(ETCD_MANAGER.ports).map((ports) => ports.client) : undefined,
    images: spec.images,
    explored: spec.options.explored,
  };
  host.write(HOST_CONFIG, JSON.stringify(config));
  if (spec.options.manifests || addOnsOf(spec).some(({ podNetwork }) => podNetwork)) host.write(POD_NETWORK_FLAG, "");
  // kops installs no crictl unless it is asked to.
  if (flavor !== "kops") copyTools(spec, host, "bin/crictl");
}

async function writeControlPlaneSecrets(host: Host, pki: Pki): Promise<void> {
  for (const folder of ["/var/lib/etcd", "/var/log/kube-apiserver"]) mkdirSync(host.path(folder), { recursive: true });
  const names = ["localhost", "127.0.0.1", host.address];
  host.write(`${ETCD_CERTS}/ca.crt`, pki.etcd.pair.cert);
  writePair(host, `${ETCD_CERTS}/etcd`, await pki.etcd.issue("etcd", { names: [...names, `*.${KOPS_DOMAIN}`] }));
  const apiNames = [...names, GATEWAY, SERVICE_ADDRESS, "kubernetes.default.svc"];
  writePair(host, `${API_CERTS}/serving`, await pki.kube.issue("kube-apiserver", { names: apiNames }));
  writePair(host, `${API_CERTS}/admin`, pki.admin);
  host.write(`${API_CERTS}/service-account.key`, pki.serviceAccountKey);
  const groups = "system:serviceaccounts,system:serviceaccounts:openshift-machine-config-operator";
  host.write(`${API_CERTS}/tokens.csv`, `${pki.bootstrapToken},${BOOTSTRAPPER},node-bootstrapper,"${groups}"\n`);
  host.write(`${RESOURCES}/kube-controller-manager-certs/signer.key`, pki.kube.pair.key);

  const kubeconfigs = {
    [`${API_CERTS}/secrets/node-kubeconfigs/localhost.kubeconfig`]: pki.admin,
    // One identity for all its controllers spares the start a service account and a token for each.
    [`${RESOURCES}/kube-controller-manager-certs/kubeconfig`]: await pki.kube.issue("system:kube-controller-manager", {
      group: "system:masters",
    }),
    [`${RESOURCES}/kube-scheduler-certs/kubeconfig`]: await pki.kube.issue("system:kube-scheduler"),
  };
  for (const [file, user] of Object.entries(kubeconfigs)) {
    host.write(file, kubeconfigFor("local", `https://127.0.0.1:${API_PORT}`, pki, user));
  }
}
