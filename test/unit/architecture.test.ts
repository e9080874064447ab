import { expect } from "chai";
import { ESLint } from "eslint";
import { readdirSync, readFileSync } from "node:fs";
import { posix } from "node:path";
import ts from "typescript";
import tseslint from "typescript-eslint";
import { groupBy } from "../../lib/support/group-by.js";
import { packagePath } from "../../lib/support/package-root.js";

type Import = [from: string, to: string];

/** Type-only and dynamic imports count too: a reader has to follow them all. */
function importsInLib(): Import[] {
  const files = readdirSync(packagePath("lib"), { recursive: true, encoding: "utf8" });
  return files
    .filter((file) => file.endsWith(".ts"))
    .sort()
    .flatMap((file) =>
      ts
        .preProcessFile(readFileSync(packagePath("lib", file), "utf8"))
        .importedFiles.filter(({ fileName }) => fileName.startsWith("."))
        .map(({ fileName }): Import => [file, posix.join(posix.dirname(file), fileName).replace(/\.js$/, ".ts")]),
    );
}

/** At least one cycle of every tangle, as `a -> b -> a`. */
function cyclesIn(imports: Import[]): string[] {
  const bySource = groupBy(imports, ([from]) => from);
  const seen = new Set<string>();
  const cycles = new Set<string>();
  const visit = (name: string, trail: string[]): void => {
    if (trail.includes(name)) cycles.add([...trail.slice(trail.indexOf(name)), name].join(" -> "));
    if (seen.has(name)) return;
    seen.add(name);
    for (const [, to] of bySource.get(name) ?? []) visit(to, [...trail, name]);
  };
  for (const name of bySource.keys()) visit(name, []);
  return [...cycles];
}

describe("the imports of lib/", () => {
  const imports = importsInLib();

  it("are found, and so is a cycle among them", () => {
    expect(cyclesIn([...imports, ["suite/mocha.ts", "index.ts"]]).join()).to.include("suite/mocha.ts -> index.ts");
  });

  it("form no cycle between files", () => {
    expect(cyclesIn(imports)).to.eql([]);
  });

  it("form no cycle between folders", () => {
    const folderOf = (file: string): string => file.replace(/\/.*/, "");
    const crossings = imports.map(([from, to]): Import => [folderOf(from), folderOf(to)]);
    expect(cyclesIn(crossings.filter(([from, to]) => from !== to))).to.eql([]);
  });
});

describe("the linter", () => {
  const linter = new ESLint({ cwd: packagePath(), overrideConfig: [tseslint.configs.disableTypeChecked] });
  const breaches = [
    ["lib/engine/a.ts", 'export const a = "late-node";', "The engine names no"],
    ["lib/engine/a.ts", "export const approverPod = 1;", "The engine names no"],
    ["lib/engine/a.ts", "export const a = `on OpenShift`;", "The engine names no"],
    ["lib/engine/a.ts", 'import "../faults/index.js";', "The engine names no"],
    ["lib/scenarios/csr-race/a.ts", 'import "../late-node/index.js";', "imports no other"],
    ["lib/scenarios/random-faults/steps.ts", 'import "../../engine/etcd.js";', "the public API is enough"],
    ["lib/faults/a.ts", 'import "../lab/start.js";', "tell the lab from a cluster"],
    ["lib/checks/a.ts", 'import "node:fs";', "Checks do no I/O"],
    ["suites/a.ts", 'import "../lib/engine/etcd.js";', "only the public API"],
  ];
  for (const [file, code, reason] of breaches) {
    it(`refuses ${code} in ${file}`, async () => {
      const [{ messages }] = await linter.lintText(code, { filePath: packagePath(file) });
      expect(messages.map(({ message }) => message).join()).to.include(reason);
    });
  }
});
