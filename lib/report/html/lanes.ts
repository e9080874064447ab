import type { Interval } from "../../checks/types.js";
import { parseTime } from "../../snapshot/times.js";
import { formatDuration } from "../../support/duration.js";
import { groupBy } from "../../support/group-by.js";
import type { Step } from "../result.js";
import { clamp, lane, percent, positionOf, shortened, utc, widthOfText, type TimeAxis } from "./axis.js";
import { grid, markup, type Content, type Markup } from "./markup.js";

/** An interval on the track, in percent. */
interface Bar {
  left: number;
  right: number;
  instant: boolean;
  tone: Interval["level"] | "step";
  text: string;
  tooltip: string;
}

interface Lane {
  subject: string;
  intervals: Interval[];
}

const TITLES: Record<Interval["kind"], string> = {
  fault: "Faults",
  master: "Masters",
  api: "API",
  pod: "Pinned pods",
  approver: "Approver",
  machine: "Machines",
  csr: "CSRs",
};
const SEVERITY: Record<Interval["level"], number> = { Info: 0, Warning: 1, Error: 2 };
const MOST_LANES = 12;
const THINNEST_BAR = 0.3;

const group = (title: string, rows: Content): Markup =>
  markup`<div class="group" role="group" aria-label="${title}"><div class="title">${title}</div>${rows}</div>`;

export function stepLanes(steps: Step[], axis: TimeAxis): Content {
  const lanes = steps.map(({ name, startedAt, durationMs, status, detail }) => {
    const fromMs = parseTime(startedAt) ?? axis.startMs;
    const text = formatDuration(durationMs) + (status === "failed" ? ", failed" : "");
    const bar: Bar = {
      left: clamp(positionOf(axis, fromMs)),
      right: clamp(positionOf(axis, fromMs + durationMs)),
      instant: false,
      tone: status === "failed" ? "Error" : "step",
      text,
      tooltip: `${name} (${text})${detail ? `: ${detail}` : ""}`,
    };
    return lane(name, draw([bar]));
  });
  return steps.length > 0 && group("Steps", lanes);
}

/** `blamed` holds the subjects of findings, such as `machine/master-3`; their lanes are the last to be folded away. */
export function intervalLanes(intervals: Interval[], blamed: Set<string>, axis: TimeAxis): Content {
  return Object.entries(TITLES).map(([kind, title]) => {
    const lanes = lanesOf(intervals.filter((interval) => interval.kind === kind));
    if (lanes.length === 0) return undefined;
    const weightOf = (each: Lane): number => (blamed.has(`${kind}/${each.subject}`) ? 10 : 0) + severityOf(each);
    // Among equals the newest stay, since they are the ones that a drill made.
    const ranked = lanes.toReversed().sort((a, b) => weightOf(b) - weightOf(a));
    const kept = new Set(ranked.slice(0, lanes.length > MOST_LANES + 1 ? MOST_LANES : undefined));
    const shown = lanes.filter((each) => kept.has(each));
    const rest = lanes.filter((each) => !kept.has(each));
    return group(title, [
      shown.map((each) => lane(each.subject, draw(barsOf(each, axis)), { shown: shortened(each.subject) })),
      rest.length > 0 && foldedLanes(rest, axis),
    ]);
  });
}

/** In order of first appearance. */
function lanesOf(intervals: Interval[]): Lane[] {
  const inOrder = intervals.toSorted((a, b) => Date.parse(a.from) - Date.parse(b.from));
  return [...groupBy(inOrder, ({ subject }) => subject)].map(([subject, own]) => ({ subject, intervals: own }));
}

const severityOf = ({ intervals }: Lane): number =>
  intervals.reduce((worst, { level }) => Math.max(worst, SEVERITY[level]), 0);

/** What ended before the axis begins is not drawn, or it would seem to have happened then. */
function barsOf({ intervals }: Lane, axis: TimeAxis): Bar[] {
  return intervals.filter(({ to }) => (parseTime(to) ?? Infinity) >= axis.startMs).map((each) => barOf(each, axis));
}

function barOf(interval: Interval, axis: TimeAxis): Bar {
  const fromMs = Date.parse(interval.from);
  const toMs = parseTime(interval.to);
  return {
    left: clamp(positionOf(axis, fromMs)),
    right: toMs === undefined ? 100 : clamp(positionOf(axis, Math.max(toMs, fromMs))),
    instant: toMs === fromMs,
    tone: interval.level,
    text: interval.state,
    tooltip: `${interval.subject}: ${describe(interval)}`,
  };
}

function describe({ state, from, to }: Interval): string {
  const fromMs = Date.parse(from);
  const toMs = parseTime(to);
  if (toMs === undefined) return `${state} since ${utc(fromMs)}`;
  return toMs > fromMs
    ? `${state} for ${formatDuration(toMs - fromMs)} from ${utc(fromMs)}`
    : `${state} at ${utc(fromMs)}`;
}

/** One lane with the worst level at each moment, and the lanes themselves as a table. */
function foldedLanes(lanes: Lane[], axis: TimeAxis): Content {
  const bars = lanes.flatMap((each) => barsOf(each, axis));
  const merged = Object.keys(SEVERITY).flatMap((level) => union(bars.filter(({ tone }) => tone === level)));
  const rows = lanes.map(({ subject, intervals }) => [subject, intervals.map(describe).join("; ")]);
  return [
    lane(`${lanes.length} more, overlaid`, merged.map(shapeOf), { className: "rest" }),
    markup`<details><summary>List the other ${lanes.length}</summary>${grid(["Name", "States"], rows)}</details>`,
  ];
}

function union(bars: Bar[]): Bar[] {
  const merged: Bar[] = [];
  for (const bar of bars.toSorted((a, b) => a.left - b.left)) {
    const last = merged.at(-1);
    if (last && bar.left <= last.right + THINNEST_BAR) last.right = Math.max(last.right, bar.right);
    else merged.push({ ...bar, instant: false, tooltip: bar.tone });
  }
  return merged;
}

/** Instants go on top of spans, and text on top of both. */
function draw(bars: Bar[]): Content {
  const shapes = bars.toSorted((a, b) => Number(a.instant) - Number(b.instant)).map(shapeOf);
  return [shapes, captionsOf(bars)];
}

function shapeOf({ left, right, instant, tone, tooltip }: Bar): Markup {
  const title = markup`<title>${tooltip}</title>`;
  if (instant) return markup`<circle class="instant ${tone}" cx="${percent(left)}" cy="10" r="4.5">${title}</circle>`;
  const width = percent(Math.max(right - left, THINNEST_BAR));
  return markup`<rect class="bar ${tone}" x="${percent(left)}" y="2" width="${width}" height="16" rx="3">${title}</rect>`;
}

/** A state is written in its bar, or else beside it where the lane is free. Failing both, it has its tooltip. */
function captionsOf(bars: Bar[]): Content {
  let writtenUpTo = 0;
  return bars.map((bar, index) => {
    const needed = widthOfText(bar.text);
    const next = bars[index + 1]?.left ?? 100;
    const caption = (at: number, side: "start" | "end"): Markup => {
      writtenUpTo = side === "start" ? at + needed : at;
      const dx = (side === "start" ? 1 : -1) * (bar.instant || bars[index - 1]?.instant ? 8 : 5);
      return markup`<text x="${percent(at)}" dx="${dx}" y="14" text-anchor="${side}">${bar.text}</text>`;
    };
    if (bar.left >= writtenUpTo && Math.min(bar.right, next) - bar.left >= needed) return caption(bar.left, "start");
    if (bar.right >= writtenUpTo && next - bar.right >= needed) return caption(bar.right, "start");
    if (index === 0 && bar.left >= needed) return caption(bar.left, "end");
    return undefined;
  });
}
