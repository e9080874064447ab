import type { Kube } from "../access/kube.js";
import type { EtcdClusterName } from "../objects/names.js";
import { NoVerdictError } from "../support/errors.js";
import type { Access, Cluster } from "./cluster.js";
import type { Facts } from "./facts.js";

/** What the engine needs to know of a distribution: how to tell it, and how to ask its etcd and its operators. */
export interface Profile {
  /** As journals and snapshots have it. */
  name: string;
  title: string;
  /** What it adds to the facts. Undefined for a cluster of another kind. */
  detect(kube: Kube): Promise<Partial<Facts> | undefined>;
  /** The first is the one that a drill takes unless it is told otherwise. */
  etcdClusters: [EtcdClusterName, ...EtcdClusterName[]];
  /** etcdctl against the host's own member. */
  etcdctl(cluster: EtcdClusterName, args: string[]): string;
  /** The file on each master, where the API server's flags do not name it. */
  auditLog?: string;
  /** Absent where no operators manage the control plane. */
  operators?: { unsettled(access: Access): Promise<string[]>; awaitSettled(cluster: Cluster): Promise<void> };
}

/** In the order in which a cluster is tried against them. */
export const PROFILES: Profile[] = [];

/** The first journals name no distribution, and were all of the first. */
export function profileNamed(name: string | undefined): Profile {
  const profile = PROFILES.find((one) => one.name === (name ?? one.name));
  if (profile) return profile;
  throw new NoVerdictError(`this release does not know the distribution ${name}`, "Use the one that made the run.");
}

export const describeNoProfile = (): string =>
  `the cluster is none of ${new Intl.ListFormat("en-GB").format(PROFILES.map(({ title }) => title))}`;
