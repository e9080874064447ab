// Controls drive a terminal, direction overrides reorder what is read, and XML forbids the rest.
const UNPRINTABLE = /[\p{Cc}\p{Cs}\u2028\u2029\u202a-\u202e\u2066-\u2069\ufffe\uffff]/gu;
const ENTITIES: Record<string, string> = { "&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "'": "&#39;" };

/** One line that is safe in every report. Anything else is spelled out, as in `\x1b`, so no evidence is lost. */
export function printable(text: string): string {
  return text.replace(UNPRINTABLE, (character) => {
    if (character === "\t") return " ";
    if (character === "\n") return "\\n";
    return spelledOut(character);
  });
}

export function spelledOut(character: string): string {
  const code = character.charCodeAt(0);
  return code < 0x100 ? `\\x${code.toString(16).padStart(2, "0")}` : `\\u${code.toString(16)}`;
}

/** For text whose line breaks mean something, such as a script's output. */
export function printableLines(text: string): string[] {
  return text.trimEnd().split(/\r?\n/).map(printable);
}

/** For XML and HTML, in content and in quoted attributes. Keeps line breaks. */
export function escapeMarkup(text: string): string {
  const safe = text.split(/\r?\n/).map(printable).join("\n");
  return safe.replace(/[&<>"']/g, (character) => ENTITIES[character] ?? character);
}

/** `JSON.stringify` leaves DEL and the C1 controls raw, and a terminal obeys those when the file is printed. */
export function printableJson(value: unknown): string {
  const text = JSON.stringify(value, undefined, 2);
  return `${text.replace(/[\x7f-\x9f]/g, (character) => `\\u00${character.charCodeAt(0).toString(16)}`)}\n`;
}
