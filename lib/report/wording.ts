import type { Cause, Diagnosis, Judgement, StaleWatch, Status, WorkloadResult } from "../checks/types.js";
import { usualOf, valueIn } from "../config/option.js";
import type { Plan } from "../config/plan.js";
import { allOptions, findScenario } from "../config/scenario.js";
import type { Revisions } from "../snapshot/drill-record.js";
import { formatDuration } from "../support/duration.js";
import type { Exposure, Failure, Result, RunResult, Target, Versions } from "./result.js";

export const VERDICT_WORDS: Record<Status, string> = { pass: "PASS", fail: "FAIL", unknown: "NO VERDICT" };
export const FAILURE_WORDS: Record<Failure["kind"], string> = {
  refused: "REFUSED",
  "no-verdict": "NO VERDICT",
  interrupted: "INTERRUPTED",
};

export const NOT_EXPOSED = "could not have shown a stale watch";

export const count = (n: number, one: string, many = `${one}s`): string => `${n} ${n === 1 ? one : many}`;

/** The first few items, and a last one that counts the rest. */
export function firstFew(items: readonly string[], limit: number): string[] {
  return items.length <= limit + 1 ? [...items] : [...items.slice(0, limit), `and ${items.length - limit} more`];
}

/** What sets a plan apart from the default one. It holds no seed or node name, because test names are made of it. */
function variantOf({ suite, plan }: { suite: string; plan: Plan }): string {
  // A suite that goes by its file's name has the options of a built-in one.
  const options = (findScenario(suite)?.options ?? allOptions()).filter(
    ({ namesPartOfCluster }) => !namesPartOfCluster,
  );
  const parts = options.flatMap((one) => {
    const value = valueIn(plan, one);
    const text = value === undefined ? value : one.title ? one.title(value) : one.write(value);
    return text === undefined || text.replaceAll("+", ",") === usualOf(one) ? [] : `${one.flag} ${text}`;
  });
  return [...parts, ...(plan.builds ? [`build ${Object.values(plan.builds).join("+")}`] : [])].join(", ");
}

export const titleOf = ({ suite, plan, title }: { suite: string; plan: Plan; title?: string }): string =>
  title ?? [suite, variantOf({ suite, plan })].filter(Boolean).join(", ");

export function describeTarget({ kind, name, version, approver, pinned }: Target): string {
  const subject = pinned?.join(" and ") ?? (approver ? `approver ${approver}` : "no machine approver");
  return `${kind} ${name}, ${version ?? "version unknown"}, ${subject}`;
}

export function causesOf(...judgements: Judgement[]): Cause[] {
  return [...new Set(judgements.flatMap(({ findings }) => findings.map(({ cause }) => cause)))];
}

export function gistOf(judgement: Judgement): string {
  const fallback: Record<Status, string> = {
    pass: `nothing wrong was found${judgement.summary ? `: ${judgement.summary}` : ""}`,
    fail: "a check failed, and no known cause explains it",
    unknown: "the snapshot lacks the evidence for a verdict",
  };
  return blameOf(judgement) || fallback[judgement.verdict];
}

export function exposureClause(exposure: Exposure | undefined): string {
  if (!exposure) return "exposure not measured";
  if (exposure.recovered) return "exposed, and recovered";
  return exposure.exposed ? "exposed to a stale watch" : NOT_EXPOSED;
}

function worthOfWorkload({ name, outcome }: WorkloadResult, { revisionWentBack, createdInGap }: Exposure): string {
  if (outcome === "stale") return `${name} has a stale watch, which fails only with --strict-watches`;
  return outcome === "recovered" && revisionWentBack && createdInGap
    ? `${name} was exposed, and recovered`
    : `${name} ${NOT_EXPOSED}`;
}

/** The causes of a failure, and the pinned workloads that it is about. */
export function blameOf(...judgements: Judgement[]): string {
  const names = judgements.flatMap(({ findings, workloads = [] }) => [
    ...findings.flatMap(({ workload }) => workload ?? []),
    ...workloads.flatMap(({ name, status }) => (status === "fail" ? name : [])),
  ]);
  const causes = causesOf(...judgements).join(", ");
  return names.length > 0 ? `${causes || "pods not Ready"} in ${[...new Set(names)].join(" and ")}` : causes;
}

type Judged = Judgement & Pick<RunResult, "exposure" | "revisions">;

/** In lower case, so that a search for PASS finds only the final word: a pass is void if the cluster is not put back. */
export function describeEarlyVerdict(judged: Judged): string {
  if (judged.verdict === "pass") return `pass, if the cluster can be put back: ${worthOf(judged)}`;
  return judged.verdict === "fail" ? `fail: ${gistOf(judged)}` : "none";
}

/** What a pass is worth. Exposure is a matter of restores only. */
export const worthOf = ({ summary, exposure, revisions, checks, workloads }: Judged): string =>
  summary ??
  (exposure && workloads?.map((workload) => worthOfWorkload(workload, exposure)).join("; ")) ??
  (exposure || revisions
    ? exposureClause(exposure)
    : `${checks.flatMap(({ id, status }) => (status === "pass" ? id : [])).join(", ")} held`);

export function exposureFacts(exposure: Exposure): string {
  return [
    // Each pinned pod has a line of its own.
    !exposure.pinned &&
      `${exposure.subject ?? "the approver's process"} ${exposure.processSurvived ? "survived" : "did not survive"}`,
    !exposure.pinned && exposure.listedAfresh && "it relisted",
    exposure.revisionWentBack ? "the revision went back" : "the revision did not go back",
    exposure.createdInGap ? "objects were created in the gap" : "nothing was created in the gap",
    `touched ${exposure.touched.join(", ") || "nothing"}`,
    `${formatDuration(exposure.withoutQuorumMs)} without quorum`,
  ]
    .filter(Boolean)
    .join("; ");
}

export function describeRevisions({ backup, beforeKill, afterRestore }: Revisions): string {
  return `${backup} at the backup, ${beforeKill} before the kill, ${afterRestore} after the restore`;
}

export function describeHealing({ healed, tried, remedy }: NonNullable<RunResult["healing"]>): string {
  const failed = tried.filter((attempt) => attempt !== remedy).join("; ");
  if (!healed) return failed ? `not healed; tried: ${failed}` : "not healed";
  if (!remedy) return "healed";
  return failed ? `healed by: ${remedy} (tried first: ${failed})` : `healed by: ${remedy}`;
}

export function describeWatch({ user, resource, fromRevision, missed, kept }: StaleWatch): string {
  const names = missed.map(({ subject }) => subject);
  const lost = firstFew(names, 3).join(", ") || "nothing in the snapshot";
  return `${user} resumed its watch of ${resource} from revision ${fromRevision} and missed ${lost}${kept ? `, and kept the removed ${firstFew(kept, 3).join(", ")}` : ""}`;
}

export const describeVersions = ({ kubernetes, etcd }: Versions): string =>
  [kubernetes && `Kubernetes ${kubernetes}`, etcd && `etcd ${etcd}`].filter(Boolean).join(", ");

/** Those that did the most harm come first. */
export const worstFirst = (watches: StaleWatch[]): StaleWatch[] =>
  watches.toSorted((a, b) => b.missed.length - a.missed.length);

export function tally(statuses: Status[], unknown: string): string {
  const words: [Status, string][] = [
    ["fail", "failed"],
    ["unknown", unknown],
    ["pass", "passed"],
  ];
  const parts = words.flatMap(([status, word]) => {
    const n = statuses.filter((each) => each === status).length;
    return n > 0 ? [`${n} ${word}`] : [];
  });
  return parts.join(", ") || "none";
}

export function tallyChecks({ checks }: Judgement): string {
  const statuses = checks.map(({ status }) => status);
  return tally(statuses, "unknown");
}

export function tallyRuns({ runs, exploration, notRun = [] }: Result): string {
  if (runs.length === 0) return `no ${exploration ? "plan" : "drill"} was run`;
  const verdicts = runs.map(({ verdict }) => verdict);
  const left = exploration ? notRun.reduce((sum, { runs }) => sum + runs, 0) : 0;
  const total = count(runs.length + left, exploration ? "plan" : "run");
  return `${total}: ${tally(verdicts, "without a verdict")}${left > 0 ? `, ${left} not run` : ""}`;
}

export function describeCounts({ nodes, readyNodes, machines, csrs, pendingCsrs }: Diagnosis["counts"]): string {
  const part = (noun: string, total: number | null, some?: number | null, state?: string): string =>
    total === null ? `${noun}s not collected` : count(total, noun) + (some == null ? "" : ` (${some} ${state})`);
  return [
    part("Node", nodes, readyNodes, "Ready"),
    part("Machine", machines),
    part("CSR", csrs, pendingCsrs, "pending"),
  ].join(", ");
}

export function describeExpectation({ cause, met, once }: NonNullable<Result["expected"]>): string {
  if (once) return met ? `a run failed with ${cause}, as expected` : `expected a run to fail with ${cause}: not met`;
  return met ? `every run failed with ${cause}, as expected` : `expected every run to fail with ${cause}: not met`;
}

export const isEmptyShard = ({ hunt, runs, error }: Result): boolean =>
  hunt?.shard !== undefined && runs.length === 0 && error === undefined;

/** The word that a report opens or closes with. An empty or cut-short result is never a pass. */
export function outcomeOf(result: Result): { status: Status; word: string } {
  if (result.error) return { status: result.verdict === "fail" ? "fail" : "unknown", word: wordOfError(result) };
  if (isEmptyShard(result)) return { status: "unknown", word: "EMPTY SHARD" };
  if (result.runs.length === 0) return { status: "unknown", word: VERDICT_WORDS.unknown };
  if (result.expected?.met) return { status: "pass", word: "REPRODUCED" };
  if (result.expected && result.verdict !== "unknown") return { status: "fail", word: "NOT REPRODUCED" };
  return { status: result.verdict, word: VERDICT_WORDS[result.verdict] };
}

/** One refused combination does not make a refusal of the runs that took place. */
function wordOfError({ verdict, error, runs }: Result): string {
  if (error?.kind === "interrupted") return FAILURE_WORDS.interrupted;
  if (verdict === "fail") return VERDICT_WORDS.fail;
  const refused = error?.kind === "refused" && runs.every((run) => run.error?.kind === "refused");
  return refused ? FAILURE_WORDS.refused : VERDICT_WORDS.unknown;
}

export function wordOfRun({ verdict, error }: RunResult): string {
  return verdict === "unknown" && error ? FAILURE_WORDS[error.kind] : VERDICT_WORDS[verdict];
}

/** The result's own error, unless it only repeats a run's. */
export function ownErrorOf({ error, runs }: Result): Failure | undefined {
  return runs.some((run) => run.error?.message === error?.message) ? undefined : error;
}
