// What a diagnosis should not be taken to cover.

import { isOpenShift } from "../checks/distribution.js";
import { gapsIn, listed, subjectOf } from "../checks/facts.js";
import { isStarting, unsettledIn } from "../checks/health.js";
import { conditionsOf, isFailure, machineWords, operatorWords } from "../checks/own-words.js";
import type { CheckResult } from "../checks/types.js";
import { nameOf } from "../objects/read.js";
import { KINDS, MAIN_KINDS } from "../snapshot/kinds.js";
import type { Snapshot } from "../snapshot/snapshot.js";
import { refusalsOfAbsentCsrs } from "../subjects/approver/logged.js";
import { stallsOf } from "../subjects/approver/stalls.js";

/** Those on which a host's way into the cluster depends. */
const QUOTED_OPERATORS = [
  "etcd",
  "machine-api",
  "machine-approver",
  "control-plane-machine-set",
  "cloud-controller-manager",
  "kube-controller-manager",
];
const MOST_QUOTES = 3;

/** Each check without its evidence, and each thing that no check could look at. */
export function notJudged(checks: CheckResult[], snapshot: Snapshot): string[] {
  const unlisted = MAIN_KINDS.filter((kind) => snapshot.unlisted?.includes(kind)).map((kind) => KINDS[kind].kind);
  const hasApproverLog = snapshot.approverLogs.some(({ instance }) => instance === "current");
  return [
    ...checks.flatMap(({ id, status, saw }) =>
      status === "unknown" ? `${id}: ${listed(saw, 2) || "no evidence"}` : [],
    ),
    ...(!snapshot.machines && checks.some(isMachinesPass) ? ["Machines: the cluster shows no sign of any"] : []),
    ...(isOpenShift(snapshot) && !hasApproverLog ? ["the approver's log: the snapshot lacks it"] : []),
    ...(isOpenShift(snapshot) ? gapsIn(snapshot, "clusterOperators").map((gap) => `operators: ${gap}`) : []),
    ...(unlisted.length > 0
      ? [`missing files: each ${unlisted.join(", ")} has its own, and no list shows that all are there`]
      : []),
    ...(snapshot.obfuscated ? [`${snapshot.obfuscated} in CSRs: everywhere else they are obfuscated`] : []),
  ];
}

const isMachinesPass = ({ id, status }: CheckResult): boolean => id === "machines-have-nodes" && status === "pass";

export function summaryOfPass(checks: CheckResult[], gaps: string[]): string {
  const held = checks.filter(({ status }) => status === "pass").length;
  const topics = gaps.map((gap) => gap.replace(/: .*/s, ""));
  return `${held} of ${checks.length} checks held${gaps.length > 0 ? `; not judged: ${topics.join(", ")}` : ""}`;
}

/** What is worth knowing, and is no failure. */
export function remarks(snapshot: Snapshot): string[] {
  const waiting = stallsOf(snapshot).filter(({ overdue }) => !overdue);
  const joining = waiting.flatMap(({ aside, machine, csrs: [first] }) => {
    if (aside) return [];
    return machine ? subjectOf("machines", machine) : first ? subjectOf("csrs", first.csr) : [];
  });
  for (const node of snapshot.nodes ?? []) if (isStarting(node, snapshot)) joining.push(subjectOf("nodes", node));
  const leftovers = waiting.flatMap(({ aside, csrs }) =>
    aside === "leftover" ? csrs.map(({ csr, node }) => `${subjectOf("csrs", csr)} for ${node}`) : [],
  );
  const failing = waiting.flatMap(({ machine }) =>
    machine && conditionsOf(machine).some(isFailure) ? machineWords(machine).slice(0, 1) : [],
  );
  const unsettled = snapshot.drill ? [] : (snapshot.clusterOperators ?? []).filter(unsettledIn).map(nameOf);
  return [
    ...(joining.length > 0 ? [`still within their time to join, and not judged: ${listed(joining)}`] : []),
    ...failing.slice(0, MOST_QUOTES).map(({ text }) => text),
    ...(leftovers.length > 0
      ? [`left by hosts that have no Node and no longer ask; do not approve: ${listed(leftovers)}`]
      : []),
    ...refusalsOfAbsentCsrs(snapshot)
      .slice(0, MOST_QUOTES)
      .map(
        ({ csr, refusal: { line } }) =>
          `the snapshot lacks ${csr}, which the approver refused: ${line.text} (${line.file}:${line.line})`,
      ),
    ...(unsettled.length > 0 ? [`ClusterOperators that are not settled: ${listed(unsettled)}`] : []),
    ...QUOTED_OPERATORS.filter((name) => unsettled.includes(name)).flatMap((name) =>
      operatorWords(name, snapshot).map(({ text }) => text),
    ),
  ];
}
