import { isPending, isReady, nameOf } from "../objects/read.js";
import type { Snapshot } from "../snapshot/snapshot.js";
import { apiServerWarnings } from "./api-server.js";
import { approverState } from "./approver.js";
import { staleComponentParts } from "./behaviour.js";
import { explanationsOf } from "./causes.js";
import { staleWatchesOf } from "./census.js";
import { runCheck, verdictOf } from "./check.js";
import { judgeRace } from "./csr-race.js";
import { listed, subjectOf } from "./facts.js";
import { findingsFrom, floodParts, partsOf, type FindingPart } from "./findings.js";
import {
  approverRunning,
  csrsIssued,
  etcdHealthy,
  isStarting,
  lacksMachineApi,
  machinesHaveNodes,
  nodesReady,
  unsettledIn,
} from "./health.js";
import { judgeIsolation } from "./isolation.js";
import { judgeLateNode } from "./late-node.js";
import { judgeMemberLoss } from "./member-loss.js";
import { recognise } from "./recognise.js";
import { restoreResults } from "./restore.js";
import { stallsOf } from "./stalls.js";
import type { Cause, Diagnosis, Judgement } from "./types.js";
import { strictWatchParts, watchesCurrent, watchesHarmless, type JudgeOptions } from "./watches.js";

const SUITES = [
  { record: "memberLoss", cause: "stale-etcd-member", judge: judgeMemberLoss },
  { record: "race", cause: "approval-loop", judge: judgeRace },
  { record: "lateNode", cause: "stale-vm-cache", judge: judgeLateNode },
  { record: "isolation", cause: "unfenced-node", judge: judgeIsolation },
] as const satisfies { record: string; cause: Cause; judge: (after: Snapshot) => Judgement }[];

/** Judges one snapshot, and names the cause of each host that is stuck. */
export function diagnose(snapshot: Snapshot, { strictWatches }: JudgeOptions = {}): Diagnosis {
  const required = [nodesReady, machinesHaveNodes].map((check) => runCheck(check, snapshot));
  const hasNoApproverByDesign = lacksMachineApi(snapshot) && !snapshot.pods?.length && !isOpenShift(snapshot);
  const approver = hasNoApproverByDesign ? [] : [runCheck(approverRunning, snapshot)];
  const watches = runCheck(strictWatches ? watchesCurrent : watchesHarmless, snapshot);
  const finished = snapshot.drill?.stage === "after" ? snapshot.drill : undefined;
  const suites = SUITES.filter(({ record }) => finished?.[record]);
  const judged = suites.map(({ judge }) => judge(snapshot));
  const drilled = [
    ...(finished?.restore ? restoreResults({ after: snapshot }) : []),
    ...judged.flatMap((one) => one.checks),
  ];
  const etcd = finished?.restore || finished?.isolation ? [] : [runCheck(etcdHealthy, snapshot)];
  const recognised = recognise(
    snapshot,
    suites.map(({ cause }) => cause),
  );
  const checks = [
    ...required,
    runCheck(csrsIssued, snapshot),
    ...approver,
    ...etcd,
    ...recognised.checks,
    ...drilled,
    watches,
  ];
  const verdict = verdictOf(checks, [...required, ...drilled, ...(strictWatches ? [watches] : [])]);

  const parts = [
    ...explanationsOf(snapshot).flatMap((explanation) => (explanation.stall.overdue ? partsOf(explanation) : [])),
    ...floodParts(snapshot),
    ...(approver[0]?.status === "fail" ? approverParts(snapshot) : []),
    ...staleComponentParts(snapshot),
    ...(strictWatches ? strictWatchParts(snapshot) : []),
    ...recognised.parts,
  ];
  const { nodes, machines, csrs } = snapshot;
  return {
    formatVersion: 1,
    verdict,
    checks,
    findings: verdict === "fail" ? [...findingsFrom(parts), ...judged.flatMap((one) => one.findings)] : [],
    staleWatches: staleWatchesOf(snapshot),
    warnings: [
      ...new Set([
        ...snapshot.warnings,
        ...judged.flatMap((one) => one.warnings),
        ...apiServerWarnings(snapshot),
        ...unfinished(snapshot),
      ]),
    ],
    counts: {
      nodes: nodes?.length ?? null,
      readyNodes: nodes?.filter(isReady).length ?? null,
      machines: machines?.length ?? null,
      csrs: csrs?.length ?? null,
      pendingCsrs: csrs?.filter(isPending).length ?? null,
    },
  };
}

const isOpenShift = ({ clusterVersions }: Snapshot): boolean => Boolean(clusterVersions?.length);

function approverParts(snapshot: Snapshot): FindingPart[] {
  const state = approverState(snapshot);
  if (state.is !== "down") return [];
  const subjects = state.pods.map((pod) => subjectOf("pods", pod));
  return [{ cause: "approver-down", subjects, evidence: state.evidence }];
}

/** What a pass should not be taken to cover. */
function unfinished(snapshot: Snapshot): string[] {
  const joining = stallsOf(snapshot).flatMap(({ overdue, machine, csrs: [first] }) => {
    if (overdue) return [];
    return machine ? subjectOf("machines", machine) : first ? subjectOf("csrs", first.csr) : [];
  });
  for (const node of snapshot.nodes ?? []) if (isStarting(node, snapshot)) joining.push(subjectOf("nodes", node));
  const unsettled = snapshot.drill ? [] : (snapshot.clusterOperators ?? []).filter(unsettledIn).map(nameOf);
  return [
    ...(joining.length > 0 ? [`still within their time to join, and not judged: ${listed(joining)}`] : []),
    ...(unsettled.length > 0 ? [`ClusterOperators that are not settled: ${listed(unsettled)}`] : []),
  ];
}
