import type { CheckResult } from "../checks/types.js";
import type { Exploration } from "./exploration.js";
import { coverageOf, rootsOf } from "./explore-wording.js";
import { PLAIN } from "./layout.js";
import { escapeMarkup, printable } from "./printable.js";
import type { Result, RunResult } from "./result.js";
import { rootLines } from "./terminal-exploration.js";
import { renderFailure, renderRun, renderRunBriefly } from "./terminal.js";
import {
  describeExpectation,
  describeTarget,
  firstFew,
  isEmptyShard,
  outcomeOf,
  tallyRuns,
  titleOf,
} from "./wording.js";

interface TestCase {
  name: string;
  durationMs?: number;
  outcome?: { tag: "failure" | "skipped"; message: string; text?: string };
  output?: string;
}

const SUITE = "quorum-drill";

/** One `<testsuite>`, as openshift-tests writes it. Prow counts only `<failure>`, so no verdict is one too. */
export function junitXml(result: Result): string {
  const expected = result.expected?.met === true;
  const skip = (title: string, message: string): TestCase => ({
    name: `[${title}] the drill reaches a verdict`,
    outcome: { tag: "skipped", message },
  });
  const skipped = [
    ...(result.skipped ?? []).map(({ suite, reason }) => skip(suite, reason)),
    ...(result.notRun ?? []).flatMap(({ title, reason }) => (title ? skip(title, `not run: ${reason}`) : [])),
  ];
  const ofRuns = result.exploration
    ? casesOfExploration(result, result.exploration)
    : [...result.runs.flatMap((run) => casesOfRun(run, expected)), ...skipped];
  const cases = [...ofRuns, overallCase(result)];
  const total = (tag: string): number => cases.filter(({ outcome }) => outcome?.tag === tag).length;
  const suite = attributes({
    name: SUITE,
    tests: cases.length,
    failures: total("failure"),
    errors: 0,
    skipped: total("skipped"),
    time: result.runs.reduce((sum, run) => sum + Math.round(run.durationMs), 0) / 1000,
    timestamp: result.startedAt,
  });
  const target = result.target && attributes({ name: "target", value: describeTarget(result.target) });
  return [
    '<?xml version="1.0" encoding="UTF-8"?>',
    `<testsuite ${suite}>`,
    ...(target ? [`  <properties><property ${target}/></properties>`] : []),
    ...cases.map(caseXml),
    "</testsuite>\n",
  ].join("\n");
}

function casesOfRun(run: RunResult, expected: boolean): TestCase[] {
  const prefix = `[${titleOf(run)}]`;
  const account = (run.abridged ? renderRunBriefly : renderRun)(run, PLAIN);
  const drill: TestCase = { name: `${prefix} the drill reaches a verdict`, durationMs: run.durationMs };
  const problem = problemOf(run);
  return [
    problem
      ? { ...drill, outcome: { tag: "failure", message: problem, text: account } }
      : { ...drill, output: account },
    ...run.checks.map((check) => ({
      name: `${prefix} ${check.id}`,
      outcome: outcomeOfCheck(check, account, expected),
    })),
    ...(run.workloads ?? []).map(({ kind, name, status, message }) => ({
      name: `${prefix} ${kind} ${name}`,
      outcome: outcomeOfCheck({ status, promise: message, saw: [message] }, account, expected),
      output: status === "pass" ? message : undefined,
    })),
  ];
}

/** One for each perturbation, since the plans change with every change to the controller. */
function casesOfExploration(result: Result, exploration: Exploration): TestCase[] {
  return coverageOf(result, exploration).map(({ perturbation, status, text, runs }): TestCase => {
    const testCase = {
      name: `[explore ${exploration.pinned.join("+")}] ${perturbation}`,
      durationMs: runs.reduce((sum, { durationMs }) => sum + durationMs, 0),
      output: [text, ...runs.map(({ verdict, number, title }) => `${verdict} ${number}, ${title}`)].join("\n"),
    };
    if (status === "pass") return testCase;
    if (status === undefined) return { ...testCase, outcome: { tag: "skipped", message: text } };
    const roots = rootsOf(result).filter(({ run }) => runs.includes(run));
    const accounts = [
      ...roots.map((root) => rootLines(root, PLAIN).join("\n")),
      ...runs.flatMap(({ error }) => error?.message ?? []),
    ];
    const message = roots[0] ? `${roots[0].finding.cause}: ${roots[0].finding.inference}` : text;
    return { ...testCase, outcome: { tag: "failure", message, text: accounts.join("\n\n") } };
  });
}

function problemOf({ verdict, error, checks }: RunResult): string | undefined {
  if (error) return error.message.trim().split("\n")[0] || error.kind;
  if (verdict === "unknown") return "the evidence was not enough for a verdict";
  return checks.length === 0 ? "no check was run" : undefined;
}

function outcomeOfCheck(
  { status, promise, saw }: Omit<CheckResult, "id">,
  account: string,
  expected: boolean,
): TestCase["outcome"] {
  if (status === "pass") return undefined;
  if (status === "unknown") return { tag: "skipped", message: `not judged: ${saw.join("; ") || "no evidence"}` };
  if (expected) return { tag: "skipped", message: `failed as expected: ${promise}` };
  return { tag: "failure", message: firstFew(saw, 3).join("; ") || promise, text: account };
}

/** Prow takes repeats that disagree for a flake, and a refusal has no runs. This case fails for both. */
function overallCase(result: Result): TestCase {
  const name = `[${SUITE}] every run ends as expected`;
  const { status, word } = outcomeOf(result);
  const expectation = result.expected ? `; ${describeExpectation(result.expected)}` : "";
  const message = `${word} ${tallyRuns(result)} (exit ${result.exitCode})${expectation}`;
  if (isEmptyShard(result)) return { name, outcome: { tag: "skipped", message } };
  if (status === "pass" && result.exitCode === 0) return { name, output: message };
  return {
    name,
    outcome: { tag: "failure", message, text: result.error ? renderFailure(result.error, PLAIN) : message },
  };
}

function caseXml({ name, durationMs = 0, outcome, output }: TestCase): string {
  const children: string[] = [];
  if (outcome) {
    const { tag, message, text = "" } = outcome;
    children.push(`<${tag} ${attributes({ message })}>${escapeMarkup(text)}</${tag}>`);
  }
  if (output) children.push(`<system-out>${escapeMarkup(output)}</system-out>`);
  const head = attributes({ name, classname: SUITE, time: Math.round(durationMs) / 1000 });
  return `  <testcase ${head}>${children.join("")}</testcase>`;
}

function attributes(values: Record<string, string | number>): string {
  return Object.entries(values)
    .map(([key, value]) => `${key}="${escapeMarkup(printable(String(value)))}"`)
    .join(" ");
}
