import type {
  CheckResult,
  Citation,
  Finding,
  Judgement,
  StaleWatch,
  Status,
  WorkloadResult,
} from "../../checks/types.js";
import { parseTime } from "../../snapshot/times.js";
import { firstFew, tallyChecks, worstFirst } from "../wording.js";
import { utc } from "./axis.js";
import { facts, folded, grid, markup, shell, type Content, type Markup } from "./markup.js";

const ORDER: Status[] = ["fail", "unknown", "pass"];
const OPEN_WATCHES = 8;
// Many watches can each miss every object of a large cluster; the JSON has them all.
const MOST_MISSED = 100;

export const badge = (status: Status, word: string = status): Markup =>
  markup`<span class="badge ${status}">${word}</span>`;

/** Checks, findings, stale watches and warnings: the same for a drill and a diagnosis. */
export function judgementSections(judgement: Judgement): Content {
  const { checks, findings, staleWatches, warnings, workloads } = judgement;
  return [
    workloads && section("workloads", "Pinned workloads", workloadsTable(workloads)),
    checks.length > 0 && section("checks", `Checks: ${tallyChecks(judgement)}`, checksTable(checks)),
    findings.length > 0 && section("findings", "Findings", findings.map(findingCard)),
    staleWatches.length > 0 &&
      section("stale-watches", `Stale watches: ${staleWatches.length}`, watchTables(staleWatches)),
    warnings.length > 0 && section("warnings", "Warnings", folded(warnings, 8)),
  ];
}

export function section(className: string, title: string, content: Content): Markup {
  return markup`<section class="${className}"><h3>${title}</h3>${content}</section>`;
}

function checksTable(checks: CheckResult[]): Markup {
  const rows = checks
    .toSorted((a, b) => ORDER.indexOf(a.status) - ORDER.indexOf(b.status))
    .map(({ status, id, promise, saw }) => [
      badge(status),
      markup`<code>${id}</code>`,
      markup`${promise}<div class="quiet">${folded(saw, 4)}</div>`,
    ]);
  return grid(["Status", "Check", "Promise, and what was seen"], rows);
}

function workloadsTable(workloads: WorkloadResult[]): Markup {
  const rows = workloads.map(({ status, kind, name, message, pods }) => {
    const lines = new Set([...message.split(/; (?=the )/), ...pods.map((pod) => pod.message)]);
    return [badge(status), markup`${kind} <code>${name}</code>`, folded([...lines], 6)];
  });
  return grid(["Status", "Workload", "What happened"], rows);
}

function findingCard({ cause, workload, subjects, evidence, inference, remedy }: Finding): Markup {
  const names = subjects.map((subject) => markup`<code>${subject}</code>`);
  return markup`<article class="finding"><h4>${cause}${workload && ` in ${workload}`}</h4>${facts([
    ["Concerns", markup`<div class="names">${folded(names, 8)}</div>`],
    ["Seen", folded(evidence.map(quotation), 6)],
    ["Inferred", inference],
    ["Remedy", shell(remedy)],
  ])}</article>`;
}

export function quotation({ file, line, text }: Citation): Markup {
  return markup`<code class="quiet">${file}:${line}</code><pre>${text}</pre>`;
}

function watchTables(watches: StaleWatch[]): Content {
  const rows = worstFirst(watches).map(watchRow);
  const headings = ["Client", "Resource", "From revision", "Missed"];
  const rest = rows.splice(rows.length > OPEN_WATCHES + 1 ? OPEN_WATCHES : rows.length);
  return [
    grid(headings, rows),
    rest.length > 0 && markup`<details><summary>and ${rest.length} more</summary>${grid(headings, rest)}</details>`,
  ];
}

function watchRow({ user, resource, fromRevision, at, missed, kept = [], evidence }: StaleWatch): Content[] {
  const atMs = parseTime(at);
  const objects = [
    ...kept.map((subject) => `the removal of ${subject}`),
    ...missed.map(({ subject, revision }) => `${subject} at ${revision}`),
  ];
  const proof = markup`<details><summary>Evidence</summary>${folded(evidence.map(quotation), 4)}</details>`;
  return [
    markup`<code>${user}</code>${evidence.length > 0 && proof}`,
    resource,
    markup`${fromRevision}<div class="quiet">${atMs !== undefined && `at ${utc(atMs).slice(11)}`}</div>`,
    objects.length === 0 ? "nothing in the snapshot" : folded(firstFew(objects, MOST_MISSED), 3, objects.length),
  ];
}
