import { expect } from "chai";
import { readFileSync } from "node:fs";
import { COMMANDS } from "../../../lib/cli/commands.js";
import { variables } from "../../../lib/cli/variables.js";
import { readConfigs } from "../../../lib/config/config.js";
import { variableOf } from "../../../lib/config/flag.js";
import { allFlags, GENERAL_FLAGS } from "../../../lib/config/flags.js";
import { isSuite, suiteNames } from "../../../lib/config/scenario.js";
import { Settings } from "../../../lib/config/settings.js";
import { packagePath } from "../../../lib/support/package-root.js";
import { referenceRows } from "../../../scripts/reference-rows.js";

const pageOf = (name: string) => readFileSync(packagePath("docs", name), "utf8");
const page = pageOf("configuration.md");
const codeIn = (text: string) => [...text.matchAll(/`([^`]+)`/g)].map(([, code]) => code!);

/** The first two cells of each row of the table under this heading. */
function rowsUnder(heading: string): [string, string][] {
  const section = page.split(/^#+ /m).find((text) => text.startsWith(`${heading}\n`))!;
  return [...section.matchAll(/^\| (`.*?) \| (.*) \|$/gm)].map(([, first, second]) => [first!.trim(), second!]);
}

/** By general flag, the values that the configuration really accepts. */
function enumerations(): Map<string, readonly string[]> {
  const found = new Map<string, readonly string[]>();
  class Watched extends Settings {
    override choices<T extends string>(name: string, allowed: readonly T[]) {
      if (name in GENERAL_FLAGS) found.set(name, allowed);
      return super.choices(name, allowed);
    }
  }
  readConfigs(new Watched({}, {}), suiteNames());
  return found;
}

describe("the reference in docs/configuration.md", () => {
  it("has every command, and no other", () => {
    const documented = rowsUnder("Commands and flags").flatMap(([usage]) => codeIn(usage));
    const real = COMMANDS.map(({ name, args = {} }) => [name, ...Object.keys(args)].join(" "));
    expect(documented.map((usage) => usage.replace(">...", "...>"))).to.have.members([...real, "help [command]"]);
  });

  it("has every flag once, and no other", () => {
    expect([...rowsUnder("Flags"), ...rowsUnder("The suites' flags")].map(([flag]) => flag)).to.have.members(
      Object.keys(allFlags()).map((name) => `\`--${name}\``),
    );
  });

  it("has every variable that belongs to no flag", () => {
    const ofFlags = Object.keys(allFlags()).map(variableOf);
    expect(codeIn(page)).to.include.members(variables().filter((name) => !ofFlags.includes(name)));
  });

  it("has the suites' flags as they are declared", () => {
    const cells = rowsUnder("The suites' flags").map((row) => `| ${row.join(" | ")} |`.replace(/ +/g, " "));
    expect(cells, "run npm run reference").to.deep.equal(referenceRows());
  });

  it("has every enumerated value of the other flags and no other, as --help has", () => {
    const rows = new Map(rowsUnder("Flags"));
    const flags = enumerations();
    expect(codeIn(pageOf("diagnosis.md")), "--expect").to.include.members([...flags.get("expect")!]);
    flags.delete("expect");
    expect(flags.size).to.be.above(5);
    for (const [name, values] of flags) {
      const words = codeIn(rows.get(`\`--${name}\``) ?? "").filter((code) => /^[a-z][\w.-]*$/.test(code));
      expect([...new Set(words.filter((word) => !isSuite(word)))], `the row of --${name}`).to.have.members([...values]);
      expect(GENERAL_FLAGS[name].help.split(/[,.:;]? /), `the help of --${name}`).to.include.members([...values]);
    }
  });
});
