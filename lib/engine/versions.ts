import type { Versions } from "../report/result.js";
import type { Snapshot } from "../snapshot/snapshot.js";
import type { Facts } from "./facts.js";

/** As the cluster itself reported them, since a lab's flavor does not say which programs it ran on. */
export function versionsOf(facts: Facts, before: Snapshot | undefined): Versions {
  const members = (before?.etcd.statuses ?? []).flatMap(({ version }) => version ?? []);
  return { kubernetes: facts.kubernetesVersion, etcd: [...new Set(members)].sort().join(", ") || undefined };
}
