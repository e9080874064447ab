import { escapeMarkup, spelledOut } from "../printable.js";

/** HTML that is safe to emit. Strings become it only by being escaped. */
export class Markup {
  constructor(readonly source: string) {}
}

export type Content = Markup | string | number | false | undefined | readonly Content[];

/** A template whose values are escaped, unless they are `Markup` already. Attributes must be in double quotes. */
export function markup(parts: TemplateStringsArray, ...values: Content[]): Markup {
  let isInTag = false;
  const pieces = parts.map((part, index) => {
    if (/[<>]/.test(part)) isInTag = part.lastIndexOf("<") > part.lastIndexOf(">");
    return part.replace(/\n\s*/g, "\n") + sourceOf(values[index], isInTag ? escapeAttribute : escapeText);
  });
  return new Markup(pieces.join(""));
}

// Prow's Spyglass decodes a file's entities once before the browser reads it, so text must be safe both ways.
// An empty comment keeps a decoded < or & from beginning anything. An attribute can hold no comment.
const escapeText = (text: string): string => escapeMarkup(text).replace(/&(lt|amp);/g, "$&<!---->");
const escapeAttribute = (text: string): string => escapeMarkup(text.replace(/["&]/g, spelledOut));

function sourceOf(content: Content, escape = escapeText): string {
  if (content instanceof Markup) return content.source;
  if (content === undefined || content === false) return "";
  if (typeof content === "object") return content.map((each) => sourceOf(each, escape)).join("");
  return escape(String(content));
}

/** A list of labelled facts. One with no value is left out. */
export function facts(rows: [label: string, value: Content][]): Markup {
  const present = rows.filter(([, value]) => sourceOf(value) !== "");
  if (present.length === 0) return markup``;
  return markup`<dl>${present.map(([label, value]) => markup`<dt>${label}</dt><dd>${value}</dd>`)}</dl>`;
}

export const shell = (text: string | undefined): Content => text && markup`<pre class="shell">${text}</pre>`;

/** The first few items, with the others folded away but still in the page for searching. */
export function folded(items: readonly Content[], limit: number, total = items.length): Content {
  const lines = (some: readonly Content[]): Markup[] => some.map((item) => markup`<div class="item">${item}</div>`);
  if (items.length <= limit + 1) return lines(items);
  return markup`${lines(items.slice(0, limit))}
    <details><summary>and ${total - limit} more</summary>${lines(items.slice(limit))}</details>`;
}

export function grid(headings: string[], rows: Content[][]): Markup {
  return markup`<div class="scroll"><table>
    <thead><tr>${headings.map((heading) => markup`<th scope="col">${heading}</th>`)}</tr></thead>
    <tbody>${rows.map((cells) => markup`<tr>${cells.map((cell) => markup`<td>${cell}</td>`)}</tr>`)}</tbody>
    </table></div>`;
}
