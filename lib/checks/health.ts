// The checks that judge any one snapshot.

import { conditionOf, isDeleting, isTrue, nameOf } from "../objects/read.js";
import type { ClusterOperator, Node } from "../objects/types.js";
import type { Snapshot } from "../snapshot/snapshot.js";
import { absence, outcomeOf, unknown, type Check, type Outcome } from "./check.js";
import { ageMs, doubtsOfAbsence, gapsIn, joinMs } from "./facts.js";
import { describeUnready, isLive } from "./heartbeat.js";

export const nodesReady: Check<Snapshot> = {
  id: "nodes-ready",
  promise: "every Node is Ready",
  judge(snapshot) {
    const { nodes } = snapshot;
    if (nodes?.length === 0) return unknown("the snapshot's Node list is empty");
    const unready = (nodes ?? []).filter((node) => !isLive(node, snapshot));
    const faults = unready.filter((node) => !isDeleting(node) && !isStarting(node, snapshot));
    const describe = (node: Node): string => describeUnready(node, snapshot);
    const nothingJudged = unready.length === nodes?.length ? ["no Node is Ready yet", ...unready.map(describe)] : [];
    return outcomeOf(faults.map(describe), [...gapsIn(snapshot, "nodes"), ...nothingJudged]);
  },
};

/** A new Node says that it is not Ready until its network is up. One that has gone silent says nothing. */
export function isStarting(node: Node, snapshot: Snapshot): boolean {
  return conditionOf(node, "Ready")?.status === "False" && ageMs(node, snapshot) < joinMs(snapshot);
}

export function judgeNode(name: string, snapshot: Snapshot): Outcome {
  const node = snapshot.nodes?.find((one) => nameOf(one) === name);
  if (node) return outcomeOf(isLive(node, snapshot) ? [] : [describeUnready(node, snapshot)]);
  return absence(`Node ${name} is gone`, doubtsOfAbsence(snapshot, "nodes"));
}

/** Such as `not Available, Degraded`; empty for an operator that is settled. */
export function unsettledIn(operator: ClusterOperator): string {
  const is = (type: string): boolean => isTrue(operator, type);
  return [...(is("Available") ? [] : ["not Available"]), ...["Degraded", "Progressing"].filter(is)].join(", ");
}
