// Turns an alarm into a finding, a timeline and the files that they cite.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Citation, Finding, Interval } from "../checks/types.js";
import { count, firstFew } from "../report/wording.js";
import { printable } from "../report/printable.js";
import type { Attempt } from "./attempt.js";
import { quotesValues } from "./compare/difference.js";
import { isDeletion } from "./compare/history.js";
import { isRoutine } from "./locks.js";
import type { Request } from "./proxy/request.js";
import type { Redact } from "./secrets.js";
import { subjectOf } from "./store.js";
import { writeOf } from "./writes.js";

const FILES = { requests: "requests.log", log: "controller.log", diff: "diff.txt" };
const AROUND = { before: 2, after: 5, log: 4 };
const LOG_DELAY_MS = 200;
const MOST_DIFF_LINES = 40;
const LONGEST_LINE = 400;
const MOST_LOG_LINES = 5000;

const timeOf = (ms: number): string => new Date(ms).toISOString();
const short = (line: string): string => (line.length > LONGEST_LINE ? `${line.slice(0, LONGEST_LINE)}…` : line);

export function storyOf({ trial, differences: [first, ...more] }: Attempt, redact: Redact): string {
  const rest = more.length > 0 ? ` (and ${count(more.length, "more difference")})` : "";
  const clause = first && quotesValues(first.type) ? redact(first.clause) : first?.clause;
  return `${trial.proof ?? "with no perturbation,"} ${short(clause ?? "")}${rest}`;
}

/** Writes the files into `folder`, which the citations call `name`. */
export function saveEvidence(
  attempt: Attempt,
  folder: string,
  name: string,
  redact: Redact,
): Pick<Finding, "subjects" | "evidence" | "diff"> {
  const { trial, differences } = attempt;
  const { requests } = trial.recording;
  const lines = {
    requests: requests.map(requestLine),
    log: attempt.log.slice(-MOST_LOG_LINES).map(redact),
    diff: differences.flatMap(({ type, diff }) => (quotesValues(type) ? diff.map(redact) : diff)),
  };
  for (const [kind, file] of Object.entries(FILES) as [keyof typeof FILES, string][])
    writeFileSync(join(folder, file), lines[kind].map((line) => `${printable(line)}\n`).join(""));
  const cite = (kind: keyof typeof FILES, index: number): Citation => ({
    file: `${name}/${FILES[kind]}`,
    line: index + 1,
    text: short(lines[kind][index] ?? ""),
  });

  const faultMs = Math.min(...trial.faults.map(({ from }) => Date.parse(from)));
  const cited = tellingRequests(requests, faultMs);
  // The lines that lead up to the last of those requests. The first ones after a restart only say hello.
  const until = timeOf(
    Math.max(Number.isFinite(faultMs) ? faultMs : 0, ...cited.map((index) => requests[index]?.atMs ?? 0)) +
      LOG_DELAY_MS,
  );
  const logged = lines.log.flatMap((line, index) => (line < until ? index : [])).slice(-AROUND.log);
  return {
    subjects: [...new Set(differences.map(({ subject }) => subject))],
    evidence: [...cited.map((index) => cite("requests", index)), ...logged.map((index) => cite("log", index))],
    diff: firstFew(lines.diff.map(short), MOST_DIFF_LINES),
  };
}

/** Around the perturbation: what the proxy did, and the writes. Failing those, whatever came next. */
function tellingRequests(requests: Request[], faultMs: number): number[] {
  const touched = requests.findIndex(({ note }) => note !== undefined);
  const next = requests.findIndex(({ atMs }) => atMs >= faultMs);
  const struck = requests[touched]?.change ? touched : next < 0 ? requests.length : next;
  const tells = (request: Request): boolean =>
    request.note !== undefined || (request.change !== undefined && !isRoutine(request));
  const indexes = requests.flatMap((request, index) => (tells(request) ? index : []));
  const after = indexes.filter((index) => index >= struck).slice(0, AROUND.after);
  const others =
    after.length > 1
      ? []
      : requests
          .map((_, index) => index)
          .filter((index) => index >= struck && requests[index]?.resource)
          .slice(0, AROUND.after - 1);
  const before = indexes.filter((index) => index < struck).slice(-AROUND.before);
  return [...new Set([...(touched < 0 ? [] : [touched]), ...before, ...after, ...others])].sort((a, b) => a - b);
}

function requestLine({
  atMs,
  verb,
  path,
  query,
  resource,
  subresource,
  namespace,
  name,
  status,
  note,
}: Request): string {
  const target = resource
    ? `${[resource, subresource].filter(Boolean).join("/")} ${[namespace, name].filter(Boolean).join("/")}`
    : path;
  const revision = query.get("resourceVersion");
  const from = revision ? ` from revision ${revision}` : "";
  return `${timeOf(atMs).slice(11, -1)} ${verb} ${target.trim()}${from}: ${status ?? "no answer"}${note ? `; ${note}` : ""}`;
}

/** The perturbation, and a lane for each object that the controller changed or that the finding is about. */
export function intervalsOf({ trial, differences }: Attempt): Interval[] {
  const { reference } = trial.setting;
  const blamed = new Set(differences.map(({ subject }) => subject));
  const changes = trial.recording.changes.flatMap((change): Interval[] => {
    if (!reference.scope.matters(change)) return [];
    const { action, object } = writeOf(change, reference);
    if (!change.by && !(blamed.has(object) && (!change.before || isDeletion(change)))) return [];
    const level = blamed.has(reference.naming.aliasOf(subjectOf(change))) ? "Warning" : "Info";
    const state = `${action.replace("updated the status of", "status")}${change.by === "controller" ? "" : ` by ${change.by ? "the workload" : "Kubernetes"}`}`;
    return [{ kind: "api", subject: object, state, level, from: timeOf(change.atMs), to: timeOf(change.atMs) }];
  });
  return [...trial.faults, ...changes.slice(0, MOST_LOG_LINES / 10)];
}
