import { asRoot } from "../../support/shell.js";
import { hasPods, inEtcdContainer, type Distribution } from "../distribution.js";
import { ETCDCTL, flagIn, MANIFESTS } from "./files.js";
import { kubeadmRestore } from "./restore.js";

export const kubeadm: Distribution = {
  name: "kubeadm",
  title: "kubeadm",
  detect: async (kube) => ((await hasPods(kube, "component=etcd")) ? {} : undefined),
  restore: kubeadmRestore,
  etcdClusters: ["main"],
  etcdctl: (_, args) => inEtcdContainer([...ETCDCTL, ...args]),
  emptyMember: {
    readmittedBy: "member-add",
    locate: () => `sudo -n grep -E -- '--(name|data-dir|initial-cluster)=' ${MANIFESTS}/etcd.yaml`,
    homeFrom(output) {
      const [member, volume] = [flagIn(output, "name"), flagIn(output, "data-dir")];
      if (!member || !volume || !flagIn(output, "initial-cluster")) return undefined;
      const manifest = `${MANIFESTS}/etcd.yaml`;
      return { member, manifest, ports: [2379, 2380], volume, entries: ["member"], spare: "/var/lib" };
    },
  },
  // The scheduler's kubeconfig leads to the host's own API server, and the administrator's to the load balancer.
  apiServerReady: asRoot(
    "kubectl --kubeconfig /etc/kubernetes/scheduler.conf --cache-dir= --request-timeout 5s get --raw /readyz",
  ),
};
