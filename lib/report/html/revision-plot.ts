import { groupBy } from "../../support/group-by.js";
import { count, describeWatch, firstFew } from "../wording.js";
import { chart, clamp, extent, percent, positionOf, widthOfText, type TimeAxis } from "./axis.js";
import { markup, type Content, type Markup } from "./markup.js";
import { type Point, type RevisionHistory } from "./revision-history.js";

/** Turns times into percent from the left, and revisions into pixels from the top. */
interface Frame {
  x(ms: number): number;
  y(revision: number): number;
  low: number;
  high: number;
}

const HEIGHT = 250;
const MARGIN = 26;
const LINE_HEIGHT = 15;
// Below this share of either axis, the rewind is too small to read and gets a second plot.
const LEAST_SHARE = { time: 0.05, revisions: 0.2 };

export function revisionPlot(history: RevisionHistory, axis: TimeAxis): Content {
  const range = rangeOf(history, axis);
  return range && plot(history, axis, range);
}

export function closeUp(history: RevisionHistory, axis: TimeAxis): Content {
  const { rewind, watches, missed } = history;
  const whole = rangeOf(history, axis);
  if (!rewind || !whole) return undefined;
  const marks = [rewind.from, rewind.to, ...watches, ...missed];
  const times = extent(marks.map(({ ms }) => ms));
  const { low, high } = extent(marks.map(({ revision }) => revision));
  const [spanMs, depth] = [Math.max(times.high - times.low, 1000), high - low];
  const readable =
    spanMs >= (axis.endMs - axis.startMs) * LEAST_SHARE.time &&
    depth >= (whole.high - whole.low) * LEAST_SHARE.revisions;
  if (readable) return undefined;

  const near = { ...axis, startMs: times.low - spanMs * 0.6, endMs: times.low + spanMs * 1.6 };
  const range = { low: Math.max(Math.floor(low - depth * 0.1), 0), high: Math.ceil(high + depth * 0.1) };
  return markup`<h3>The rewind, close up</h3>${chart(near, plot(history, near, range))}`;
}

function rangeOf(history: RevisionHistory, axis: TimeAxis): { low: number; high: number } | undefined {
  const { samples, watches, missed, revisions } = history;
  const visible = samples.filter(({ ms }) => ms >= axis.startMs && ms <= axis.endMs);
  const plotted = [...visible, ...watches, ...missed].map(({ revision }) => revision);
  if (plotted.length === 0) return undefined;
  return extent(revisions ? [...plotted, revisions.backup, revisions.beforeKill, revisions.afterRestore] : plotted);
}

function plot(history: RevisionHistory, axis: TimeAxis, { low, high }: { low: number; high: number }): Markup {
  const frame: Frame = {
    low,
    high,
    x: (ms) => positionOf(axis, ms),
    y: (revision) => Math.round(HEIGHT - MARGIN - ((revision - low) / Math.max(high - low, 1)) * (HEIGHT - 2 * MARGIN)),
  };
  return markup`<div class="group"><div class="title">etcd revision</div><div class="plot">
    <svg class="scale" height="${HEIGHT}">${scale(history, frame)}</svg>
    <svg class="track" height="${HEIGHT}" role="img" aria-label="etcd's revision over time">
    ${gapBand(history, frame)}${storeLine(history, frame)}${restoreArrow(history, frame)}
    ${missedMarks(history, frame)}${watchMarks(history, frame)}
    </svg></div></div>`;
}

/** The revisions that matter first; a label that would cover an earlier one is dropped. */
function scale({ revisions, rewind }: RevisionHistory, frame: Frame): Content {
  const named: [number, string][] = revisions
    ? [
        [revisions.beforeKill, "before the kill"],
        [revisions.backup, revisions.backup === revisions.afterRestore ? "backup, after the restore" : "backup"],
        [revisions.afterRestore, "after the restore"],
      ]
    : [];
  if (rewind && !revisions) named.push([rewind.from.revision, "before the restore"], [rewind.to.revision, "after it"]);
  const taken: number[] = [];
  return [...named, [frame.high, ""] as const, [frame.low, ""] as const].map(([revision, name]) => {
    const y = frame.y(revision);
    if (y < 0 || y > HEIGHT || taken.some((other) => Math.abs(other - y) < LINE_HEIGHT)) return undefined;
    taken.push(y);
    return markup`<text x="100%" dx="-12" y="${y + 4}" text-anchor="end">${name} <tspan>${revision}</tspan></text>`;
  });
}

function gapBand({ revisions }: RevisionHistory, frame: Frame): Content {
  if (!revisions || revisions.beforeKill <= revisions.backup) return undefined;
  const top = frame.y(revisions.beforeKill);
  const height = Math.max(frame.y(revisions.backup) - top, 1);
  const text = `the gap: ${count(revisions.beforeKill - revisions.backup, "revision")}`;
  return markup`<rect class="gap" y="${top}" width="100%" height="${height}"><title>${text}</title></rect>
    ${height > LINE_HEIGHT + 4 && markup`<text class="note gap-note" x="6" y="${top + height / 2 + 4}">${text}</text>`}`;
}

/** A path takes no percentages, so it is drawn in a stretched box. It breaks at the restore, which is no slope. */
function storeLine({ samples, rewind, bump }: RevisionHistory, frame: Frame): Content {
  const moves = samples.map((sample, index) => {
    const verb = index === 0 || sample === (rewind ?? bump)?.to ? "M" : "L";
    // `h0` makes a dot of a sample that has no neighbour.
    return `${verb}${frame.x(sample.ms).toFixed(1)} ${frame.y(sample.revision)}${verb === "M" ? "h0" : ""}`;
  });
  const path = moves.filter((move, index) => move !== moves[index - 1]).join("");
  return (
    path && markup`<svg viewBox="0 0 100 ${HEIGHT}" preserveAspectRatio="none"><path class="store" d="${path}"/></svg>`
  );
}

function restoreArrow({ rewind, bump }: RevisionHistory, frame: Frame): Content {
  const leap = rewind ?? bump;
  if (!leap) return undefined;
  const { from, to } = leap;
  const [left, x] = [percent(frame.x(from.ms)), percent(frame.x(to.ms))];
  const [tail, tip] = [frame.y(from.revision), frame.y(to.revision)];
  const text = `restore: ${rewind ? "back" : "forward"} to ${to.revision}`;
  return markup`<g class="restore"><title>The revision went from ${from.revision} to ${to.revision}</title>
    <line class="silent" x1="${left}" x2="${x}" y1="${tail}" y2="${tail}"/>
    <line x1="${x}" x2="${x}" y1="${tail}" y2="${tip}"/>
    <svg x="${x}" y="${tip}" overflow="visible"><path d="M0 0l-5 ${rewind ? -10 : 10}h10z"/></svg>
    ${note(text, frame.x(to.ms), tip + (rewind ? LINE_HEIGHT : -7), "end", 4)}</g>`;
}

function watchMarks({ watches }: RevisionHistory, frame: Frame): Content {
  if (watches.length === 0) return undefined;
  const marks = watches.map(({ ms, revision, watch }) => {
    return markup`<svg x="${percent(clamp(frame.x(ms)))}" y="${frame.y(revision)}" overflow="visible">
      <path class="watch" d="M0 -7l7 7l-7 7l-7 -7z"><title>${describeWatch(watch)}</title></path></svg>`;
  });
  const { low, high } = extent(watches.map(({ revision }) => revision));
  const resources = [...new Set(watches.map(({ watch }) => watch.resource))];
  const which = count(watches.length, "stale watch", "stale watches");
  const names = resources.length <= 3 ? ` (${resources.join(", ")})` : "";
  const text = `${which}${names} resumed from ${low === high ? low : `${low}–${high}`}`;
  const first = clamp(frame.x(extent(watches.map(({ ms }) => ms)).low));
  return markup`<g class="watches">${marks}${note(text, first, frame.y(high) - 13, "start", -6)}</g>`;
}

function missedMarks({ missed }: RevisionHistory, frame: Frame): Content {
  if (missed.length === 0) return undefined;
  // Objects that fall on the same spot share a dot.
  const spotOf = ({ ms, revision }: Point): string =>
    `${Math.round(frame.x(ms) * 2)} ${Math.round(frame.y(revision) / 4)}`;
  const marks = [...groupBy(missed, spotOf).values()].map((objects) => {
    const [at] = objects;
    const names = objects.map(({ subject, revision }) => `${subject} at revision ${revision}`);
    return markup`<circle class="missed" cx="${percent(clamp(frame.x(at.ms)))}" cy="${frame.y(at.revision)}"
      r="4.5"><title>${firstFew(names, 8).join("\n")}</title></circle>`;
  });
  const last = missed.reduce((a, b) => (b.ms > a.ms ? b : a));
  const text = `${count(missed.length, "object")} missed in the gap`;
  return markup`<g class="misses">${marks}${note(text, clamp(frame.x(last.ms)), frame.y(last.revision) + LINE_HEIGHT, "start", 12)}</g>`;
}

/** Text beside a point, on the other side if it would leave the plot. */
function note(text: string, x: number, y: number, anchor: "start" | "end", dx: number): Markup {
  const fits = widthOfText(text) <= (anchor === "start" ? 100 - x : x);
  const side = fits ? anchor : anchor === "start" ? "end" : "start";
  return markup`<text class="note" x="${percent(x)}" dx="${fits ? dx : -dx}" y="${y}" text-anchor="${side}">${text}</text>`;
}
