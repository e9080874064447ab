/** What is read once, before any change, and kept in the journal. A distribution may add to it. */
export interface Facts {
  /** What `--confirm` must say. */
  name: string;
  /** Of the namespace kube-system. It outlives any restore. */
  uid: string;
  server: string;
  kubeconfigCluster: string;
  /** Absent where etcd is out of sight, as on a managed cluster. */
  distribution?: string;
  version?: string;
  kubernetesVersion?: string;
  /** Lower case, such as `aws`; empty where the cluster does not say. */
  platform: string;
  /** The login that the distribution gives the masters, where `KUBE_SSH_USER` does not say. */
  sshUser?: string;

  /** How far the cluster's clock is ahead of this machine's. Absent in the journals of the first release. */
  clockOffsetMs?: number;
}
