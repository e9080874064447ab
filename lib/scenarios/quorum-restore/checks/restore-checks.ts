// What must hold after a restore and the replacement of the lost masters. Objects are known by UID, never by count.

import { absence, outcomeOf, pass, unknown, worstOf, type Check, type Outcome } from "../../../checks/check.js";
import { etcdParts, judgeEtcd } from "../../../checks/etcd.js";
import { ageMs, doubtsOfAbsence, gapsIn, provesAbsence, subjectOf, wholeSecond } from "../../../checks/facts.js";
import type { FindingPart } from "../../../checks/findings.js";
import { unsettledIn } from "../../../checks/health.js";
import { describeUnready } from "../../../checks/heartbeat.js";
import type { CheckResult } from "../../../checks/types.js";
import { APPROVER } from "../../../objects/names.js";
import { conditionOf, isDeleting, isReady, nameOf } from "../../../objects/read.js";
import type { Machine, Node } from "../../../objects/types.js";
import { CSR_KEPT_MS } from "../../../snapshot/absences.js";
import type { Snapshot, Stored } from "../../../snapshot/snapshot.js";
import { parseTime } from "../../../snapshot/times.js";
import { describeCsr, explanationsOf } from "../../../subjects/approver/causes.js";
import { withEvidence } from "../../../subjects/approver/checks.js";
import { csrsOf, nodeOf, stateOf, type CsrType } from "../../../subjects/approver/node-csrs.js";

export interface AfterRestore {
  after: Snapshot;
  /** Absent when `diagnose` judges the later snapshot alone. */
  before?: Snapshot;
}

const MASTERS = 3;

export const replacementsJoined: Check<AfterRestore> = {
  id: "replacements-joined",
  promise: "each new Machine is Running, with a Ready Node that has sent a heartbeat since the restore",
  judge({ after, before }) {
    const { replacements, victims, restore } = after.drill ?? {};
    const restoredMs = parseTime(restore?.at);
    if (!replacements?.length || restoredMs === undefined) {
      return unknown("drill.json names no restore or replacements");
    }
    const oldNodes = new Set([
      ...(victims ?? []).map(({ nodeUid }) => nodeUid),
      ...(before?.nodes ?? []).map(({ metadata }) => metadata.uid),
    ]);

    const outcomes = replacements.map((replacement) => {
      const name = `Machine ${replacement.machine}`;
      const machine = machineOf(replacement, after);
      if (!machine) return absence(`${name} is gone`, doubtsOfAbsence(after, "machines"));
      const { phase = "without a phase", nodeRef } = machine.status ?? {};
      if (isDeleting(machine)) return outcomeOf([`${name} is being deleted`]);
      if (phase !== "Running" || !nodeRef) return outcomeOf([`${name} is ${phase}${nodeRef ? "" : ", with no Node"}`]);
      const node = nodeOf(machine, after);
      if (!node) return absence(`${name} has lost its Node ${nodeRef.name}`, doubtsOfAbsence(after, "nodes"));
      if (oldNodes.has(node.metadata.uid))
        return outcomeOf([`${name} links to Node ${nodeRef.name} from before the restore`]);
      return judgeHeardFrom(node, restoredMs, after);
    });
    const unreplaced = (victims?.length ?? 0) > replacements.length ? ["not every victim was given a replacement"] : [];
    return worstOf([...outcomes, outcomeOf([], [...gapsIn(after, "machines", "nodes"), ...unreplaced])]);
  },
};

export function judgeHeardFrom(node: Node, restoredMs: number, after: Snapshot): Outcome {
  if (!isReady(node)) return outcomeOf([describeUnready(node, after)]);
  if (beatsSince(node, restoredMs, after)) return pass();
  return outcomeOf([`Node ${nameOf(node)} has sent no heartbeat since the restore`]);
}

function beatsSince(node: Node, sinceMs: number, { leases }: Snapshot): boolean {
  // The condition's time is cut to a second. Whatever a restore brings back is older than that: it predates the backup.
  if ((parseTime(conditionOf(node, "Ready")?.lastHeartbeatTime) ?? 0) >= wholeSecond(sinceMs)) return true;
  const lease = leases?.find((candidate) => nameOf(candidate) === nameOf(node));
  const isAnothers = lease?.metadata.ownerReferences?.some(({ uid }) => uid !== node.metadata.uid);
  return !isAnothers && (parseTime(lease?.spec?.renewTime) ?? 0) > sinceMs;
}

export const replacementCsrsApproved: Check<AfterRestore> = {
  id: "replacement-csrs-approved",
  promise: "each new Node's client and serving CSRs are approved by the approver, and issued",
  judge({ after, before }) {
    const replacements = after.drill?.replacements;
    if (!replacements?.length) return unknown("drill.json names no replacements");
    if (!after.csrs) return unknown(...gapsIn(after, "csrs"));
    const outcomes = replacements.map((replacement) => {
      const machine = machineOf(replacement, after);
      if (!machine) return unknown(`Machine ${replacement.machine} is not in the snapshot`);
      const client = judgeCsrs(machine, "client", { after, before });
      // A host asks for its serving certificate only once it has the other.
      return client.status === "pass" ? judgeCsrs(machine, "serving", { after, before }) : client;
    });
    return worstOf(outcomes);
  },
};

function judgeCsrs(machine: Stored<Machine>, type: CsrType, { after, before }: AfterRestore): Outcome {
  const old = new Set(before?.csrs?.flatMap(({ metadata }) => metadata.uid ?? []));
  const own = csrsOf(machine, type, after).filter(({ csr }) => !old.has(csr.metadata.uid ?? ""));
  const issued = own.filter(({ csr }) => stateOf(csr) === "issued");
  const approvals = issued.map(({ csr }) => conditionOf(csr, "Approved")?.reason ?? "no reason");
  if (approvals.includes(APPROVER.approvalReason)) return pass();
  if (issued[0]) {
    return outcomeOf([`${type} CSR ${nameOf(issued[0].csr)} was approved by someone else (${approvals[0]})`]);
  }
  const explanation = explanationsOf(after).find(({ stall }) => stall.machine === machine && stall.needs === type);
  const open = own.at(-1) ?? explanation?.stall.csrs.at(-1);
  if (open) return outcomeOf([withEvidence(describeCsr(open).text, explanation)]);
  const none = `Machine ${nameOf(machine)} has no ${type} CSR`;
  if (!provesAbsence(after, "csrs")) return unknown(...doubtsOfAbsence(after, "csrs"));
  return ageMs(machine, after) < CSR_KEPT_MS ? outcomeOf([none]) : unknown(`${none} left after an hour`);
}

export const victimsGone: Check<AfterRestore> = {
  id: "victims-gone",
  promise: "the lost masters' Machines and Nodes are gone",
  judge({ after }) {
    const victims = after.drill?.victims;
    if (!victims?.length) return unknown("drill.json names no victims");
    const remaining = (kind: "machines" | "nodes", uid: string): string[] =>
      (after[kind] ?? ([] as Stored[]))
        .filter(({ metadata }) => metadata.uid === uid)
        .map(
          (object) => `${subjectOf(kind, object)} ${isDeleting(object) ? "is still being deleted" : "still exists"}`,
        );
    const faults = victims.flatMap((one) => [
      ...remaining("machines", one.machineUid),
      ...remaining("nodes", one.nodeUid),
    ]);
    return outcomeOf(faults, gapsIn(after, "machines", "nodes"));
  },
};

export const etcdHasThreeMembers: Check<AfterRestore> = {
  id: "etcd-three-members",
  promise: "etcd has three healthy voting members",
  judge: ({ after }) => judgeEtcd(after, MASTERS),
};

/** Nothing while that check is held back as an echo. */
export function restoredEtcdParts(after: Snapshot, checks: CheckResult[]): FindingPart[] {
  return checks.some(({ id, status }) => id === etcdHasThreeMembers.id && status === "fail")
    ? etcdParts(after, MASTERS)
    : [];
}

export const operatorsSettled: Check<AfterRestore> = {
  id: "operators-settled",
  promise: "every ClusterOperator that was settled before is Available again, and neither Degraded nor Progressing",
  judge({ after }) {
    if (after.clusterOperators?.length === 0) return unknown("the snapshot's ClusterOperator list is empty");
    const faults = (after.clusterOperators ?? [])
      .filter((operator) => unsettledIn(operator) && !after.drill?.unsettledBefore?.includes(nameOf(operator)))
      .map((operator) => `ClusterOperator ${nameOf(operator)} is ${unsettledIn(operator)}`);
    // An operator that ignores a redeployment, or one that flaps, can look settled in a snapshot.
    return outcomeOf([...faults, ...(after.drill?.expiredWaits ?? [])], gapsIn(after, "clusterOperators"));
  },
};

function machineOf({ machineUid }: { machineUid: string }, { machines }: Snapshot): Stored<Machine> | undefined {
  return machines?.find(({ metadata }) => metadata.uid === machineUid);
}
