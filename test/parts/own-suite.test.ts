import { expect } from "chai";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { packagePath } from "../../lib/support/package-root.js";
import { newFolder, quorumDrill } from "../support/cli.js";

const IMPORT = 'import { csrRace, drill } from "quorum-drill";\n';
const DRILL = 'it("a", drill(csrRace, async () => {}));\n';

/** `--repeat` with `--dry-run` loads the file and lists the runs, and boots no lab. */
async function list(files: Record<string, string>, ...flags: string[]) {
  const folder = newFolder();
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), text);
  }
  const file = join(folder, "Own suite.ts");
  const { code, stdout } = await quorumDrill(["run", file, "--dry-run", "--repeat", "2", "--json", ...flags]);
  return { code, file, ...JSON.parse(stdout) };
}

describe("a suite file", () => {
  it("is loaded with its own modules, packages and files, in a CommonJS project, and takes the flags of its needs", async () => {
    const { code, runs, file } = await list(
      {
        "package.json": '{ "type": "commonjs" }',
        "node_modules/theirs/index.js": "exports.extra = {};",
        "needs.ts": `import { readFileSync } from "node:fs";
          import { csrRace } from "quorum-drill";
          import { extra } from "theirs";
          readFileSync(new URL("package.json", import.meta.url));
          export const needs: object = { ...csrRace, ...extra };`,
        "Own suite.ts": `${IMPORT}import { needs } from "./needs.js";\n${DRILL.replace("csrRace", "needs")}${DRILL.replace("it(", "it.skip(")}`,
      },
      ...["--csr-rival", "harness"],
    );
    expect(code).to.equal(0);
    expect(runs[0]).to.nested.include({ suite: "Own suite.ts", "plan.csrRival": "harness" });
    expect(runs[0].rerun).to.include(`run '${file}' `);
  });

  it("brings its flags wherever it is named, and a flag's value is never loaded as one", async () => {
    const [folder, suite] = [newFolder(), packagePath("test", "support", "stranger-suite.ts")];
    writeFileSync(join(folder, "other.js"), 'console.error("it was loaded");');
    const flags = ["--dry-run", "--artifacts", join(folder, "other.js"), "--json", "--repeat=2"];
    const { code, stdout, all } = await quorumDrill(["run", ...flags, suite, "--mood", "bad"]);
    expect(code, all).to.equal(0);
    expect(JSON.parse(stdout).runs[0]).to.nested.include({ suite: "ballast", "plan.mood": "bad" });
    expect(all).not.to.include("it was loaded");
  });

  const cases: [string, string | undefined, RegExp][] = [
    ["is missing", undefined, /there is no suite file/],
    ["does not parse", "const = 1", /cannot be loaded[^]*Own suite.ts:1/],
    ["holds no drill", 'it("a", () => {});', /holds no drill/],
    ["holds two", IMPORT + DRILL + DRILL, /holds 2 drills/],
  ];
  for (const [name, text, message] of cases) {
    it(`is refused if it ${name}`, async () => {
      const { code, error } = await list(text === undefined ? {} : { "Own suite.ts": text });
      expect([code, message.test(error.message)], error.message).to.deep.equal([2, true]);
    });
  }
});
