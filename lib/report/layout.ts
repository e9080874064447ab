import stringWidth from "string-width";
import wrapAnsi from "wrap-ansi";
import { printable, printableLines } from "./printable.js";

export interface Style {
  color: boolean;
  width: number;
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

export function cut(line: string, width: number): string {
  if (stringWidth(line) <= width) return line;
  if (width < 3) return "";
  const [head = ""] = wrapAnsi(line, width - 1, { hard: true, wordWrap: false, trim: false }).split("\n");
  return `${head}…`;
}

/** Untrusted text. A plain string is prose, `quoted` is indented prose, and `verbatim` keeps its lines and is never wrapped. */
export type Cell = string | { quoted: string } | { verbatim: string; tone?: Tone };
export type Row = [label: string, ...cells: (Cell | undefined)[]];

export const command = (text: string | undefined): Cell | undefined =>
  text ? { verbatim: text, tone: "cyan" } : undefined;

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
