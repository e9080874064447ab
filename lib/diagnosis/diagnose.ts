import { apiServerWarnings } from "../checks/api-server.js";
import { staleWatchesOf } from "../checks/census.js";
import { heldBack, runCheck, verdictOf } from "../checks/check.js";
import { distributionOf, isOpenShift } from "../checks/distribution.js";
import { etcdHealthy, etcdParts, isIncomparable } from "../checks/etcd.js";
import { quoted, subjectOf } from "../checks/facts.js";
import { findingsFrom, type FindingPart } from "../checks/findings.js";
import { nodesReady } from "../checks/health.js";
import { isEveryNodeDown, isLive } from "../checks/heartbeat.js";
import { stuckDeleting } from "../checks/machines.js";
import { NODE_RECOGNISERS } from "../checks/node-faults.js";
import { operatorWords } from "../checks/own-words.js";
import { DIAGNOSES } from "../checks/recogniser.js";
import type { Diagnosis } from "../checks/types.js";
import { strictWatchParts, watchesCurrent, type JudgeOptions } from "../checks/watches.js";
import { SCENARIOS } from "../config/scenario.js";
import { isPending, nameOf } from "../objects/read.js";
import type { Snapshot } from "../snapshot/snapshot.js";
import { explanationsOf } from "../subjects/approver/causes.js";
import { approverRunning, csrsIssued, machinesHaveNodes, watchesHarmless } from "../subjects/approver/checks.js";
import { floodParts, partsOf } from "../subjects/approver/findings.js";
import { loggedHostParts } from "../subjects/approver/host-causes.js";
import { stallsOf } from "../subjects/approver/stalls.js";
import { approverState } from "../subjects/approver/state.js";
import { notJudged, remarks, summaryOfPass } from "./coverage.js";
import { recognise } from "./recognise.js";

/** Judges one snapshot, and names the cause of each failure. */
export function diagnose(snapshot: Snapshot, { strictWatches }: JudgeOptions = {}): Diagnosis {
  const hosts = [nodesReady, machinesHaveNodes].map((check) => runCheck(check, snapshot));
  const issued = runCheck(csrsIssued, snapshot);
  const approver = isOpenShift(snapshot)
    ? [heldBack(runCheck(approverRunning, snapshot), isEveryNodeDown(snapshot) && "every Node is down")]
    : [];
  const watches = runCheck(strictWatches ? watchesCurrent : watchesHarmless, snapshot);
  const scenarios = SCENARIOS.flatMap(({ name }) => DIAGNOSES.get(name) ?? []).map((one) => ({
    ...one,
    own: snapshot.drill?.stage === "after" ? one.judge(snapshot) : undefined,
  }));
  const judged = scenarios.flatMap(({ own }) => own ?? []);
  const drilled = judged.flatMap((one) => one.checks);
  const etcd = scenarios.some(({ own, judgesEtcd }) => own && judgesEtcd) ? [] : [runCheck(etcdHealthy, snapshot)];
  const recognised = recognise(snapshot, [
    ...NODE_RECOGNISERS,
    stuckDeleting,
    ...scenarios.flatMap(({ own, recogniser }) => (!own && recogniser) || []),
  ]);
  const checks = [...hosts, issued, ...approver, ...etcd, ...recognised.checks, ...drilled, watches];
  const verdict = verdictOf(checks, [
    ...hosts,
    ...drilled,
    ...(stallsOf(snapshot).some(({ aside }) => aside === "untraceable") ? [issued] : []),
    ...(isIncomparable(snapshot) ? etcd : []),
    ...(strictWatches ? [watches] : []),
  ]);

  const parts = [
    ...explanationsOf(snapshot).flatMap((explanation) => (explanation.stall.overdue ? partsOf(explanation) : [])),
    ...loggedHostParts(snapshot),
    ...floodParts(snapshot),
    ...(etcd[0]?.status === "fail" && judged.length === 0 ? etcdParts(snapshot) : []),
    ...(approver[0]?.status === "fail" ? approverParts(snapshot) : []),
    ...judged.flatMap((one) => one.parts ?? []),
    ...(strictWatches ? strictWatchParts(snapshot) : []),
    ...recognised.parts,
  ];
  const { nodes, machines, csrs } = snapshot;
  const gaps = notJudged(checks, snapshot);
  return {
    formatVersion: 1,
    verdict,
    ...(verdict === "pass" && { summary: summaryOfPass(checks, gaps) }),
    notJudged: gaps,
    checks,
    findings:
      verdict === "fail"
        ? [...findingsFrom(parts, distributionOf(snapshot)), ...judged.flatMap((one) => one.findings ?? [])]
        : [],
    staleWatches: staleWatchesOf(snapshot),
    warnings: [
      ...new Set([
        ...snapshot.warnings,
        ...judged.flatMap((one) => one.warnings ?? []),
        ...apiServerWarnings(snapshot),
        ...remarks(snapshot),
      ]),
    ],
    counts: {
      nodes: nodes?.length ?? null,
      readyNodes: nodes?.filter((node) => isLive(node, snapshot)).length ?? null,
      machines: machines?.length ?? null,
      csrs: csrs?.length ?? null,
      pendingCsrs: csrs?.filter(isPending).length ?? null,
    },
  };
}

function approverParts(snapshot: Snapshot): FindingPart[] {
  const state = approverState(snapshot);
  if (state.is !== "down") return [];
  const subjects = state.pods.map((pod) => subjectOf("pods", pod));
  const lastLines = snapshot.approverLogs.flatMap(({ pod, instance, last }) =>
    instance !== "rotated" && state.pods.some((one) => nameOf(one) === pod) ? quoted(last) : [],
  );
  const evidence = [...state.evidence, ...lastLines, ...operatorWords("machine-approver", snapshot)];
  return [{ cause: "approver-down", subjects, evidence }];
}
