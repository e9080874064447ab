import { SaxesParser } from "saxes";

export interface ParsedCase {
  name: string;
  outcome: "passed" | "failure" | "skipped";
  message?: string;
  text: string;
}

/** Throws on anything that is not well-formed XML, once it has been through UTF-8 as a file has. */
export function parseJunit(xml: string): { suite: Record<string, string>; cases: ParsedCase[]; tags: Set<string> } {
  const parser = new SaxesParser();
  const cases: ParsedCase[] = [];
  const tags = new Set<string>();
  let suite: Record<string, string> = {};
  parser.on("opentag", ({ name, attributes }) => {
    tags.add(name);
    if (name === "testsuite") suite = attributes;
    if (name === "testcase") cases.push({ name: attributes.name!, outcome: "passed", text: "" });
    if (name === "failure" || name === "skipped") {
      Object.assign(cases.at(-1)!, { outcome: name, message: attributes.message });
    }
  });
  parser.on("text", (text) => {
    const last = cases.at(-1);
    if (last) last.text += text;
  });
  parser.write(Buffer.from(xml).toString()).close();
  return { suite, cases, tags };
}
