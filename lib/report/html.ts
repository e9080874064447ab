import type { Diagnosis, Judgement, Status, Timeline } from "../checks/types.js";
import type { Revisions } from "../snapshot/drill-record.js";
import { parseTime } from "../snapshot/times.js";
import { formatDuration } from "../support/duration.js";
import { utc } from "./html/axis.js";
import { explorationSections } from "./html/exploration.js";
import { minimizedSection, statisticsSection } from "./html/hunt.js";
import { badge, judgementSections, section } from "./html/judgement.js";
import { facts, grid, markup, shell, type Content, type Markup } from "./html/markup.js";
import { page } from "./html/page.js";
import { timelineSection } from "./html/timeline.js";
import { describeMerged, describeNotRun, describeShard } from "./hunt-wording.js";
import type { Failure, Result, RunResult, Step } from "./result.js";
import * as say from "./wording.js";

// A long flake hunt opens only its first few runs that did not pass.
const MOST_OPEN_RUNS = 3;

export function resultHtml(result: Result): string {
  const { runs, target, expected, exitCode } = result;
  const { status, word } = say.outcomeOf(result);
  const gist = gistOfResult(result);
  const error = result.error ?? runs.find((run) => run.error)?.error;
  const startedMs = parseTime(result.startedAt);
  const opening = header(status, word, gist, [
    inferences(runs),
    facts([
      ...errorFacts(error),
      ["Expected", expected && say.describeExpectation(expected)],
      ["Target", target && say.describeTarget(target)],
      ...(result.skipped ?? []).map(({ suite, reason }): [string, Content] => ["Skipped", `${suite}: ${reason}`]),
      ...(result.notRun ?? []).map((entry): [string, Content] => ["Not run", describeNotRun(entry)]),
      ["Shard", describeShard(result)],
      ["Merged", result.merged && describeMerged(result.merged)],
      ["Outcome", `${say.tallyRuns(result)}; exit ${exitCode}${startedMs ? `; started ${utc(startedMs)}` : ""}`],
    ]),
  ]);
  if (result.exploration) return page(`${word} ${gist}`, [opening, explorationSections(result, result.exploration)]);
  const notable = runs.length <= MOST_OPEN_RUNS ? runs : runs.filter(({ verdict }) => verdict !== "pass");
  const open = new Set(notable.slice(0, MOST_OPEN_RUNS));
  const sections = runs.map((run) => runSection(run, open.has(run), runs.length === 1 ? error : undefined));
  return page(`${word} ${gist}`, [opening, statisticsSection(result), minimizedSection(result), sections]);
}

export function diagnosisHtml(input: {
  diagnosis: Diagnosis;
  source: string;
  timeline: Timeline;
  revisions?: Revisions;
}): string {
  const { diagnosis, source, timeline, revisions } = input;
  const word = say.VERDICT_WORDS[diagnosis.verdict];
  const gist = say.gistOf(diagnosis);
  return page(`${word} ${gist}`, [
    header(diagnosis.verdict, word, gist, [
      inferences([diagnosis]),
      facts([
        ["Snapshot", markup`<code>${source}</code>`],
        ["Holds", say.describeCounts(diagnosis.counts)],
        ["Revisions", revisions && say.describeRevisions(revisions)],
      ]),
    ]),
    timelineSection({ judgement: diagnosis, timeline, revisions }),
    judgementSections(diagnosis),
  ]);
}

function header(status: Status, word: string, gist: string, content: Content): Markup {
  return markup`<header class="${status}"><h1><span class="verdict">${word}</span> ${gist}</h1>${content}</header>`;
}

function gistOfResult(result: Result): string {
  const { runs } = result;
  const failedChecks = runs.flatMap(({ checks }) =>
    checks.filter(({ status }) => status === "fail").map(({ id }) => id),
  );
  const blame = say.blameOf(...runs) || [...new Set(failedChecks)].join(", ");
  if (blame) return blame;
  if (runs.length === 0 || result.exploration || result.error || result.verdict !== "pass")
    return say.tallyRuns(result);
  if (runs.some(({ summary }) => summary)) return runs.length === 1 ? (runs[0]?.summary ?? "") : say.tallyRuns(result);
  const telling = runs.find(({ exposure }) => exposure?.exposed) ?? runs[0];
  if (telling?.workloads && runs.length <= 2) return say.worthOf(telling);
  const exposed = runs.filter(({ exposure }) => exposure?.exposed).length;
  if (exposed === 0 || exposed === runs.length) return say.exposureClause(runs[0]?.exposure);
  return `${exposed} of ${runs.length} runs exposed to a stale watch`;
}

/** One sentence for each cause, however many runs found it. */
function inferences(judgements: Judgement[]): Content {
  const findings = judgements.flatMap((judgement) => judgement.findings);
  const causes = say.causesOf(...judgements);
  return causes.map((cause) => {
    const inference = findings.find((finding) => finding.cause === cause)?.inference;
    return markup`<p>${causes.length > 1 && markup`<b>${cause}:</b> `}${inference}</p>`;
  });
}

function errorFacts(error: Failure | undefined): [string, Content][] {
  return [
    ["Error", error && markup`<pre>${error.message}</pre>`],
    ["In step", error?.step],
    ["Remedy", error?.remedy && markup`<pre>${error.remedy}</pre>`],
  ];
}

function runSection(run: RunResult, open: boolean, shownAbove: Failure | undefined): Markup {
  const { plan, exposure, revisions, timeline, snapshots } = run;
  const gist = run.verdict === "pass" ? say.worthOf(run) : say.blameOf(run);
  const place = run.number && `run ${run.number}`;
  const aside = [place, `seed ${plan.seed}`, formatDuration(run.durationMs), gist].filter(Boolean).join(" · ");
  const binaries = Object.entries(run.binaries ?? {}).map(([container, digest]) => `${container}: ${digest}`);
  const folders = [snapshots.before, snapshots.after].filter((folder) => folder !== undefined);
  const afterwards = facts([
    ["Healing", run.healing && say.describeHealing(run.healing)],
    ["Cluster now", run.clusterState],
    ["Snapshots", folders.length > 0 && markup`<code>${folders.join(", ")}</code>`],
    ["Reach", shell(run.reach)],
    ["Recover", shell(run.recover)],
    ["Rerun", shell(run.rerun)],
  ]);
  return markup`<details class="run" ${open && "open"}>
    <summary>${badge(run.verdict, say.wordOfRun(run))} <h2>${say.titleOf(run)}</h2> ${aside}</summary>
    ${facts([
      ...errorFacts(run.error?.message === shownAbove?.message ? undefined : run.error),
      ["Exposure", exposure && `${say.exposureClause(exposure)}: ${say.exposureFacts(exposure)}`],
      ["Why not", exposure?.exposed === false && exposure.reasons.join("; ")],
      ["Survivor", plan.survivor && plan.survivor + (plan.victims ? ` (victims: ${plan.victims.join(", ")})` : "")],
      ["Victim", !plan.survivor && plan.victims?.join(", ")],
      ["Seen", run.summary],
      ["Revisions", revisions && say.describeRevisions(revisions)],
      ["Kubernetes", run.versions?.kubernetes],
      ["etcd", run.versions?.etcd],
      ["Binaries", binaries.join("; ")],
      ["In full", run.abridged && run.folder && markup`<code>${run.folder}/run.json</code>`],
    ])}
    ${!run.abridged && [timelineSection({ judgement: run, timeline, revisions, run }), judgementSections(run)]}
    ${section("afterwards", "Afterwards", afterwards)}
    ${stepTable(run.steps)}
    </details>`;
}

function stepTable(steps: Step[]): Content {
  const rows = steps.map(({ name, status, durationMs, detail }) => [
    name,
    formatDuration(durationMs),
    [status === "failed" && [badge("fail", "failed"), " "], detail],
  ]);
  const table = grid(["Step", "Took", "Detail"], rows);
  return steps.length > 0 && markup`<details class="steps"><summary>What each step did</summary>${table}</details>`;
}
