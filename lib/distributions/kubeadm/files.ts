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
