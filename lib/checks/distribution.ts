// What kind of cluster a snapshot is of, by whatever it shows.

import { BOOTSTRAPPER } from "../objects/names.js";
import { hasLabel, nameOf } from "../objects/read.js";
import { MACHINE_ANNOTATION } from "../snapshot/kinds.js";
import type { Snapshot } from "../snapshot/snapshot.js";
import { oncePerSnapshot } from "./facts.js";

const traitsOf = oncePerSnapshot((snapshot): { distribution: string; platform?: string } => {
  const { nodes = [], machines = [], infrastructures, namespaces = [], csrs = [] } = snapshot;
  const ownKinds = [
    snapshot.clusterVersions,
    snapshot.clusterOperators,
    infrastructures,
    snapshot.machineSets,
    machines,
  ];
  const isOpenShift =
    [...ownKinds, snapshot.pods, snapshot.approverLogs].some((all) => all?.length) ||
    nodes.some(
      (node) => node.metadata.annotations?.[MACHINE_ANNOTATION] ?? hasLabel(node, "node.openshift.io/os_id"),
    ) ||
    namespaces.some((namespace) => nameOf(namespace) === "openshift-config") ||
    csrs.some(({ spec }) => spec?.username === BOOTSTRAPPER);
  const isKops = nodes.some((node) => hasLabel(node, "kops.k8s.io/instancegroup"));
  const status = infrastructures?.[0]?.status;
  const scheme = [...machines, ...nodes].find(({ spec }) => spec?.providerID)?.spec?.providerID?.split(":")[0];
  return {
    distribution: snapshot.drill?.distribution ?? (isOpenShift ? "openshift" : isKops ? "kops" : "kubeadm"),
    platform: status?.platformStatus?.type ?? status?.platform ?? (scheme === "baremetalhost" ? "BareMetal" : scheme),
  };
});

/** `openshift`, `kops`, or `kubeadm`, which stands for any other Kubernetes too. */
export const distributionOf = (snapshot: Snapshot): string => traitsOf(snapshot).distribution;
export const isOpenShift = (snapshot: Snapshot): boolean => distributionOf(snapshot) === "openshift";
export const platformOf = (snapshot: Snapshot): string | undefined => traitsOf(snapshot).platform;

/** The 16 of OpenShift 4.16.20. */
export function minorVersionOf({ clusterVersions }: Snapshot): number | undefined {
  const [, major, minor] = /^(\d+)\.(\d+)/.exec(clusterVersions?.[0]?.status?.desired?.version ?? "") ?? [];
  if (major === undefined || Number(major) < 4) return undefined;
  return major === "4" ? Number(minor) : Infinity;
}
