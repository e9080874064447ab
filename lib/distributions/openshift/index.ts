import type { Kube } from "../../access/kube.js";
import type { Facts } from "../../engine/facts.js";
import { revert } from "../../engine/operation.js";
import { APPROVER } from "../../objects/names.js";
import { at, paths } from "../../objects/paths.js";
import type { ClusterVersion, Deployment, Infrastructure } from "../../objects/types.js";
import { inEtcdContainer, type Distribution } from "../distribution.js";
import { awaitOperators, guardOff, readmitMember, unsettledOperators } from "./operators.js";
import { openshiftRestore } from "./restore.js";

const MANIFEST = "/etc/kubernetes/manifests/etcd-pod.yaml";
const LOCAL_KUBECONFIG =
  "/etc/kubernetes/static-pod-resources/kube-apiserver-certs/secrets/node-kubeconfigs/localhost.kubeconfig";

declare module "../../engine/facts.js" {
  interface Facts {
    networkType?: string;
    approverImage?: string;
  }
}

async function detect(kube: Kube): Promise<Partial<Facts> | undefined> {
  const [infrastructure, version, network, approver] = await Promise.all([
    kube.get<Infrastructure>(at(paths.infrastructures, "cluster")),
    kube.get<ClusterVersion>(at(paths.clusterVersions, "version")),
    kube.get<{ status?: { networkType?: string } }>(at(paths.networks, "cluster")),
    kube.get<Deployment>(at(paths.deployments(APPROVER.namespace), APPROVER.deployment)),
  ]);
  if (!version) return undefined;
  const { infrastructureName, platformStatus, platform } = infrastructure?.status ?? {};
  return {
    ...(infrastructureName && { name: infrastructureName }),
    version: version.status?.desired?.version,
    platform: (platformStatus?.type ?? platform ?? "").toLowerCase(),
    networkType: network?.status?.networkType,
    approverImage: approver?.spec?.template?.spec?.containers?.find(({ name }) => name === APPROVER.container)?.image,
  };
}

export const openshift: Distribution = {
  name: "openshift",
  title: "OpenShift",
  detect,
  auditLog: "/var/log/kube-apiserver/audit.log",
  operators: { unsettled: unsettledOperators, awaitSettled: awaitOperators },
  restore: openshiftRestore,
  etcdClusters: ["main"],
  // The restore pod has no `etcdctl` container. The endpoint goes in the variable because etcdctl rejects a flag that
  // repeats one.
  etcdctl: (_, args) => inEtcdContainer(["env", "ETCDCTL_ENDPOINTS=https://localhost:2379", "etcdctl", ...args]),
  emptyMember: {
    readmittedBy: "operator",
    operator: { readmit: readmitMember, abandon: (cluster) => revert(cluster, guardOff) },
    locate: () => `sudo -n ls -d ${MANIFEST} /var/lib/etcd/member`,
    homeFrom: (_, __, node) => ({
      member: node,
      manifest: MANIFEST,
      ports: [2379, 2380],
      volume: "/var/lib/etcd",
      entries: ["member", "revision.json"],
      spare: "/var/lib",
    }),
  },
  apiServerReady: `sudo -n oc --kubeconfig ${LOCAL_KUBECONFIG} --cache-dir= --request-timeout 5s get --raw /readyz`,
};
