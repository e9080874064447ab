import type { Kube } from "../access/kube.js";
import type { Cluster } from "../engine/cluster.js";
import type { Profile } from "../engine/profile.js";
import type { EtcdClusterName } from "../objects/names.js";
import { paths } from "../objects/paths.js";
import { commandLine } from "../support/shell.js";
import type { RestoreProcedure } from "./restore-procedure.js";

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

/** One kind of cluster: how it is told and asked, and how it is repaired. */
export interface Distribution extends Profile {
  /** Exits 0 if the host's own API server is ready. */
  apiServerReady: string;
  /** Absent where quorum cannot be restored. */
  restore?: RestoreProcedure;
  /** How a member with an empty volume comes back. Absent where that is not known. */
  emptyMember?: {
    /**
     * `itself`: its manager should take it back. `operator`: a person removes it, and the operator adds it anew.
     * `member-add`: a person removes it and adds it anew.
     */
    readmittedBy: "itself" | "operator" | "member-add";
    /** For `operator`: has it add the member, once the old one is removed. `abandon` is for when that has failed. */
    operator?: { readmit(cluster: Cluster, node: string): Promise<void>; abandon(cluster: Cluster): Promise<void> };
    /** Prints what `homeFrom` needs. */
    locate(cluster: EtcdClusterName): string;
    homeFrom(output: string, cluster: EtcdClusterName, node: string): MemberHome | undefined;
  };
}

export const inEtcdContainer = (words: string[]): string =>
  `sudo -n crictl exec "$(sudo -n crictl ps --name '^etcd$' -q | head -n 1)" ${commandLine(words)}`;

export const hasPods = async (kube: Kube, labelSelector: string): Promise<boolean> =>
  (await kube.list(paths.pods("kube-system"), { labelSelector })).items.length > 0;
