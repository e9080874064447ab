import { formatDuration } from "../../support/duration.js";
import type { Exploration } from "../exploration.js";
import { coverageOf, learnedFacts, rootsOf, warningsOf, type Root } from "../explore-wording.js";
import type { Result, RunResult } from "../result.js";
import { wordOfRun } from "../wording.js";
import { badge, quotation, section } from "./judgement.js";
import { facts, folded, grid, markup, shell, type Content, type Markup } from "./markup.js";
import { timelineSection } from "./timeline.js";

export function explorationSections(result: Result, exploration: Exploration): Content {
  const [roots, warnings] = [rootsOf(result), warningsOf(result)];
  const coverage = coverageOf(result, exploration).map(({ perturbation, status, text }) => [
    badge(status ?? "unknown", status ?? "skipped"),
    markup`<code>${perturbation}</code>`,
    text,
  ]);
  const learned = learnedFacts(exploration).map(([label, text]): [string, Content] => [
    label.replace(/^./, (letter) => letter.toUpperCase()),
    label === "varying" && text
      ? markup`<details><summary>${text}</summary>${folded(exploration.varying, Infinity)}</details>`
      : text,
  ]);
  return [
    roots.length > 0 && section("findings", "Findings", roots.map(rootCard)),
    section("checks", "Covered", [grid(["Status", "Perturbation", "Plans"], coverage), facts(learned)]),
    warnings.length > 0 && section("warnings", "Warnings", folded(warnings, 8)),
    result.runs.length > 0 &&
      section("plans", "Plans", grid(["Plan", "Verdict", "Took", "What happened"], result.runs.map(planRow))),
  ];
}

function rootCard({ finding, run, others }: Root): Markup {
  const { cause, workload, inference, evidence, diff = [], fix } = finding;
  const quoted = (file: string): Content => folded(evidence.filter((one) => one.file.endsWith(file)).map(quotation), 8);
  const [first] = run.steps;
  // The run also took the time of its first alarm, which the timeline does not show.
  const repeat = { ...run, startedAt: first?.startedAt ?? run.startedAt, durationMs: 0 };
  return markup`<article class="finding"><h4>${cause} in ${workload}</h4><p>${inference}</p>${facts([
    [
      "Plans",
      folded(
        [run, ...others].map(({ number, title }) => `${number}, ${title}`),
        4,
      ),
    ],
    ["Diff", markup`<pre>${diff.join("\n")}</pre>`],
    ["Requests", quoted("requests.log")],
    ["Its log", quoted("controller.log")],
    ["Usual fix", fix],
    ["Replay", shell(run.rerun)],
  ])}${timelineSection({ judgement: run, timeline: run.timeline, run: repeat })}</article>`;
}

const planRow = (run: RunResult): Content[] => [
  run.number,
  badge(run.verdict, wordOfRun(run)),
  formatDuration(run.durationMs),
  markup`${run.title}<div class="quiet">${run.error?.message ?? run.summary}</div>`,
];
