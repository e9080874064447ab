import type { Exploration } from "./exploration.js";
import { coverageOf, learnedFacts, rootsOf, type Root } from "./explore-wording.js";
import { command, cut, hang, headline, paragraphs, prose, table, type Cell, type Row, type Style } from "./layout.js";
import { printable } from "./printable.js";
import type { Result } from "./result.js";
import { count, firstFew } from "./wording.js";

const LONGEST_QUOTE = 160;
const SHOWN = { diff: 12, others: 3, warnings: 5 };

/** The findings, and then what was covered. */
export function explorationBlocks(result: Result, style: Style): string[][] {
  const { exploration, runs } = result;
  if (!exploration) return [];
  const rows = coverageOf(result, exploration).map(({ perturbation, text }): Row => [perturbation, text]);
  const warnings = firstFew(
    runs.flatMap((run) => run.warnings),
    SHOWN.warnings,
  );
  return [
    ...rootsOf(result).map((root) => rootLines(root, style)),
    warnings.flatMap((warning) => headline("WARN", "yellow", warning, style)),
    ["Covered:", ...table([...rows, ...learnedFacts(exploration)], style)],
  ];
}

export function rootLines({ finding, run, others }: Root, style: Style): string[] {
  const { cause, inference, evidence, diff = [], fix } = finding;
  const quoted = (file: string): Cell[] => {
    const own = evidence.filter((citation) => citation.file.endsWith(file));
    const lines = own.map(({ text }) => ({ verbatim: cut(text.replace(/^\S+T(\S{12})\S*/, "$1"), LONGEST_QUOTE) }));
    return own[0] ? [...lines, { verbatim: `${own[0].file}:${own[0].line}`, tone: "dim" }] : [];
  };
  const rows: Row[] = [
    ["plan", `${run.number}, ${run.title}`],
    [
      "also in",
      ...firstFew(
        others.map(({ number, title }) => `${number}, ${title}`),
        SHOWN.others,
      ),
    ],
    ["diff", ...firstFew(diff, SHOWN.diff).map((verbatim): Cell => ({ verbatim }))],
    ["requests", ...quoted("requests.log")],
    ["its log", ...quoted("controller.log")],
    ["usual fix", fix],
    ["replay", command(run.rerun)],
  ];
  return [...headline("FAIL", "red", `${cause}: ${inference}`, style), ...table(rows, style)];
}

/** For a dry run. */
export function renderPlans(
  share: { number: number; title: string }[],
  total: number,
  exploration: Exploration,
  style: Style,
): string {
  const reasons = exploration.notApplicable.map(({ perturbation, reason }): Row => [
    perturbation,
    `does not apply: ${reason}`,
  ]);
  const part = share.length < total ? `this shard has ${share.length} of ` : "";
  const blocks = paragraphs(
    share.flatMap(({ number, title }) =>
      hang(`${String(number).padStart(String(total).length)}  `, printable(title), style),
    ),
    table([...reasons, ...learnedFacts(exploration)], style),
  );
  return `${blocks}\n${prose(`Dry run: ${part}${count(total, "plan")}, the likeliest first. None was run.`, style)}`;
}
