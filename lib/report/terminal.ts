import { join } from "node:path";
import type { Diagnosis, Status } from "../checks/types.js";
import { formatDuration } from "../support/duration.js";
import { HTML_FILE, RESULT_FILE } from "./file-names.js";
import { describeMerged, describeNotRun, describeShard, showsStatistics } from "./hunt-wording.js";
import {
  command,
  hang,
  headline,
  message,
  paint,
  paragraphs,
  table,
  type Row,
  type Style,
  type Tone,
} from "./layout.js";
import { printable, printableLines } from "./printable.js";
import type { Failure, Result, RunResult } from "./result.js";
import { explorationBlocks } from "./terminal-exploration.js";
import { minimizedLines, statisticsLines } from "./terminal-hunt.js";
import { failedChecks, findingLines, unknownChecksRow, warningLines } from "./terminal-judgement.js";
import * as say from "./wording.js";

const TONES: Record<Status, Tone> = { pass: "green", fail: "red", unknown: "yellow" };

const MOST_PODS = 8;

/** Never wrapped in a log, so that one grep finds the verdict with its cause or exposure. */
function verdictLine(word: string, status: Status, text: string, style: Style): string {
  return hang(`${paint(word, TONES[status], style)} `, printable(text), style).join("\n");
}

function verdictLineOf(run: RunResult, style: Style): string {
  const gist = run.verdict === "pass" ? say.worthOf(run) : say.blameOf(run);
  return verdictLine(say.wordOfRun(run), run.verdict, say.titleOf(run) + (gist && `: ${gist}`), style);
}

/** For a run that ended as an earlier one did, which was shown in full. */
export function renderRunBriefly(run: RunResult, style: Style): string {
  const rows: Row[] = [
    ["reach", command(run.reach)],
    ["recover", command(run.recover)],
    ["rerun", run.verdict === "pass" ? undefined : command(run.rerun)],
  ];
  return paragraphs([verdictLineOf(run, style), ...table(rows, style)]);
}

export function renderRun(run: RunResult, style: Style): string {
  const passed = run.verdict === "pass";
  const verdict = verdictLineOf(run, style);
  const facts: Row[] = [
    ["why not", ...(passed && run.exposure?.exposed === false ? run.exposure.reasons : [])],
    ["seen", passed ? undefined : run.summary],
    [
      "pods",
      ...say.firstFew(run.workloads?.flatMap(({ pods }) => pods.map(({ message }) => message)) ?? [], MOST_PODS),
    ],
    ["exposure", run.exposure && say.exposureFacts(run.exposure)],
    ["revisions", run.revisions && say.describeRevisions(run.revisions)],
    ["checks", run.checks.length > 0 ? say.tallyChecks(run) : undefined],
    unknownChecksRow(run),
    ["versions", run.versions && say.describeVersions(run.versions)],
    ["took", formatDuration(run.durationMs)],
  ];
  const hasFindings = run.findings.length + run.staleWatches.length > 0;
  const next: Row[] = [
    ["snapshot", hasFindings && run.snapshots.after ? `${run.snapshots.after} in the run folder` : undefined],
    ["healing", run.healing && say.describeHealing(run.healing)],
    ["cluster now", passed && !run.recover ? undefined : run.clusterState],
    ["reach", command(run.reach)],
    ["recover", command(run.recover)],
    ["rerun", passed ? undefined : command(run.rerun)],
  ];
  // A pass is followed at once by what it is worth, a failure by the promise that it broke.
  const failed = run.verdict === "fail";
  const errorRows: Row[] = run.error ? [["error", ...message(run.error.message)], ...adviceRows(run.error)] : [];
  const opening = [...errorRows, ...(failed ? [] : facts)];
  return paragraphs(
    [verdict, ...table(opening, style)],
    failedChecks(run, style),
    ...run.findings.map((finding) => findingLines(finding, style)),
    warningLines(run, style),
    table(failed ? [...facts, ...next] : next, style),
  );
}

function adviceRows({ step, remedy }: Failure): Row[] {
  return [
    ["in step", step],
    ["remedy", remedy ? { advice: remedy } : undefined],
  ];
}

export function renderFailure(failure: Failure, style: Style): string {
  const [first = "", ...output] = printableLines(failure.message);
  return paragraphs([
    verdictLine(say.FAILURE_WORDS[failure.kind], "unknown", first, style),
    ...output.map((line) => `  ${line}`.trimEnd()),
    ...table(adviceRows(failure), style),
  ]);
}

/** The closing lines. It leaves `result.error` to `renderFailure`. */
export function renderSummary(result: Result, folder: string, style: Style): string {
  const { status, word } = say.outcomeOf(result);
  const passes = result.runs.filter(({ verdict }) => verdict === "pass");
  const weak = passes.filter(({ exposure }) => exposure?.exposed === false).length;
  const path = (file: string): { verbatim: string } => ({ verbatim: printable(join(folder, file)) });
  const rows: Row[] = [
    ["--expect", result.expected && say.describeExpectation(result.expected)],
    ["likely cause", say.blameOf(...result.runs)],
    ["exposure", weak > 0 ? `${weak} of ${say.count(passes.length, "pass", "passes")} ${say.NOT_EXPOSED}` : undefined],
    ["skipped", ...(result.skipped ?? []).map(({ suite, reason }) => `${suite}: ${reason}`)],
    ["not run", ...((!result.exploration && result.notRun) || []).map(describeNotRun)],
    ["shard", describeShard(result)],
    ["merged", result.merged && describeMerged(result.merged)],
    ["seed", showsStatistics(result) ? String(result.hunt?.seed) : undefined],
    ["report", path(HTML_FILE)],
    ["result", path(RESULT_FILE)],
  ];
  return paragraphs(
    ...explorationBlocks(result, style),
    statisticsLines(result, style),
    minimizedLines(result, style),
    [verdictLine(word, status, `${say.tallyRuns(result)} (exit ${result.exitCode})`, style), ...table(rows, style)],
  );
}

export function renderDiagnosis(diagnosis: Diagnosis, style: Style): string {
  const { verdict, findings, counts } = diagnosis;
  const facts: Row[] = [
    ["snapshot", say.describeCounts(counts)],
    ["checks", say.tallyChecks(diagnosis)],
    diagnosis.notJudged ? ["not judged", ...diagnosis.notJudged] : unknownChecksRow(diagnosis),
  ];
  return paragraphs(
    [...headline(say.VERDICT_WORDS[verdict], TONES[verdict], say.gistOf(diagnosis), style), ...table(facts, style)],
    failedChecks(diagnosis, style),
    ...findings.map((finding) => findingLines(finding, style)),
    warningLines(diagnosis, style),
  );
}
