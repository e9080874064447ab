import stringWidth from "string-width";
import { formatDuration, seconds } from "../support/duration.js";
import { cut, fit, hang, isInteractive, paint, styleOf, type Style } from "./layout.js";
import { printable, printableLines } from "./printable.js";
import type { ProgressEvent, Step } from "./result.js";
import { describeTarget, titleOf } from "./wording.js";

export interface Progress {
  handle(event: ProgressEvent): void;
  close(): void;
}

interface RunningStep {
  name: string;
  startedAtMs: number;
  text?: string;
}

const FRAME_MS = 100;
const SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";
const ERASE_LINE = "\r\x1b[2K";
const TIME_WIDTH = 6;

/** Shows steps as they run: one live line on a terminal, plain lines anywhere else. */
export function createProgress(stream: NodeJS.WriteStream, env: NodeJS.ProcessEnv): Progress {
  const live = isInteractive(stream, env);
  // A step may run inside another; the innermost is shown.
  let running: RunningStep[] = [];
  let timer: NodeJS.Timeout | undefined;
  let drawn = false;
  // A window can be resized at any time.
  const currentStyle = (): Style => ({ ...styleOf(stream, env), onScreen: stream.isTTY });

  function print(lines: string[]): void {
    const text = (drawn ? ERASE_LINE : "") + lines.map((line) => `${line}\n`).join("");
    drawn = false;
    if (text) stream.write(text);
  }

  /** Shows the running step and books the next showing. */
  function follow(due: boolean): void {
    clearTimeout(timer);
    const step = running.at(-1);
    if (!step) return;
    const elapsedMs = Date.now() - step.startedAtMs;
    if (live) {
      stream.write(ERASE_LINE + liveLine(step, elapsedMs, currentStyle()));
      drawn = true;
    } else if (due) {
      print(hang(`  ...  ${timeColumn(elapsedMs)}  `, activityOf(step), currentStyle()));
    }
    timer = setTimeout(() => follow(true), live ? FRAME_MS : quietTimeMs(elapsedMs)).unref();
  }

  function handle(event: ProgressEvent): void {
    const style = currentStyle();
    switch (event.type) {
      case "step-progress": {
        const step = running.at(-1);
        if (step) step.text = event.text;
        return;
      }
      case "target": {
        const whole = printable(describeTarget(event.target));
        // A whole digest is a line by itself. Logs and result.json keep it.
        const text = style.onScreen ? whole.replace(/(?<=sha256:[\da-f]{12})[\da-f]{52}/, "") : whole;
        print(hang(`${paint("Target:", "bold", style)} `, text, style));
        break;
      }
      case "run": {
        running = [];
        const position = event.total > 1 ? ` (run ${event.index} of ${event.total})` : "";
        const title = fit(printable(`${titleOf(event)}, seed ${event.plan.seed}${position}`), style);
        print(["", ...title.map((line) => paint(line, "bold", style))]);
        break;
      }
      case "step-started":
        running.push({ name: event.name, startedAtMs: Date.now() });
        break;
      case "step-ended": {
        const index = running.findLastIndex(({ name }) => name === event.step.name);
        if (index >= 0) running.splice(index, 1);
        print(endedLines(event.step, live, style));
        break;
      }
      case "verdict":
        print(hang(`  ${paint("verdict:", "bold", style)} `, printable(event.text), style));
        break;
      case "note":
        print(printableLines(event.text).flatMap((line) => hang("  ", line, style)));
        break;
    }
    follow(false);
  }

  function close(): void {
    clearTimeout(timer);
    running = [];
    print([]);
  }

  return { handle, close };
}

/** Every 10 s at first, then up to a minute apart, so that a long wait does not flood the log. */
function quietTimeMs(elapsedMs: number): number {
  return Math.min(Math.max(elapsedMs / 4, seconds(10)), seconds(60));
}

function timeColumn(ms: number): string {
  const text = formatDuration(ms);
  return (/^\d+s$/.test(text) ? text.replace("s", ".0s") : text).padStart(TIME_WIDTH);
}

const activityOf = ({ name, text }: RunningStep): string => printable(text ? `${name}: ${text}` : name);

function liveLine(step: RunningStep, elapsedMs: number, style: Style): string {
  const frame = SPINNER.charAt(Math.floor(elapsedMs / FRAME_MS) % SPINNER.length);
  // The last column stays free: some terminals wrap on reaching it, and a wrapped line cannot be erased.
  const line = cut(`  ${frame} ${timeColumn(elapsedMs)}  ${activityOf(step)}`, style.width - 1);
  return line.replace(frame, paint(frame, "cyan", style));
}

function endedLines(step: Step, live: boolean, style: Style): string[] {
  const done = step.status === "done";
  const mark = live ? (done ? "✓" : "✗") : done ? "ok  " : "FAIL";
  const time = timeColumn(step.durationMs);
  const name = printable(step.name);
  const head = `  ${paint(mark, done ? "green" : "red", style)} ${paint(time, "dim", style)}  ${name}`;
  if (!step.detail) return [head];

  const detail = printable(step.detail);
  const indent = `  ${mark} ${time}  `.length;
  if (!style.onScreen || indent + stringWidth(`${name}: ${detail}`) <= style.width) {
    return [head + paint(`: ${detail}`, "dim", style)];
  }
  const below = fit(detail, style, indent + 2);
  return [head, ...below.map((line) => " ".repeat(indent + 2) + paint(line, "dim", style))];
}
