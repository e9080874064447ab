import { printable, spelledOut } from "../printable.js";
import { Markup, markup, type Content } from "./markup.js";

const STYLE = new Markup(`
:root {
  color-scheme: light dark; --label: 305px; --mono: ui-monospace, Menlo, Consolas, "DejaVu Sans Mono", monospace;
  --page: #fff; --panel: #f5f6f8; --rule: #dde1e6; --text: #1b1f24; --quiet: #57606a;
  --pass: #17753a; --fail: #c4212b; --unknown: #8f5b00; --store: #1c62c9; --watch: #8040cf;
  --info: #bfe5c9; --warning: #fbd98a; --error: #f7aaa8; --step: #b9d0f2; --gap: #e8a80026;
}
@media (prefers-color-scheme: dark) {
  :root {
    --page: #0f1318; --panel: #191f27; --rule: #2d353f; --text: #e6ebf1; --quiet: #9ba6b2;
    --pass: #56cf7c; --fail: #ff8580; --unknown: #e6b450; --store: #6cb0ff; --watch: #c79cff;
    --info: #1f5134; --warning: #6f5210; --error: #87292b; --step: #2b4b7a; --gap: #e8a8001f;
  }
}
* { box-sizing: border-box; }
body { margin: 0; background: var(--page); color: var(--text); font: 14px/1.5 system-ui, sans-serif; }
main { max-width: 1180px; margin: auto; padding: 20px 24px 48px; overflow-wrap: anywhere; }
h1 { margin: 0 0 4px; font-size: 24px; line-height: 1.3; }
h2 { display: inline; font-size: 17px; }
h3 { margin: 22px 0 8px; font-size: 15px; }
h4 { margin: 0; font: bold 15px var(--mono); color: var(--fail); }
p { margin: 4px 0; }
code, pre { font: 12px/1.5 var(--mono); }
pre { margin: 0; white-space: pre-wrap; }
pre.shell { padding: 3px 8px; border: 1px solid var(--rule); border-radius: 4px; white-space: pre; overflow-x: auto; user-select: all; }
summary { cursor: pointer; color: var(--quiet); }
dl { display: grid; grid-template-columns: 100px minmax(0, 1fr); gap: 4px 12px; margin: 8px 0 0; align-items: baseline; }
dt, .quiet { color: var(--quiet); }
dd { margin: 0; }
table { width: 100%; border-collapse: collapse; }
th, td { padding: 5px 16px 5px 0; border-bottom: 1px solid var(--rule); text-align: left; vertical-align: baseline; }
th { color: var(--quiet); font-size: 12px; font-weight: normal; white-space: nowrap; }
.checks td:not(:last-child), .plans td:not(:last-child), .steps td:not(:last-child) { width: 1%; white-space: nowrap; }
.stale-watches table { table-layout: fixed; min-width: 760px; }
.stale-watches th:first-child { width: 36%; }
.stale-watches th:last-child { width: 34%; }
.scroll { overflow-x: auto; }
.names .item { display: inline-block; margin-right: 14px; }
.item > pre { margin-bottom: 6px; }
.pass { --tone: var(--pass); } .fail { --tone: var(--fail); } .unknown { --tone: var(--unknown); }
header, .finding { padding: 14px 18px; border-left: 5px solid var(--tone, var(--fail)); border-radius: 6px; background: var(--panel); }
.finding { margin-bottom: 10px; border-left-width: 3px; }
.verdict { color: var(--tone); }
.badge { padding: 1px 7px; border: 1px solid; border-radius: 4px; color: var(--tone); font-size: 11px; font-weight: bold; text-transform: uppercase; white-space: nowrap; }
.run { margin-top: 18px; }
.run + .run { padding-top: 18px; border-top: 1px solid var(--rule); }
.run > summary h2 { margin: 0 6px; color: var(--text); }
details.steps { margin-top: 22px; }
.statistics, .minimized { padding-bottom: 18px; }
.statistics td:not(:first-child) { white-space: nowrap; }
.interval { width: 200px; height: 12px; overflow: visible; background: var(--panel); vertical-align: middle; }
.interval rect { fill: var(--step); }
.interval circle { fill: var(--store); }

.chart { min-width: 1000px; padding-right: 24px; font-size: 12px; }
.chart text { fill: var(--text); font-size: 11px; pointer-events: none; }
.rows, .group { position: relative; }
.gridlines { position: absolute; left: var(--label); width: calc(100% - var(--label)); height: 100%; overflow: visible; stroke: var(--rule); }
.group { padding: 3px 0; border-top: 1px solid var(--rule); }
.group > details { background: var(--page); }
.title { position: absolute; line-height: 20px; font-weight: bold; }
.lane, .plot { display: grid; grid-template-columns: var(--label) minmax(0, 1fr); }
.lane:not(.ruler):hover { background: #8882; }
.group .lane:nth-child(2) .label { padding-left: 70px; }
.label { padding-right: 12px; overflow: hidden; line-height: 20px; text-align: right; text-overflow: ellipsis; white-space: nowrap; }
.track, .scale { width: 100%; }
.lane .track { height: 20px; overflow: visible; }
.ruler text, .scale text { fill: var(--quiet); }
.ruler .label { text-align: left; }
.ruler .label, .rest .label { color: var(--quiet); }
.scale tspan { fill: var(--text); font-weight: bold; }
.Info { --fill: var(--info); --tone: var(--pass); }
.Warning { --fill: var(--warning); --tone: var(--unknown); }
.Error { --fill: var(--error); --tone: var(--fail); }
.step { --fill: var(--step); }
.gap { --fill: var(--gap); }
.bar, .gap { fill: var(--fill); }
.bar:not(.step) { stroke: var(--page); stroke-width: 0.5; }
.instant { fill: var(--tone); }
.watch { --fill: var(--watch); fill: var(--watch); }
.missed { --fill: var(--fail); fill: var(--fail); }
.instant, .watch, .missed { stroke: var(--page); }
.store { fill: none; stroke: var(--store); stroke-width: 2; stroke-linecap: round; stroke-linejoin: round; vector-effect: non-scaling-stroke; }
.restore line { stroke: var(--text); stroke-width: 1.5; }
.restore path { fill: var(--text); }
.restore .silent { stroke: var(--quiet); stroke-dasharray: 2 4; }
.chart .note { font-weight: bold; paint-order: stroke; stroke: var(--page); stroke-width: 3; stroke-linejoin: round; }
.chart .gap-note { fill: var(--unknown); stroke: none; }
.watches .note { fill: var(--watch); }
.misses .note { fill: var(--fail); }
.legend { display: flex; flex-wrap: wrap; gap: 2px 18px; justify-content: end; color: var(--quiet); font-size: 12px; }
.legend i { display: inline-block; width: 10px; height: 10px; margin-right: 6px; border-radius: 2px; background: var(--fill); }
.legend .gap { outline: 1px solid var(--warning); }
.legend .watch { rotate: 45deg; scale: 0.9; }
.legend .missed { border-radius: 50%; }
`);

/** A whole document that needs no script and fetches nothing. */
export function page(title: string, body: Content): string {
  // Spyglass uses the file's last title, decoded, as the markup of its heading. Tooltips are titles, so this one
  // comes again after them.
  const heading = markup`<title>${printable(title).replace(/[<&]/g, spelledOut)} - quorum-drill</title>`;
  return markup`<!doctype html>
    <html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
    ${heading}<style>${STYLE}</style></head>
    <body><main>${body}</main><svg display="none">${heading}</svg></body></html>
  `.source;
}
