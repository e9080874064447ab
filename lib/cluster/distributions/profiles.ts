import type { Kube } from "../../access/kube.js";
import { ETCD_MANAGER } from "../../objects/names.js";
import { paths } from "../../objects/paths.js";
import { kops } from "./kops.js";
import { kubeadmProfile } from "./kubeadm/profile.js";
import { openshiftProfile } from "./openshift/profile.js";
import type { DistributionName, Profile } from "./profile.js";

export const PROFILES: Record<DistributionName, Profile> = {
  openshift: openshiftProfile,
  kops,
  kubeadm: kubeadmProfile,
};

const ETCD_PODS = { kops: "k8s-app=etcd-manager-main", kubeadm: "component=etcd" } as const;

/** For a cluster that is not OpenShift. Undefined for one whose etcd is out of sight, as a managed one's is. */
export async function distributionByEtcdPods(kube: Kube): Promise<DistributionName | undefined> {
  for (const name of ["kops", "kubeadm"] as const) {
    const { items } = await kube.list(paths.pods(ETCD_MANAGER.namespace), { labelSelector: ETCD_PODS[name] });
    if (items.length > 0) return name;
  }
  return undefined;
}
