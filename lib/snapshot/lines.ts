import { encodingOf } from "../support/encoding.js";
import { peek, type Bytes } from "./bytes.js";

const NEWLINE = 0x0a;
/** Longer lines are audit records that hold whole objects, or not text at all. */
const MAX_LINE_BYTES = 4 * 2 ** 20;

/**
 * Calls `visit` with each line until it returns false. Each line is a string of its own, so that keeping one does not
 * keep its chunk. Returns the number of lines that were too long to read.
 */
export async function eachLine(bytes: Bytes, visit: (text: string, line: number) => boolean | void): Promise<number> {
  let line = 0;
  let skipped = 0;
  let carried: Buffer[] = [];
  let carriedBytes = 0;

  const finish = (chunk: Buffer, start: number, end: number): boolean | void => {
    line++;
    const tooLong = carriedBytes > MAX_LINE_BYTES;
    let text = "";
    if (carriedBytes === 0) text = chunk.toString("utf8", start, end);
    else {
      if (!tooLong) text = Buffer.concat([...carried, chunk.subarray(start, end)]).toString();
      [carried, carriedBytes] = [[], 0];
    }
    if (tooLong) skipped++;
    if (line === 1) text = text.replace(/^\uFEFF/, "");
    if (text.endsWith("\r")) text = text.slice(0, -1);
    return text === "" || visit(text, line);
  };

  for await (const chunk of await plain(bytes)) {
    let start = 0;
    for (let end = chunk.indexOf(NEWLINE); end !== -1; end = chunk.indexOf(NEWLINE, start)) {
      if (finish(chunk, start, end) === false) return skipped;
      start = end + 1;
    }
    carriedBytes += chunk.length - start;
    if (start < chunk.length && carriedBytes <= MAX_LINE_BYTES) carried.push(chunk.subarray(start));
  }
  if (carriedBytes > 0) finish(Buffer.alloc(0), 0, 0);
  return skipped;
}

/** UTF-8 in which a line feed ends each line. Almost every log is that already, and is passed on untouched. */
async function plain(bytes: Bytes): Promise<Bytes> {
  const { head, all } = await peek(bytes, 2);
  const encoding = encodingOf(head);
  const endsLinesWithCr = !head.includes(NEWLINE) && head.subarray(0, -1).includes("\r");
  if (encoding === "utf-8" && !endsLinesWithCr) return all;

  const decoder = new TextDecoder(encoding);
  async function* converted(): AsyncGenerator<Buffer> {
    for await (const chunk of all) {
      const text = decoder.decode(chunk, { stream: true });
      yield Buffer.from(endsLinesWithCr ? text.replaceAll("\r", "\n") : text);
    }
  }
  return converted();
}

const CRI_PREFIX = /^\S+ std(?:out|err) ([FP]) /;

/** Joins the pieces into which the container runtime splits a long line, in logs copied from a node. */
export function joiningPieces(visit: (text: string, line: number) => void): (text: string, line: number) => void {
  let begun: { text: string; line: number } | undefined;
  return (text, line) => {
    const prefix = text.startsWith("std", text.indexOf(" ") + 1) ? CRI_PREFIX.exec(text) : null;
    if (!prefix || (!begun && prefix[1] === "F")) return visit(text, line);
    if (!begun) begun = { text, line };
    else if (begun.text.length < MAX_LINE_BYTES) begun.text += text.slice(prefix[0].length);
    if (prefix[1] === "P") return;
    visit(begun.text, begun.line);
    begun = undefined;
  };
}
