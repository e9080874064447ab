import stringWidth from "string-width";
import wrapAnsi from "wrap-ansi";
import { printable, printableLines } from "./printable.js";
import { foldCommand } from "./terminal-command.js";

export interface Style {
  color: boolean;
  width: number;
  /** A person reads it, so even the lines that a log keeps whole for grep are wrapped. */
  onScreen?: boolean;
  /** npm started this process, so the reader's shell may not find `quorum-drill` by itself. */
  viaNpm?: boolean;
}

const DEFAULT_WIDTH = 100;
const NARROWEST_COLUMN = 20;
const LABEL_WIDTH = 16;

export const PLAIN: Style = { color: false, width: DEFAULT_WIDTH };

export function isInteractive(stream: NodeJS.WriteStream, env: NodeJS.ProcessEnv): boolean {
  return stream.isTTY === true && env.TERM !== "dumb";
}

export function styleOf(stream: NodeJS.WriteStream, env: NodeJS.ProcessEnv): Style {
  const wanted = env.FORCE_COLOR ? !["0", "false"].includes(env.FORCE_COLOR) : isInteractive(stream, env);
  // A pseudo-terminal that nobody has sized reports 0 columns.
  return { color: wanted && !env.NO_COLOR, width: (stream.isTTY && stream.columns) || DEFAULT_WIDTH };
}

const SGR = { bold: "1", dim: "2", red: "1;31", green: "1;32", yellow: "1;33", cyan: "36" };
export type Tone = keyof typeof SGR;

export function paint(text: string, tone: Tone | undefined, style: Style): string {
  return style.color && tone && text ? `\x1b[${SGR[tone]}m${text}\x1b[0m` : text;
}

/** Breaks between words only, so that names and paths can be copied. A line that fits keeps its spacing. */
export function wrap(line: string, width: number): string[] {
  const room = Math.max(width, NARROWEST_COLUMN);
  return stringWidth(line) <= room ? [line] : wrapAnsi(line, room).split("\n");
}

const OUR_COMMAND =
  /(?<=^|\s)(?<!npx )quorum-drill (?=run|explore|doctor|recover|gather|diagnose|diff|merge|lab|--help)/;
const OTHER_COMMAND = /(?<=: )(?:kubectl|oc|sudo|chmod|ssh[\w-]*) /;
/** A command in backquotes, or one that runs from its program's name to the end of the clause. */
const COMMAND_IN_PROSE = new RegExp(
  `\`[^\`]+\`|(?:${OUR_COMMAND.source}|${OTHER_COMMAND.source})(?:'[^']*'|(?![.,;] ).)+`,
  "g",
);
/** `printable` lets no such character through. */
const JOINT = "\uffff";

const asTyped = (command: string, { viaNpm }: Style): string =>
  viaNpm ? command.replace(/^(eval "\$\()?(?=quorum-drill )/, "$&npx ") : command;

/** Printable text that a log keeps on one line, for grep. On a screen it is wrapped, though never inside a command. */
export function fit(line: string, style: Style, margin = 0): string[] {
  if (!style.onScreen) return [line];
  const joined = line.replace(COMMAND_IN_PROSE, (found) => asTyped(found, style).replaceAll(" ", JOINT));
  return wrap(joined, style.width - margin).map((part) => part.replaceAll(JOINT, " "));
}

/** Untrusted text as a paragraph of its own. */
export const prose = (text: string, style: Style): string => `${fit(printable(text), style).join("\n")}\n`;

/** Printable text after a label. On a screen its further lines hang beside the label. */
export function hang(label: string, text: string, style: Style): string[] {
  const margin = stringWidth(label);
  return fit(text, style, margin).map((line, index) => (index === 0 ? label : " ".repeat(margin)) + line);
}

/** A shell command, which a screen gets in lines that can be pasted together. */
export const fitCommand = (line: string, style: Style, margin = 0): string[] =>
  style.onScreen ? foldCommand(asTyped(line, style), style.width - margin) : [line];

export function cut(line: string, width: number): string {
  if (stringWidth(line) <= width) return line;
  if (width < 3) return "";
  const [head = ""] = wrapAnsi(line, width - 1, { hard: true, wordWrap: false, trim: false }).split("\n");
  return `${head}…`;
}

/**
 * Untrusted text. A plain string is prose, `quoted` is indented prose, `advice` is prose that may hold a command, and
 * `verbatim` keeps its lines and is never wrapped.
 */
export type Cell =
  string | { quoted: string } | { advice: string } | { command: string } | { verbatim: string; tone?: Tone };
export type Row = [label: string, ...cells: (Cell | undefined)[]];

export const command = (text: string | undefined): Cell | undefined => (text ? { command: text } : undefined);

/** The first line is a sentence; any others are a program's output. */
export function message(text: string): Cell[] {
  const [first = "", ...rest] = text.trimEnd().split(/\r?\n/);
  return rest.length === 0 ? [first] : [first, { verbatim: rest.join("\n") }];
}

/** Labels on the left, cells under one another on the right. A row with no cells is left out. */
export function table(rows: Row[], style: Style): string[] {
  return rows.flatMap(([label, ...cells]) =>
    cells
      .flatMap((cell) => (cell ? linesOf(cell, style) : []))
      .map((line, index) => {
        const margin = (index === 0 ? `  ${label}` : "").padEnd(LABEL_WIDTH);
        return ((index === 0 ? paint(margin, "dim", style) : margin) + line).trimEnd();
      }),
  );
}

function linesOf(cell: Cell, style: Style): string[] {
  if (typeof cell === "string") return wrap(printable(cell), style.width - LABEL_WIDTH);
  if ("quoted" in cell) return linesOf(cell.quoted, { ...style, width: style.width - 2 }).map((line) => `  ${line}`);
  if ("advice" in cell) return printableLines(cell.advice).flatMap((line) => fit(line, style, LABEL_WIDTH));
  if ("command" in cell) {
    const [first = "", ...more] = printableLines(cell.command);
    const lines = more.length > 0 ? [first, ...more] : fitCommand(first, style, LABEL_WIDTH);
    return lines.map((line) => paint(line, "cyan", style));
  }
  return printableLines(cell.verbatim).map((line) => paint(line, cell.tone, style));
}

/** A coloured word, then prose that hangs beside it. */
export function headline(word: string, tone: Tone, text: string, style: Style): string[] {
  return wrap(printable(text), style.width - word.length - 1).map(
    (line, index) => `${index === 0 ? paint(word, tone, style) : " ".repeat(word.length)} ${line}`,
  );
}

/** Blocks of lines with a blank line between them, and a newline at the end. */
export function paragraphs(...blocks: string[][]): string {
  return blocks
    .filter((block) => block.length > 0)
    .map((block) => `${block.join("\n")}\n`)
    .join("\n");
}
