import { existsSync, mkdtempSync, readdirSync, readFileSync, realpathSync } from "node:fs";
import { join, relative } from "node:path";
import { SaxesParser } from "saxes";
import { start } from "../support/cli.js";
import type { Question } from "./questions.js";
import { readJson, unpack } from "./released.js";

/** All that a script could take from a command, with no path of this machine in it. */
export async function ask(bin: string, { line, env }: Question): Promise<object> {
  const root = realpathSync(unpack("runs"));
  const cwd = mkdtempSync(join(root, "question-"));
  const words = line
    .split(" ")
    .map((word) => word.replace(/(.*)\*/, (_, runs) => runs + readdirSync(join(cwd, runs))[0]));
  const environment = { KUBECONFIG: join(cwd, "no-kubeconfig"), CI: "", QUORUM_DRILL_PROGRAMS: "", ...env };
  const { code, stdout, stderr } = await start([process.execPath, bin, ...words, "--json"], environment, cwd).ended;
  if (words.includes("--help")) return { code, flags: flagsIn(stdout) };

  const answer = {
    code,
    json: JSON.parse(stdout),
    ignoresVariable: /WARN.*QUORUM_DRILL_/.test(stderr),
    ...writtenTo(cwd),
  };
  return JSON.parse(JSON.stringify(answer).replaceAll(cwd, ".").replaceAll(root, ".."));
}

const flagsIn = (help: string): string[] =>
  [...help.matchAll(/^ {2}(?:-\w, )?(--[\w-]+)( <)?/gm)].map(([, flag, value]) => (value ? `${flag} <value>` : flag!));

function writtenTo(folder: string): object {
  const files = readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map(({ parentPath, name }) => relative(folder, join(parentPath, name)))
    .filter((file) => !/\/(before|after)\//.test(file));
  const junit = files.find((file) => file.endsWith(".xml"));
  const plan = join(folder, "out/runs/1/plan.json");
  return {
    files: files.map((file) => file.replace(/\d{8}-\d{6}/, "<stamp>")),
    junit: junit && readJunit(join(folder, junit)),
    config: existsSync(plan) ? readJson(plan).config : undefined,
  };
}

export function readJunit(file: string): { suites: string[]; cases: string[] } {
  const junit = { suites: [] as string[], cases: [] as string[] };
  const parser = new SaxesParser();
  parser.on("opentag", ({ name, attributes }) => {
    if (name === "testsuite") junit.suites.push(attributes.name!);
    if (name === "testcase") junit.cases.push(`${attributes.classname}: ${attributes.name}`);
  });
  parser.write(readFileSync(file, "utf8")).close();
  return junit;
}
