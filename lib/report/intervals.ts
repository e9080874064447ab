import type { Interval } from "../checks/types.js";
import { printable } from "./printable.js";
import type { Result, RunResult } from "./result.js";
import { describeWatch, titleOf } from "./wording.js";

/** An item of `e2e-events_*.json`, as openshift-tests writes it. */
export interface E2eEvent {
  level: Interval["level"];
  source: string;
  display: boolean;
  locator: { type: string; keys: Record<string, string> };
  message: { reason: string; cause: string; humanMessage: string; annotations: Record<string, string> };
  from: string;
  to: string | null;
}

interface Span {
  kind: keyof typeof KINDS;
  subject: string;
  reason: string;
  text: string;
  level: Interval["level"];
  fromMs: number;
  toMs: number | undefined;
}

const KINDS = {
  step: { source: "QuorumDrillStep", type: "E2ETest", key: "e2e-test" },
  fault: { source: "QuorumDrillFault", type: "Disruption", key: "fault" },
  master: { source: "QuorumDrillMaster", type: "Node", key: "node" },
  api: { source: "QuorumDrillAPI", type: "Disruption", key: "disruption" },
  pod: { source: "QuorumDrillPinnedPod", type: "Pod", key: "pod" },
  approver: { source: "QuorumDrillApprover", type: "Pod", key: "pod" },
  csr: { source: "QuorumDrillCSR", type: "Kind", key: "certificatesigningrequest" },
  machine: { source: "QuorumDrillMachine", type: "Machine", key: "machine" },
  watch: { source: "QuorumDrillStaleWatch", type: "Kind", key: "user" },
};

export function e2eEvents({ runs }: Result): { items: E2eEvent[] } {
  const items = runs
    .flatMap((run, index) => {
      const annotations = { run: String(run.number ?? index + 1), variant: printable(titleOf(run)) };
      return spansOf(run).map((span) => ({ span, annotations }));
    })
    .filter(({ span }) => Number.isFinite(span.fromMs))
    .sort((a, b) => a.span.fromMs - b.span.fromMs)
    .map(({ span, annotations }) => eventOf(span, annotations));
  return { items };
}

function spansOf({ steps, timeline, staleWatches }: RunResult): Span[] {
  return [
    ...steps.map(({ name, detail, status, startedAt, durationMs }): Span => {
      const fromMs = Date.parse(startedAt);
      const level = status === "done" ? "Info" : "Error";
      const text = detail ? `${name}: ${detail}` : name;
      return { kind: "step", subject: name, reason: status, text, level, fromMs, toMs: fromMs + durationMs };
    }),
    ...timeline.intervals.map(({ kind, subject, state, level, from, to }): Span => {
      const toMs = to === undefined ? undefined : Date.parse(to);
      return { kind, subject, reason: state, text: `${subject}: ${state}`, level, fromMs: Date.parse(from), toMs };
    }),
    ...staleWatches.map((watch): Span => {
      const atMs = Date.parse(watch.at ?? "");
      const text = describeWatch(watch);
      return { kind: "watch", subject: watch.user, reason: "stale", text, level: "Warning", fromMs: atMs, toMs: atMs };
    }),
  ];
}

function eventOf(span: Span, annotations: Record<string, string>): E2eEvent {
  const { source, type, key } = KINDS[span.kind];
  return {
    level: span.level,
    source,
    display: true,
    locator: { type, keys: { [key]: printable(span.subject) } },
    message: { reason: printable(span.reason), cause: "", humanMessage: printable(span.text), annotations },
    from: wholeSeconds(span.fromMs),
    to: span.toMs === undefined || Number.isNaN(span.toMs) ? null : wholeSeconds(Math.max(span.toMs, span.fromMs)),
  };
}

const wholeSeconds = (ms: number): string => new Date(ms).toISOString().replace(/\.\d+Z$/, "Z");
