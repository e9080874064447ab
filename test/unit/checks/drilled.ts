// A drill as its snapshots see it: backed up at revision 200, killed at 650, restored at second 100.

import type { Machine } from "../../../lib/objects/types.js";
import type { DrillRecord } from "../../../lib/snapshot/drill-record.js";
import type { Snapshot } from "../../../lib/snapshot/snapshot.js";
import { at, Cluster, nodeName } from "./cluster.js";

export const OPERATORS = "cluster-scoped-resources/config.openshift.io/clusteroperators.yaml";
export const DEPLOYMENTS = "namespaces/shop/apps/deployments.yaml";

export interface Drilled {
  before: Snapshot;
  cluster: Cluster;
  drill: DrillRecord;
  /** Provisioned inside the gap, at revisions 210 and 211, and not joined yet. */
  replacements: [Machine, Machine];
}

export const listOf = (...items: object[]): object => ({ kind: "List", items });

export function operator(name: string, ...trueConditions: string[]): object {
  return { metadata: { name }, status: { conditions: trueConditions.map((type) => ({ type, status: "True" })) } };
}

export function setEtcd(cluster: Cluster, members: { host: number; learner?: boolean; healthy?: boolean }[]): void {
  const url = (host: number): string => `https://10.0.0.${host}:2379`;
  cluster.extra["etcd_info/member_list.json"] = {
    members: members.map(({ host, learner }) => ({
      ID: host + 1,
      name: nodeName(host),
      isLearner: learner,
      clientURLs: [url(host)],
    })),
  };
  cluster.extra["etcd_info/endpoint_health.json"] = members.map(({ host, healthy = true }) => ({
    endpoint: url(host),
    health: healthy,
  }));
  cluster.extra["etcd_info/endpoint_status.json"] = members
    .filter(({ healthy = true }) => healthy)
    .map(({ host }) => ({ Endpoint: url(host), Status: { header: { member_id: host + 1, revision: 900 } } }));
}

export async function restored(hosts: [number, number] = [3, 4]): Promise<Drilled> {
  const cluster = await Cluster.healthy();
  cluster.extra[OPERATORS] = listOf(operator("etcd", "Available"));
  cluster.extra[DEPLOYMENTS] = listOf({ metadata: { name: "web", namespace: "shop", uid: "web-1" } });
  for (const file of ["core/services", "apps/statefulsets", "apps/daemonsets"]) {
    cluster.extra[`namespaces/shop/${file}.yaml`] = listOf();
  }
  cluster.extra["namespaces/shop/shop.yaml"] = {
    apiVersion: "v1",
    kind: "Namespace",
    metadata: { name: "shop", uid: "shop-1" },
  };
  const before = await cluster.snapshot();

  const victims = [1, 2].map((host) => ({
    node: nodeName(host),
    nodeUid: cluster.nodes[host]!.metadata.uid!,
    machine: `master-${host}`,
    machineUid: cluster.machines[host]!.metadata.uid!,
  }));
  cluster.remove(1);
  cluster.remove(2);
  const replacements: [Machine, Machine] = [
    cluster.addMachine(hosts[0], { time: 105, revision: 210 }),
    cluster.addMachine(hosts[1], { time: 105, revision: 211 }),
  ];
  setEtcd(cluster, [{ host: 0 }]);
  cluster.now = 114;
  const drill: DrillRecord = (cluster.drill = {
    formatVersion: 1,
    suite: "quorum-restore",
    stage: "after",
    capturedAt: at(cluster.now),
    plan: {
      seed: 1,
      approver: "on-survivor",
      kill: "poweroff",
      restore: "snapshot",
      rewind: "auto",
      touch: ["machines", "nodes"],
      replaceNames: "new",
      backupAgeMs: 0,
      outageMs: 0,
    },
    deadlines: { joinMs: 90_000 },
    revisions: { backup: 200, beforeKill: 650, afterRestore: 201 },
    restore: { effect: "unbumped", at: at(100.4) },
    victims,
    replacements: replacements.map(({ metadata }) => ({ machine: metadata.name, machineUid: metadata.uid! })),
  });
  return { before, cluster, drill, replacements };
}

export async function recovered(hosts: [number, number] = [3, 4]): Promise<Drilled> {
  const drilled = await restored(hosts);
  await drilled.cluster.join(hosts[0], { time: 112, revision: 700 }, drilled.replacements[0]);
  await drilled.cluster.join(hosts[1], { time: 112, revision: 710 }, drilled.replacements[1]);
  setEtcd(drilled.cluster, [{ host: 0 }, { host: hosts[0] }, { host: hosts[1] }]);
  return drilled;
}

/** The first replacement has just been refused by an approver on a stale Machine watch. The second is still booting. */
export async function refusedByStaleApprover(): Promise<Drilled> {
  const drilled = await restored();
  drilled.cluster.watch(103, 648);
  await drilled.cluster.addCsr("csr-new", "client", 3, { time: 112, revision: 700 });
  drilled.cluster.refuse(112.5, "csr-new", `failed to find machine for node ${nodeName(3)}, cannot approve`);
  return drilled;
}
