// What kubeadm is told. All that a later `kubeadm join` needs is in the part which the cluster keeps.
import { randomBytes } from "node:crypto";
import { IMAGE_REPOSITORY, imageTagsOf, kubernetesMinorOf } from "../real/images.js";
import { SERVICE_SUBNET } from "../real/paths.js";
import { KUBE_PROXY_SETTINGS, KUBELET_SETTINGS, VOLUME_PLUGINS } from "../real/settings.js";
import { API_PORT, clusterNameOf, GATEWAY, type LabSpec } from "../shared/spec.js";

const ENDPOINT = `${GATEWAY}:${API_PORT}`;
/** `kubeadm reset` leaves it. */
export const AUDIT_POLICY = "/etc/kubernetes/audit-policy.yaml";
/** The installer's own files. Nothing reads them once the lab is up. */
export const INSTALLER = "/var/lib/lab-installer";

const AUDIT_FOLDER = "/var/log/kubernetes/audit";
const apiVersion = "kubeadm.k8s.io/v1beta4";

/** Short, because a dead master may hold one. */
const LEADER_ELECTION = {
  "leader-elect-lease-duration": "6s",
  "leader-elect-renew-deadline": "5s",
  "leader-elect-retry-period": "1s",
};

const ON_EACH_HOST = {
  // It wants the cgroup controllers, which a host does without.
  nodeRegistration: { ignorePreflightErrors: ["SystemVerification", "NumCPU"] },
  patches: { directory: `${INSTALLER}/patches` },
};

const argumentsOf = (values: Record<string, string>): object[] =>
  Object.entries(values).map(([name, value]) => ({ name, value }));

const documents = (...objects: object[]): string => objects.map((one) => JSON.stringify(one, null, 2)).join("\n---\n");

type Spec = Pick<LabSpec, "name" | "nodePrograms">;

function clusterConfiguration(spec: Spec): object {
  const tags = imageTagsOf(spec);
  return {
    apiVersion,
    kind: "ClusterConfiguration",
    clusterName: clusterNameOf(spec.name),
    kubernetesVersion: tags.kubernetes,
    controlPlaneEndpoint: ENDPOINT,
    imageRepository: IMAGE_REPOSITORY,
    encryptionAlgorithm: "ECDSA-P256",
    // So that the kubelets go through the load balancer. From 1.35 they cannot.
    featureGates: kubernetesMinorOf(spec) < 35 ? { ControlPlaneKubeletLocalMode: false } : {},
    networking: { serviceSubnet: SERVICE_SUBNET },
    dns: { imageTag: tags.coredns },
    etcd: { local: { imageTag: tags.etcd } },
    apiServer: {
      certSANs: ["127.0.0.1", "localhost"],
      extraArgs: argumentsOf({
        "audit-policy-file": AUDIT_POLICY,
        "audit-log-path": `${AUDIT_FOLDER}/audit.log`,
        "audit-log-maxsize": "100",
        "audit-log-maxbackup": "2",
      }),
      extraVolumes: [
        { name: "audit-policy", hostPath: AUDIT_POLICY, mountPath: AUDIT_POLICY, readOnly: true, pathType: "File" },
        { name: "audit-log", hostPath: AUDIT_FOLDER, mountPath: AUDIT_FOLDER, pathType: "DirectoryOrCreate" },
      ],
    },
    controllerManager: {
      extraArgs: argumentsOf({
        ...LEADER_ELECTION,
        "flex-volume-plugin-dir": VOLUME_PLUGINS,
        "kube-api-qps": "200",
        "kube-api-burst": "400",
      }),
    },
    scheduler: { extraArgs: argumentsOf(LEADER_ELECTION) },
  };
}

export const newBootstrapToken = (): string => `${randomBytes(3).toString("hex")}.${randomBytes(8).toString("hex")}`;

export const initConfiguration = (spec: Spec, token: string): string =>
  documents(
    { apiVersion, kind: "InitConfiguration", bootstrapTokens: [{ token }], ...ON_EACH_HOST },
    clusterConfiguration(spec),
    KUBELET_SETTINGS,
    KUBE_PROXY_SETTINGS,
  );

export const joinConfiguration = (token: string, isMaster: boolean): string =>
  documents({
    apiVersion,
    kind: "JoinConfiguration",
    discovery: { file: { kubeConfigPath: `${INSTALLER}/discovery.conf` }, tlsBootstrapToken: token },
    ...(isMaster && { controlPlane: {} }),
    ...ON_EACH_HOST,
  });

/**
 * By path. kubeadm's own startup probes would keep each pod unready for ten seconds. etcd's stays as it is, since
 * a drill has to restart a member whose manifest was changed.
 */
const PATCHES = Object.fromEntries(
  ["kube-apiserver", "kube-controller-manager", "kube-scheduler"].map((name) => {
    const startupProbe = { initialDelaySeconds: 0, periodSeconds: 1, failureThreshold: 240 };
    return [`${INSTALLER}/patches/${name}.json`, JSON.stringify({ spec: { containers: [{ name, startupProbe }] } })];
  }),
);

/** By path, all that `kubeadm --config` reads on a host. `ca` is the cluster's authority. */
export function installerFiles(configuration: string, ca: string): Record<string, string> {
  const cluster = { server: `https://${ENDPOINT}`, "certificate-authority-data": btoa(ca) };
  const discovery = { apiVersion: "v1", kind: "Config", clusters: [{ name: "", cluster }] };
  return {
    [`${INSTALLER}/kubeadm.yaml`]: configuration,
    [`${INSTALLER}/discovery.conf`]: JSON.stringify(discovery),
    ...PATCHES,
  };
}
