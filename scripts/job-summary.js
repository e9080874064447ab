// For action.yml: writes the JSON result of `run` or `explore` to the job summary and to the step's outputs.
import { appendFileSync, readFileSync } from "node:fs";
import "../dist/lib/scenarios/declarations.js";
import { escapeMarkup } from "../dist/lib/report/printable.js";
import { describeExpectation, outcomeOf, titleOf, worthOf } from "../dist/lib/report/wording.js";

// GitHub drops a summary of more than 1 MiB.
const MOST_ROWS = 30;
const MOST_CHARACTERS = 600;
const MOST_FINDINGS = 5;
const ORDER = ["fail", "unknown", "pass"];

/** All of it is in HTML blocks, where GitHub reads no Markdown until a blank line. */
const shown = (text) =>
  escapeMarkup(text.length > MOST_CHARACTERS ? `${text.slice(0, MOST_CHARACTERS)}…` : text).replaceAll("\n", "<br>");
const errorLines = (error) => [error?.message, error?.remedy].filter(Boolean).map(shown);

function rowOf(run) {
  const { verdict, findings, error, rerun } = run;
  const lines = [
    ...findings.slice(0, MOST_FINDINGS).map(({ cause, inference }) => `<b>${shown(cause)}</b>: ${shown(inference)}`),
    ...run.checks.filter(({ status }) => status === "fail").map(({ id }) => `The check ${shown(id)} failed.`),
    ...(verdict === "pass" ? [shown(worthOf(run))] : []),
    ...errorLines(error),
    ...(verdict !== "pass" && rerun ? [`<code>${shown(rerun)}</code>`] : []),
  ];
  return `<tr><td>${shown(verdict)}</td><td>${shown(titleOf(run))}</td><td>${lines.join("<br>")}</td></tr>`;
}

function summaryOf(result) {
  const { runs, error, expected, skipped = [], notRun = [] } = result;
  const counts = ORDER.map((verdict) => `${runs.filter((run) => run.verdict === verdict).length} ${verdict}`);
  const notes = [
    ...errorLines(error),
    ...(expected ? [shown(describeExpectation(expected))] : []),
    ...skipped.map(({ suite, reason }) => shown(`Skipped ${suite}: ${reason}`)),
    ...notRun.map(({ runs, reason }) => shown(`${runs} not run: ${reason}`)),
    ...(runs.length > 0 ? [`Runs: ${counts.join(", ")}.`] : []),
    ...(runs.length > MOST_ROWS ? [`The table has ${MOST_ROWS} of them, and result.json has all.`] : []),
  ];
  const worstFirst = runs.toSorted((a, b) => ORDER.indexOf(a.verdict) - ORDER.indexOf(b.verdict));
  const rows = worstFirst.slice(0, MOST_ROWS).map(rowOf);
  return [
    `<h3>quorum-drill: ${outcomeOf(result).word}</h3>`,
    ...notes.map((note) => `<p>${note}</p>`),
    ...(rows.length > 0 ? ["<table><tr><th>Verdict</th><th>Run</th><th>Details</th></tr>", ...rows, "</table>"] : []),
  ].join("\n");
}

/** The command may have been killed, or have printed a plan or its help. */
function resultIn(file) {
  try {
    const document = JSON.parse(readFileSync(file, "utf8"));
    if (ORDER.includes(document.verdict)) return { runs: [], ...document };
  } catch {
    // As below.
  }
  const error = { kind: "no-verdict", message: "The command gave no result. See the log of its step." };
  return { verdict: "unknown", exitCode: 3, runs: [], error };
}

const result = resultIn(process.argv[2]);
appendFileSync(process.env.GITHUB_OUTPUT, `verdict=${result.verdict}\nexit-code=${result.exitCode}\n`);
appendFileSync(process.env.GITHUB_STEP_SUMMARY, `${summaryOf(result)}\n\n`);
