import { asRoot } from "../../../support/shell.js";
import { inEtcdContainer, type Profile } from "../profile.js";

const PKI = "/etc/kubernetes/pki/etcd";

export const MANIFESTS = "/etc/kubernetes/manifests";

export const ETCDCTL = [
  "etcdctl",
  "--endpoints=https://127.0.0.1:2379",
  `--cacert=${PKI}/ca.crt`,
  `--cert=${PKI}/healthcheck-client.crt`,
  `--key=${PKI}/healthcheck-client.key`,
];

/** The value of a flag in a manifest as kubeadm writes it, with one argument on each line. */
export const flagIn = (manifest: string, flag: string): string | undefined =>
  new RegExp(`^\\s*- ["']?--${flag}=([^"'\\s]+)`, "m").exec(manifest)?.[1];

export const kubeadmProfile: Profile = {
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
    // The scheduler's kubeconfig leads to the host's own API server, and the administrator's to the load balancer.
    apiServerReady: asRoot(
      "kubectl --kubeconfig /etc/kubernetes/scheduler.conf --cache-dir= --request-timeout 5s get --raw /readyz",
    ),
  },
};
