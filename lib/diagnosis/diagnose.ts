import { apiServerWarnings } from "../checks/api-server.js";
import { staleWatchesOf } from "../checks/census.js";
import { runCheck, verdictOf } from "../checks/check.js";
import { listed, subjectOf } from "../checks/facts.js";
import { findingsFrom, type FindingPart } from "../checks/findings.js";
import { etcdHealthy, isStarting, nodesReady, unsettledIn } from "../checks/health.js";
import { DIAGNOSES } from "../checks/recogniser.js";
import type { Diagnosis } from "../checks/types.js";
import { strictWatchParts, watchesCurrent, type JudgeOptions } from "../checks/watches.js";
import { SCENARIOS } from "../config/scenario.js";
import { isPending, isReady, nameOf } from "../objects/read.js";
import type { Snapshot } from "../snapshot/snapshot.js";
import { explanationsOf } from "../subjects/approver/causes.js";
import {
  approverRunning,
  csrsIssued,
  lacksMachineApi,
  machinesHaveNodes,
  watchesHarmless,
} from "../subjects/approver/checks.js";
import { floodParts, partsOf } from "../subjects/approver/findings.js";
import { stallsOf } from "../subjects/approver/stalls.js";
import { approverState } from "../subjects/approver/state.js";
import { recognise } from "./recognise.js";

/** Judges one snapshot, and names the cause of each host that is stuck. */
export function diagnose(snapshot: Snapshot, { strictWatches }: JudgeOptions = {}): Diagnosis {
  const required = [nodesReady, machinesHaveNodes].map((check) => runCheck(check, snapshot));
  const hasNoApproverByDesign = lacksMachineApi(snapshot) && !snapshot.pods?.length && !isOpenShift(snapshot);
  const approver = hasNoApproverByDesign ? [] : [runCheck(approverRunning, snapshot)];
  const watches = runCheck(strictWatches ? watchesCurrent : watchesHarmless, snapshot);
  const scenarios = SCENARIOS.flatMap(({ name }) => DIAGNOSES.get(name) ?? []).map((one) => ({
    ...one,
    own: snapshot.drill?.stage === "after" ? one.judge(snapshot) : undefined,
  }));
  const judged = scenarios.flatMap(({ own }) => own ?? []);
  const drilled = judged.flatMap((one) => one.checks);
  const etcd = scenarios.some(({ own, judgesEtcd }) => own && judgesEtcd) ? [] : [runCheck(etcdHealthy, snapshot)];
  const recognised = recognise(
    snapshot,
    scenarios.flatMap(({ own, recogniser }) => (!own && recogniser) || []),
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
    ...judged.flatMap((one) => one.parts ?? []),
    ...(strictWatches ? strictWatchParts(snapshot) : []),
    ...recognised.parts,
  ];
  const { nodes, machines, csrs } = snapshot;
  return {
    formatVersion: 1,
    verdict,
    checks,
    findings: verdict === "fail" ? [...findingsFrom(parts), ...judged.flatMap((one) => one.findings ?? [])] : [],
    staleWatches: staleWatchesOf(snapshot),
    warnings: [
      ...new Set([
        ...snapshot.warnings,
        ...judged.flatMap((one) => one.warnings ?? []),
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
