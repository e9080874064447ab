// The checks that judge any one snapshot.

import { conditionOf, isDeleting, isReady, isTrue, nameOf } from "../objects/read.js";
import type { ClusterOperator, Node } from "../objects/types.js";
import type { Snapshot } from "../snapshot/snapshot.js";
import { outcomeOf, unknown, type Check, type Outcome } from "./check.js";
import { judgeEtcd } from "./etcd.js";
import { ageMs, gapsIn, hasAll, joinMs } from "./facts.js";

export const nodesReady: Check<Snapshot> = {
  id: "nodes-ready",
  promise: "every Node is Ready",
  judge(snapshot) {
    if (snapshot.nodes?.length === 0) return unknown("the snapshot's Node list is empty");
    const faults = (snapshot.nodes ?? [])
      .filter((node) => !isReady(node) && !isDeleting(node) && !isStarting(node, snapshot))
      .map(describeUnready);
    return outcomeOf(faults, gapsIn(snapshot, "nodes"));
  },
};

/** A new Node says that it is not Ready until its network is up. One that has gone silent says nothing. */
export function isStarting(node: Node, snapshot: Snapshot): boolean {
  return conditionOf(node, "Ready")?.status === "False" && ageMs(node, snapshot) < joinMs(snapshot);
}

export function describeUnready(node: Node): string {
  const ready = conditionOf(node, "Ready");
  return `Node ${nameOf(node)} is not Ready: ${ready?.message ?? ready?.reason ?? "it reports no reason"}`;
}

export function judgeNode(name: string, snapshot: Snapshot): Outcome {
  const node = snapshot.nodes?.find((one) => nameOf(one) === name);
  if (node) return outcomeOf(isReady(node) ? [] : [describeUnready(node)]);
  return hasAll(snapshot, "nodes") ? outcomeOf([`Node ${name} is gone`]) : unknown(...gapsIn(snapshot, "nodes"));
}

export const etcdHealthy: Check<Snapshot> = {
  id: "etcd-healthy",
  promise: "every voting etcd member is healthy",
  judge: (snapshot) => judgeEtcd(snapshot),
};

/** Such as `not Available, Degraded`; empty for an operator that is settled. */
export function unsettledIn(operator: ClusterOperator): string {
  const is = (type: string): boolean => isTrue(operator, type);
  return [...(is("Available") ? [] : ["not Available"]), ...["Degraded", "Progressing"].filter(is)].join(", ");
}
