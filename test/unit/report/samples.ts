import type { CheckResult, Diagnosis, Interval, StaleWatch } from "../../../lib/checks/types.js";
import type { Result, RunResult, Step } from "../../../lib/report/result.js";

const START_MS = Date.parse("2026-03-04T10:20:30Z");
const APPROVER = "system:serviceaccount:openshift-cluster-machine-approver:machine-approver-sa";
export const LOG = "namespaces/openshift-cluster-machine-approver/pods/machine-approver-6d9f/current.log";
export const HOSTILE = `<script>alert(1)</script>]]>"'&\0\x1b[2J\x1b]0;title\x07\x9b31m\r\u202e\ud800\uffff`;

export const at = (seconds: number): string => new Date(START_MS + seconds * 1000).toISOString();

function span(kind: Interval["kind"], subject: string, ...states: [string, Interval["level"], number, number?][]) {
  return states.map(([state, level, from, to]): Interval => {
    return { kind, subject, state, level, from: at(from), to: to === undefined ? undefined : at(to) };
  });
}

function steps(): Step[] {
  const table: [string, number, string?][] = [
    ["boot the lab", 11, "3 masters, openshift-4.8"],
    ["check the cluster", 0.4],
    ["gather the before snapshot", 0.6, "3 Nodes, 3 Machines"],
    ["place the approver", 2, "machine-approver-6d9f runs on ip-10-0-1-10"],
    ["back up etcd", 1, "revision 420"],
    ["open the gap", 2, "340 revisions; touched machines, nodes"],
    ["power off two masters", 1],
    ["prove that quorum is lost", 2],
    ["restore the survivor", 5, "revision 760 went back to 420"],
    ["replace the masters", 3],
    ["close the gap", 2],
    ["wait for three masters", 7, "the approver refused both replacements, and its Machine watch is proven stale"],
    ["judge the snapshots", 1],
    ["heal the cluster", 7],
  ];
  let clock = 0;
  return table.map(([name, seconds, detail]) => {
    clock += seconds;
    return { name, startedAt: at(clock - seconds), durationMs: seconds * 1000, status: "done", detail };
  });
}

function intervals(): Interval[] {
  return [
    ...span("master", "ip-10-0-1-10", ["Ready", "Info", 11]),
    ...["ip-10-0-1-11", "ip-10-0-1-12"].flatMap((name) =>
      span("master", name, ["Ready", "Info", 11, 17.5], ["powered off", "Error", 17.5, 26]),
    ),
    ...span("api", "kube-apiserver", ["up", "Info", 11, 18], ["down", "Error", 18, 25], ["up", "Info", 25]),
    ...span("approver", "machine-approver-6d9f", ["running", "Info", 12, 38.5]),
    ...span("approver", "machine-approver-x2k7", ["running", "Info", 39]),
    ...[3, 4].flatMap((n) => [
      ...span("master", `ip-10-0-1-1${n}`, ["Ready", "Info", 38 + n]),
      ...span("machine", `master-${n}`, ["Provisioned", "Warning", 23.5 + n, 38 + n], ["Running", "Info", 38 + n]),
      ...span("csr", `csr-7k2f${n}`, ["Pending", "Warning", 28 + n, 40], ["Issued", "Info", 40, 40]),
    ]),
  ];
}

function check(id: string, promise: string, ...saw: string[]): CheckResult {
  return { id, promise, status: saw.length > 0 ? "fail" : "pass", saw };
}

function watch(resource: string, fromRevision: number, missed: StaleWatch["missed"]): StaleWatch {
  const text = `watch ${resource}?resourceVersion=${fromRevision}: 200`;
  const evidence = [{ file: "audit_logs/kube-apiserver/audit.log", line: 1204, text }];
  return { user: APPROVER, resource, fromRevision, at: at(resource === "nodes" ? 26.4 : 25.8), missed, evidence };
}

export function failedRun(changes: Partial<RunResult> = {}): RunResult {
  const revisions = [11, 380, 14, 415, 15, 420, 17, 760, 24.5, 420, 26, 440, 28, 490, 30, 790, 38, 830, 45, 910];
  return {
    suite: "quorum-restore",
    verdict: "fail",
    plan: {
      seed: 7,
      approver: "on-survivor",
      kill: "poweroff",
      restore: "snapshot",
      rewind: "auto",
      touch: ["machines", "nodes"],
      replaceNames: "new",
      backupAgeMs: 0,
      outageMs: 0,
      survivor: "ip-10-0-1-10",
      victims: ["ip-10-0-1-11", "ip-10-0-1-12"],
    },
    startedAt: at(0),
    durationMs: 45_000,
    steps: steps(),
    timeline: {
      intervals: intervals(),
      revisions: revisions.flatMap((value, i) => (i % 2 ? [{ at: at(revisions[i - 1]!), revision: value }] : [])),
    },
    revisions: { backup: 420, beforeKill: 760, afterRestore: 420 },
    exposure: {
      exposed: true,
      reasons: [],
      processSurvived: true,
      revisionWentBack: true,
      createdInGap: true,
      withoutQuorumMs: 2400,
      touched: ["machines", "nodes"],
    },
    checks: [
      check("victims-gone", "the victims' Machines and Nodes are gone"),
      check("machines-have-nodes", "every provisioned Machine becomes a Node", "master-3 has no Node", "master-4 too"),
      { id: "etcd-members", promise: "etcd has three healthy members", status: "unknown", saw: ["no etcd_info/"] },
    ],
    findings: [
      {
        cause: "stale-cache",
        subjects: ["machine/master-3", "machine/master-4", "csr/csr-7k2f3", "csr/csr-7k2f4"],
        evidence: [
          { file: LOG, line: 412, text: "CSR csr-7k2f3 not authorized: failed to find machine for node ip-10-0-1-13" },
          { file: LOG, line: 415, text: "CSR csr-7k2f4 not authorized: failed to find machine for node ip-10-0-1-14" },
        ],
        inference:
          "the approver denies Machines that exist, so it reads them from a cache that the restore left behind",
        remedy: "oc -n openshift-cluster-machine-approver delete pod -l app=machine-approver --wait=false",
      },
    ],
    staleWatches: [
      watch("nodes", 758, []),
      watch("machines", 755, [
        { subject: "machine/master-3", revision: 452, createdAt: at(26.5) },
        { subject: "machine/master-4", revision: 478, createdAt: at(27.5) },
      ]),
    ],
    warnings: [],
    snapshots: { before: "runs/1/before", after: "runs/1/after" },
    healing: { healed: true, tried: ["restart the approver"], remedy: "restart the approver" },
    clusterState: "API up, 3 of 3 masters Ready",
    rerun:
      "quorum-drill run quorum-restore --seed 7 --approver on-survivor --lab-bug stale-cache --touch machines,nodes",
    ...changes,
  };
}

export function passedRun(changes: Partial<RunResult> = {}): RunResult {
  const checks = failedRun().checks.map((each): CheckResult => ({ ...each, status: "pass", saw: [] }));
  return failedRun({ verdict: "pass", checks, findings: [], staleWatches: [], healing: undefined, ...changes });
}

export function unexposedRun(): RunResult {
  const { plan, exposure } = passedRun();
  const reasons = ["the approver ran on a victim, so its process did not survive the restore"];
  return passedRun({
    plan: { ...plan, approver: "off-survivor" },
    exposure: { ...exposure!, exposed: false, processSurvived: false, reasons },
  });
}

export function brokenRun(): RunResult {
  const message = "cluster-restore.sh exited with 1:\n  stopping etcd\n  Error:   snapshot file is empty\n";
  return passedRun({
    verdict: "unknown",
    checks: [],
    exposure: undefined,
    error: { kind: "no-verdict", message, step: "restore the survivor", remedy: "Free some space on the survivor." },
    recover: "quorum-drill recover artifacts/run-1",
  });
}

export function resultOf(runs: RunResult[], changes: Partial<Result> = {}): Result {
  const verdict = (["fail", "unknown"] as const).find((worst) => runs.some((run) => run.verdict === worst)) ?? "pass";
  return {
    formatVersion: 1,
    verdict,
    exitCode: { pass: 0, fail: 1, unknown: 3 }[verdict],
    startedAt: at(0),
    target: { kind: "lab", name: "lab-4f2a", version: "4.8.0", approver: "sha256:9c1e07b2" },
    runs,
    ...changes,
  };
}

export function refusal(): Result {
  const error = { kind: "refused", message: "--kill unplug is not known", remedy: "Use --kill poweroff." } as const;
  return resultOf([], { verdict: "unknown", exitCode: 2, target: undefined, error });
}

export function diagnosisOf({ verdict, checks, findings, staleWatches, warnings }: RunResult): Diagnosis {
  const counts = { nodes: 1, readyNodes: 1, machines: 3, csrs: null, pendingCsrs: null };
  return { formatVersion: 1, verdict, checks, findings, staleWatches, warnings, counts };
}

/** Ninety minutes on a cluster with 2,000 Machines, where 40 watches went stale. */
export function largeRun(): RunResult {
  const run = failedRun();
  const stretch = (time: string): string => at(((Date.parse(time) - START_MS) / 1000) * 120);
  const workers = Array.from({ length: 2000 }, (_, n) => `prod-x7k2p-worker-us-east-1a-${n}`);
  const missed = workers.map((name, n) => ({ subject: `machine/${name}`, revision: 9_030_100 + n }));
  return {
    ...run,
    durationMs: 5_400_000,
    steps: run.steps.map((step) => ({
      ...step,
      startedAt: stretch(step.startedAt),
      durationMs: step.durationMs * 120,
    })),
    revisions: { backup: 9_030_000, beforeKill: 9_034_000, afterRestore: 9_030_000 },
    timeline: {
      intervals: [
        ...run.timeline.intervals.map((each) => ({
          ...each,
          from: stretch(each.from),
          to: each.to && stretch(each.to),
        })),
        ...workers.flatMap((name) => span("machine", name, ["Running", "Info", -9_000_000])),
      ],
      revisions: Array.from({ length: 5400 }, (_, s) => ({
        at: at(s),
        revision: 9_000_000 + s * 17 - (s > 2000 ? 6040 : 0),
      })).filter((_, s) => s <= 2000 || s >= 2120),
    },
    staleWatches: Array.from({ length: 40 }, (_, n) => ({
      ...watch(`kind${n}s`, 9_033_000 + n * 25, missed),
      user: `system:serviceaccount:operator-${n % 10}:default`,
      at: at(2125 + n),
    })),
  };
}

/** A failed run in which everything that a cluster or a user can name is `text`. */
export function runSaying(text: string): RunResult {
  const { plan, exposure, timeline } = failedRun();
  const evidence = [{ file: text, line: 1, text }];
  return failedRun({
    suite: text,
    plan: { ...plan, survivor: text, victims: [text] },
    steps: [{ name: text, detail: text, startedAt: at(0), durationMs: 1000, status: "failed" }],
    timeline: { ...timeline, intervals: span("master", text, [text, "Error", 1]) },
    exposure: { ...exposure!, exposed: false, reasons: [text] },
    checks: [check(text, text, text), { id: "other", promise: text, status: "unknown", saw: [text] }],
    findings: [{ cause: "stale-cache", subjects: [text], evidence, inference: text, remedy: text }],
    staleWatches: [
      { user: text, resource: text, fromRevision: 755, missed: [{ subject: text, revision: 430 }], evidence },
    ],
    warnings: [text],
    snapshots: { before: text, after: text },
    healing: { healed: true, tried: [text], remedy: text },
    clusterState: text,
    rerun: text,
    recover: text,
    reach: text,
    error: { kind: "no-verdict", message: text, remedy: text, step: text },
  });
}

export function resultSaying(text: string): Result {
  const target = { kind: "cluster", name: text, version: text, approver: text } as const;
  return resultOf([runSaying(text)], { target, error: { kind: "interrupted", message: text, remedy: text } });
}
