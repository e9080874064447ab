import { expect } from "chai";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { resultFile, type Result } from "../../lib/report/result.js";
import { packagePath } from "../../lib/support/package-root.js";
import { expectNoSecrets, newFolder, quorumDrill, type Env } from "./cli.js";

export const example = (path: string) => packagePath("examples", "database", path);

export function exampleFlags({ binary = example("operator.mjs"), workload = example("workload") } = {}) {
  return [
    "--lab-apply",
    example("deploy"),
    "--lab-bin",
    `manager=${binary}`,
    "--pin",
    "shop/operator",
    "--workload",
    workload,
  ];
}

export const withBugs = (...causes: string[]) => causes.flatMap((cause) => ["--lab-arg", `manager=--bug=${cause}`]);

export function folderWith(files: Record<string, string | Buffer>) {
  const folder = newFolder();
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  return folder;
}

/** The example's first step alone. */
export const oneStep = () => folderWith({ "1-create.yaml": readFileSync(example("workload/1-create.yaml")) });

export async function explore(exitCode: number, flags: string[], env?: Env) {
  const folder = newFolder();
  const {
    code,
    stdout,
    stderr: text,
    all,
  } = await quorumDrill(["explore", ...flags, "--json", "--artifacts", folder], env);
  expect(code, text).to.equal(exitCode);
  const result: Result = JSON.parse(stdout);
  if (!flags.includes("--dry-run"))
    expect(resultFile.parse(JSON.parse(readFileSync(join(folder, "result.json"), "utf8")))).to.eql(result);
  expectNoSecrets(folder, all);
  return { result, folder, text, findings: result.exploration?.findings ?? [] };
}
