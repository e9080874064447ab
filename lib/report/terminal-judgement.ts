import type { CheckResult, Citation, Finding, Judgement, StaleWatch } from "../checks/types.js";
import { command, headline, table, type Cell, type Row, type Style } from "./layout.js";
import { printable } from "./printable.js";
import { count, describeWatch, firstFew, worstFirst } from "./wording.js";

// The terminal gives the gist; the JSON has every item.
const SHOWN = { saw: 6, subjects: 6, evidence: 6, watches: 3, users: 4, warnings: 8 };

export function failedChecks({ checks }: Judgement, style: Style): string[] {
  return checks.filter(({ status }) => status === "fail").flatMap((check) => checkLines(check, style));
}

export function unknownChecksRow({ checks }: Judgement): Row {
  const unknown = checks.filter(({ status }) => status === "unknown");
  return ["not judged", ...unknown.map(({ id, saw }) => `${id}: ${firstFew(saw, 2).join("; ") || "no evidence"}`)];
}

function checkLines({ id, promise, saw }: CheckResult, style: Style): string[] {
  return [
    ...headline("FAIL", "red", `${id}: ${promise}`, style),
    ...table([["saw", ...firstFew(saw, SHOWN.saw)]], style),
  ];
}

/** What was seen comes first, and apart from what is inferred. */
export function findingLines({ cause, subjects, evidence, inference, remedy }: Finding, style: Style): string[] {
  return table(
    [
      ["concerns", firstFew(subjects, SHOWN.subjects).join(", ")],
      ["evidence", ...evidenceCells(evidence, SHOWN.evidence)],
      ["likely cause", `${cause}: ${inference}`],
      ["remedy", command(remedy)],
    ],
    style,
  );
}

/** A file is named once for the lines that follow one another in it, since its path can fill the screen's width. */
function evidenceCells(evidence: Citation[], limit: number): Cell[] {
  const cells = evidence.slice(0, limit).flatMap(({ file, line, text }, index): Cell[] => {
    const place = file === evidence[index - 1]?.file ? `(same file):${line}` : `${printable(file)}:${line}`;
    return [{ verbatim: place, tone: "dim" }, { quoted: text }];
  });
  return evidence.length > limit ? [...cells, `and ${count(evidence.length - limit, "more line")}`] : cells;
}

export function warningLines({ staleWatches, warnings }: Judgement, style: Style): string[] {
  return [
    ...staleWatchLines(staleWatches, style),
    ...firstFew(warnings, SHOWN.warnings).flatMap((warning) => headline("WARN", "yellow", warning, style)),
  ];
}

function staleWatchLines(watches: StaleWatch[], style: Style): string[] {
  if (watches.length === 0) return [];
  const sorted = worstFirst(watches);
  const shown = sorted.slice(0, SHOWN.watches);
  const rest = sorted.slice(SHOWN.watches);
  const title = `${count(watches.length, "stale watch", "stale watches")}, resumed from a revision ahead of the store`;
  const rows = shown.map((watch): Row => {
    const places = watch.evidence.slice(0, 1).map(({ file, line }) => printable(`${file}:${line}`));
    return ["stale watch", describeWatch(watch), ...places.map((verbatim): Cell => ({ verbatim, tone: "dim" }))];
  });
  rows.push([`and ${rest.length} more`, ...firstFew(resourcesByUser(rest), SHOWN.users)]);
  return [...headline("WARN", "yellow", title, style), ...table(rows, style)];
}

function resourcesByUser(watches: StaleWatch[]): string[] {
  const byUser = new Map<string, Set<string>>();
  for (const { user, resource } of watches) byUser.set(user, (byUser.get(user) ?? new Set<string>()).add(resource));
  return [...byUser].map(([user, resources]) => `${user}: ${firstFew([...resources], 4).join(", ")}`);
}
