import type { EtcdClusterName } from "../../config/plan.js";
import { commandLine } from "../../support/shell.js";

export type DistributionName = "openshift" | "kops" | "kubeadm";

/** Where one etcd member lives on its host. */
export interface MemberHome {
  /** Its name in etcd. */
  member: string;
  manifest: string;
  /** It has stopped once nothing listens on these. */
  ports: number[];
  volume: string;
  /** What an empty volume lacks. */
  entries: string[];
  /** The folder under which those are set aside. */
  spare: string;
}

/** What a distribution means by etcd, as data and as shell commands for its masters. */
export interface Profile {
  /** The first is the one that a drill takes unless it is told otherwise. */
  etcdClusters: [EtcdClusterName, ...EtcdClusterName[]];
  /** The login of a host with this system, for when `KUBE_SSH_USER` is not set. */
  sshUserOf?(osImage: string): string | undefined;
  /** etcdctl against the host's own member. */
  etcdctl(cluster: EtcdClusterName, args: string[]): string;
  /** How a member with an empty volume comes back. */
  emptyMember: {
    /**
     * `itself`: its manager should take it back. `operator`: a person removes it, and the operator adds it anew.
     * `member-add`: a person removes it and adds it anew.
     */
    readmittedBy: "itself" | "operator" | "member-add";
    /** Prints what `homeFrom` needs. */
    locate(cluster: EtcdClusterName): string;
    homeFrom(output: string, cluster: EtcdClusterName, node: string): MemberHome | undefined;
    /** Exits 0 if the host's own API server is ready. */
    apiServerReady: string;
  };
}

export const inEtcdContainer = (words: string[]): string =>
  `sudo -n crictl exec "$(sudo -n crictl ps --name '^etcd$' -q | head -n 1)" ${commandLine(words)}`;
