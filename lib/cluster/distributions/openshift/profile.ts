import { inEtcdContainer, type Profile } from "../profile.js";

const MANIFEST = "/etc/kubernetes/manifests/etcd-pod.yaml";
const LOCAL_KUBECONFIG =
  "/etc/kubernetes/static-pod-resources/kube-apiserver-certs/secrets/node-kubeconfigs/localhost.kubeconfig";

export const openshiftProfile: Profile = {
  etcdClusters: ["main"],
  // The restore pod has no `etcdctl` container. The endpoint goes in the variable because etcdctl rejects a flag that
  // repeats one.
  etcdctl: (_, args) => inEtcdContainer(["env", "ETCDCTL_ENDPOINTS=https://localhost:2379", "etcdctl", ...args]),
  emptyMember: {
    readmittedBy: "operator",
    locate: () => `sudo -n ls -d ${MANIFEST} /var/lib/etcd/member`,
    homeFrom: (_, __, node) => ({
      member: node,
      manifest: MANIFEST,
      ports: [2379, 2380],
      volume: "/var/lib/etcd",
      entries: ["member", "revision.json"],
      spare: "/var/lib",
    }),
    apiServerReady: `sudo -n oc --kubeconfig ${LOCAL_KUBECONFIG} --cache-dir= --request-timeout 5s get --raw /readyz`,
  },
};
