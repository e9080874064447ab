import { expect } from "chai";
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { packagePath } from "../../lib/support/package-root.js";
import { action, runAction } from "../support/action.js";
import { newFolder, start } from "../support/cli.js";

describe("the GitHub Action, with no lab", () => {
  const nowhere = "http://127.0.0.1:1";
  const env = () => ({
    XDG_CACHE_HOME: newFolder(),
    QUORUM_DRILL_KUBERNETES_MIRROR: nowhere,
    QUORUM_DRILL_ETCD_MIRROR: nowhere,
  });

  it("puts no input into a script's text", () => {
    for (const { run = "" } of action.runs.steps) expect(run).not.to.include("${{");
  });

  it("splits args at blanks and line ends, with quotes, and expands nothing", async () => {
    const cwd = newFolder();
    const args = `--dry-run \\\r\n  --repeat 2\r\n--kill "poweroff, ec2-stop" --lab-arg 'machine-approver-controller=$(touch ran) *'\r\n`;
    const { code, log, outputs } = await runAction({ args }, env(), newFolder(), cwd);
    expect(code, log).to.equal(0);
    const plan = readFileSync(outputs.result, "utf8");
    expect(JSON.parse(plan).runs).to.have.length(8);
    expect(plan).to.include("$(touch ran) *");
    expect(existsSync(join(cwd, "ran"))).to.equal(false);
    expect(outputs.verdict, "a dry run is no pass").to.equal("unknown");
  });

  it("reports a refusal, and saves no empty cache", async () => {
    const store = newFolder();
    const { code, outputs, summary } = await runAction({ args: "--kill '<b>'" }, env(), store);
    expect([code, outputs.verdict, outputs["exit-code"]]).to.eql([2, "unknown", "2"]);
    expect(summary).to.include("quorum-drill: REFUSED").and.include("&lt;b&gt;").and.not.include("<b>");
    expect(readdirSync(store)).to.eql([]);
  });

  const badInputs = [
    [{ command: "recover" }, "must be run or explore"],
    [{ cache: "yes" }, "must be true or false"],
    [{ args: "--dry-run --kill 'poweroff" }, "a quote that is not closed"],
  ];
  for (const [inputs, message] of badInputs) {
    it(`refuses ${JSON.stringify(inputs)}`, async () => {
      const { code, log, outputs } = await runAction(inputs, env());
      expect([code, outputs.result]).to.eql([2, ""]);
      expect(log).to.include(message);
    });
  }

  describe("writes a summary", () => {
    async function summaryOf(text: string) {
      const [result, GITHUB_OUTPUT, GITHUB_STEP_SUMMARY] = ["a", "b", "c"].map((name) => join(newFolder(), name));
      writeFileSync(result, text);
      const command = [process.execPath, packagePath("scripts/job-summary.js"), result];
      const { code, all } = await start(command, { GITHUB_OUTPUT, GITHUB_STEP_SUMMARY }).ended;
      expect(code, all).to.equal(0);
      return readFileSync(GITHUB_STEP_SUMMARY, "utf8");
    }

    it("of a long exploration, with the failure first, and a cluster's text as text", async () => {
      const pass = { verdict: "pass", title: "crash", summary: "it held", checks: [], findings: [] };
      const inference = `</table>\n\n# PASS ${"x".repeat(2 ** 20)}`;
      const fail = {
        verdict: "fail",
        title: "lost-reply",
        checks: [],
        findings: [{ cause: "retry-unsafe", inference }],
      };
      const summary = await summaryOf(JSON.stringify({ verdict: "fail", runs: [...Array(5000).fill(pass), fail] }));
      expect(summary).to.match(
        /^<h3>quorum-drill: FAIL[^]*1 fail, 0 unknown, 5000 pass[^]*<\/th><\/tr>\n<tr><td>fail<\/td><td>lost-reply/,
      );
      expect(summary)
        .to.include("&lt;/table&gt;")
        .and.have.length.below(2 ** 20);
      expect(summary.trimEnd(), "a blank line would start Markdown").not.to.include("\n\n");
    });

    it("of a command that was killed", async () =>
      expect(await summaryOf('{"verdict": "pass", "ru')).to.include("NO VERDICT"));
  });
});
