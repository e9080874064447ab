import { expect } from "chai";
import type { Command } from "commander";
import { execFileSync } from "node:child_process";
import { COMMANDS } from "../../../lib/cli/commands.js";
import { createProgram, type Choice } from "../../../lib/cli/program.js";
import { quorumDrill } from "../../support/cli.js";

const withDescendants = (command: Command): Command[] => [command, ...command.commands.flatMap(withDescendants)];

function helpOf(command: Command): string {
  let text = "";
  command.configureOutput({ writeOut: (part) => (text += part), getOutHelpWidth: () => 80 }).outputHelp();
  return text;
}

/** The arguments of each example, as a shell reads them. */
function examplesIn(help: string): string[][] {
  const script = `quorum-drill() { printf '%s\\t' "$@" >&3; echo >&3; }; exec 3>&1; ${help.split("\nExamples:")[1]}`;
  const lines = execFileSync("bash", ["-ec", script]).toString().split("\n").filter(Boolean);
  return lines.map((line) => line.split("\t").slice(0, -1));
}

describe("help", () => {
  for (const command of withDescendants(createProgram(() => undefined))) {
    it(`of ${command.name()} fits 80 columns, and has examples that can be pasted`, () => {
      const help = helpOf(command);
      expect(help.split("\n").filter((line) => line.length > 80)).to.deep.equal([]);
      expect(help).to.include("\nExamples:\n");
      for (const words of examplesIn(help).filter(([first]) => first !== "help")) {
        let chosen: Choice | undefined;
        createProgram((choice) => (chosen = choice)).parse(words, { from: "user" });
        const spec = COMMANDS.find(({ name }) => name.split(" ").at(-1) === command.name());
        expect(chosen?.spec, words.join(" ")).to.be.oneOf(spec ? [spec] : COMMANDS);
      }
    });
  }

  it("sorts the flags of run under headings", () => {
    const help = helpOf(createProgram(() => undefined).commands[0]!);
    const headingOf = (flag: string) =>
      help
        .split("\n\n")
        .find((part) => part.includes(`\n  ${flag} `))
        ?.split("\n")[0];
    expect(["--touch", "--pin", "--lab-apply", "--shard"].map(headingOf)).to.deep.equal([
      "The quorum-restore suite:",
      "Several suites:",
      "A fresh lab:",
      "Hunting flakes:",
    ]);
  });

  it("reaches a command of lab, whatever the variables say", async () => {
    const { code, stdout } = await quorumDrill(["Help", "lab", "up"], { QUORUM_DRILL_LAB_BUGS: "x" });
    expect([code, stdout.split("\n")[0]]).to.deep.equal([0, "Usage: quorum-drill lab up [options]"]);
  });
});
