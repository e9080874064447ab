import { expect } from "chai";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { explainMisuse } from "../../../lib/cli/misuse.js";
import { parseCommandLine, type Choice } from "../../../lib/cli/program.js";
import { readConfig } from "../../../lib/config/config.js";
import { Settings } from "../../../lib/config/settings.js";
import { RefusedError } from "../../../lib/support/errors.js";
import { didYouMean } from "../../../lib/support/suggest.js";
import { newFolder, quorumDrill } from "../../support/cli.js";
import { APPROVER } from "../config/settings.js";

/** A line is split at its spaces, and `~` stands for a space inside a word. */
function parse(line: string): Choice {
  const parsed = parseCommandLine(line.split(" ").map((word) => word.replaceAll("~", " ")))!;
  if (!("spec" in parsed)) throw explainMisuse(parsed);
  return parsed;
}

const configOf = (flags: string) => readConfig(new Settings(parse(`run --seed 1 ${flags}`).flags, {}));

function refusalOf(act: () => unknown): string {
  try {
    act();
  } catch (error) {
    if (error instanceof RefusedError) return `${error.message} | ${error.remedy}`;
    throw error;
  }
  return "accepted";
}

describe("case and spaces on the command line", () => {
  it("do not matter in a command", () => {
    expect(["RUN", "~Lab Up~"].map((line) => parse(line).spec.name)).to.deep.equal(["run", "lab up"]);
  });

  const alike: [typed: string, meant: string][] = [
    ["--Approver ~On-Survivor~", "--approver on-survivor"],
    ["--LAB-BUG=Stale-Cache", "--lab-bug stale-cache"],
    ["--lab_bug stale_cache", "--lab-bug stale-cache"],
    ["-dry-run —strict-watches", "--dry-run --strict-watches"],
    ["--kill ec2-stop, poweroff , machine-delete", "--kill ec2-stop,poweroff,machine-delete"],
    ["--approver off~survivor,~on~survivor", "--approver off-survivor,on-survivor"],
    ["--restore snapshot~bump", "--restore snapshot-bump"],
    ["--restore snapshot~quorum", "--restore snapshot,quorum"],
    ["--timeout 1H~30M", "--timeout 90m"],
    ["--timeout 1h 30 m", "--timeout 90m"],
    [`--lab-arg ${APPROVER.toUpperCase()}~=~-v`, `--lab-arg ${APPROVER}=-v`],
  ];
  for (const [typed, meant] of alike) {
    it(`let ${typed} mean ${meant}`, () => {
      expect(configOf(typed)).to.deep.equal(configOf(meant)).and.not.deep.equal(configOf("--target lab"));
    });
  }

  it("are kept in paths, arguments, consent and after --", () => {
    const flags = `--Target lab --Confirm CI-Op --lab-bin ${APPROVER}=/My_Bin --LAB-ARG=${APPROVER}=--Lab_Bug=A~B`;
    const { confirm, lab } = configOf(flags);
    expect([confirm, lab.binaries[APPROVER], lab.args[APPROVER]]).to.deep.equal([
      "CI-Op",
      "/My_Bin",
      ["--Lab_Bug=A B"],
    ]);
    expect(parse("Diff Help -- --JSON")).to.deep.include({ args: ["Help", "--JSON"], flags: {} });
  });

  it("leave a suite that follows a list or a duration alone", () => {
    expect(parse("run --kill poweroff all --timeout 2h ./My.ts").args).to.deep.equal(["all", "./My.ts"]);
  });

  it("are not guessed at between two numbers", () => {
    expect(refusalOf(() => configOf("--timeout 1~30m"))).to.include("is not a duration");
  });
});

describe("a mistake on the command line", () => {
  const mistakes: [line: string, answer: string][] = [
    ["diagnos x", "unknown command diagnos. Did you mean diagnose?"],
    ["lab lst", "Did you mean lab list?"],
    ["up", "Did you mean lab up?"],
    ["csr-race", "Did you mean run csr-race?"],
    ["lab start", "'lab start' | Use one of: up, env, list, down."],
    ["--seed 1 run", "--seed must come after a command"],
    ["run --Aprover=hunter2", "unknown option --Aprover. Did you mean --approver? | See: quorum-drill run --help"],
    ["run --bug x", "Did you mean --lab-bug?"],
    ["run --verbose", "unknown option --verbose | See"],
    ["diagnose x --seed 1", "--seed is for run, explore and doctor, not for diagnose"],
    ["gather x --lab-bgu y", "--lab-bug is for run, doctor and lab up, not for gather"],
    ["run --dry-run=false", "--dry-run takes no value"],
    ["run --artifacts --dry-run", "--artifacts needs a value"],
    ["rnu --help", "Did you mean run?"],
    ["lab pu --help", "Did you mean lab up?"],
    ["run --seed~7", "--seed is quoted together with what follows it"],
    ["lab down faulty", "Use: quorum-drill lab down [--name <name>]"],
  ];
  for (const [line, answer] of mistakes) {
    it(`is explained for ${line}`, () => expect(refusalOf(() => parse(line))).to.include(answer));
  }

  for (const [flags, meant] of [
    ["--kill poweroff,ec2-stpo", "ec2-stop"],
    ["--approver of-survivor", "on-survivor or off-survivor"],
    ["--lab-flavor 4.14", "openshift-4.14"],
  ] as const) {
    it(`gets the nearest value for ${flags}`, () => {
      expect(refusalOf(() => configOf(flags))).to.include(`| Did you mean ${meant}? Use one of`);
    });
  }

  it("gets no suggestion where nothing is near", () => {
    expect(["", "x", "foo", "unplug"].map((word) => didYouMean(word, ["run", "up", "lab"])).join("")).to.equal("");
  });

  for (const [line, answer] of [
    ["help rnu", "Did you mean run?"],
    ["diagnose x --html --json", "--html needs a value"],
  ] as const) {
    it(`is exit 2 for ${line}`, async () => {
      const { code, stderr } = await quorumDrill(line.split(" "));
      expect([code, stderr.includes(answer)], stderr).to.deep.equal([2, true]);
    });
  }
});

describe("a mistyped lab name", () => {
  it("gets the name of the lab that is near", async () => {
    const XDG_CACHE_HOME = newFolder();
    const folder = join(XDG_CACHE_HOME, "quorum-drill/labs/faulty");
    mkdirSync(folder, { recursive: true });
    writeFileSync(join(folder, "lab.json"), JSON.stringify({ name: "faulty", keeper: { pid: 2 ** 30 } }));
    const answers = await Promise.all(
      ["env", "down"].map((command) => quorumDrill(["lab", command, "--name", "Fualty"], { XDG_CACHE_HOME })),
    );
    for (const { all } of answers) expect(all).to.include("Did you mean faulty?");
    expect(answers.map(({ code }) => code)).to.deep.equal([2, 0]);
  });
});
