import { expect } from "chai";
import { resultHtml } from "../../../lib/report/html.js";
import { HuntProgress, type Pace } from "../../../lib/report/hunt-progress.js";
import { junitXml } from "../../../lib/report/junit.js";
import type { ProgressEvent, Result } from "../../../lib/report/result.js";
import { renderSummary } from "../../../lib/report/terminal.js";
import { APPROVER } from "../config/settings.js";
import { FAIL, hunt, inTurn, PASS, refusal, staleCache, type Script } from "../hunt/scripted.js";
import { parseJunit } from "./parse-junit.js";
import { failedRun, HOSTILE, passedRun, resultOf, unexposedRun } from "./samples.js";

const style = { color: false, width: 80 };
const resultOfHunt = async (line: string, script: Script) => (await hunt(`--seed 7 ${line}`, script)).result;
const summaryOf = (result: Result) => renderSummary(result, "out", style);
const proseOf = (result: Result) => summaryOf(result).replace(/\s+/g, " ");
const casesOf = (result: Result) => parseJunit(junitXml(result)).cases;

describe("the statistics", () => {
  it("give each cell's rate, what is ruled out and what decides, on the terminal and in HTML", async () => {
    const result = await resultOfHunt("--repeat 5", staleCache);
    expect(summaryOf(result).split("\n").slice(0, 9)).to.deep.equal([
      "Failure rates",
      "  failed  95% interval   no verdict  cell",
      "  5/5     56.6% to 100%  0           approver on-survivor",
      "  0/5     0% to 43.4%    0           approver off-survivor",
      "",
      "  ruled out     0/5 rules out a failure rate above 43.4%",
      "  decided by    the approver placement: on-survivor 5/5, off-survivor 0/5",
      "                Fisher's exact test, p = 0.0079 (0.016 with 2 variables tried)",
      "",
    ]);
    expect(resultHtml(result))
      .to.include("<td>approver off-survivor</td><td>0/5</td><td>0% to 43.4%</td>")
      .and.include("the approver placement: on-survivor 5/5, off-survivor 0/5");
  });

  it("are left out of a plain run of both placements", async () => {
    const result = await resultOfHunt("", staleCache);
    expect(summaryOf(result) + resultHtml(result)).not.to.include("Failure rates");
  });

  it("fit 80 columns with a large matrix", async () => {
    const line = "--kill poweroff,machine-delete --restore snapshot,snapshot-bump --rewind 0,100000 --repeat 12";
    const lines = summaryOf(await resultOfHunt(line, staleCache)).split("\n");
    expect(Math.max(...lines.map(({ length }) => length))).to.be.at.most(80);
    expect(lines.filter((text) => /(kill|restore|rewind)$/.test(text))).to.deep.equal([]);
  });

  it("say plainly when nothing separates", async () => {
    expect(proseOf(await resultOfHunt("--repeat 2", staleCache))).to.match(
      /no variable separates.*too few: raise --repeat/,
    );
    const samePlan = await resultOfHunt("--approver on-survivor --survivor a --repeat 3", inTurn(FAIL));
    expect(proseOf(samePlan)).to.include("the same plan both failed and passed");
  });

  it("say when two variables are confounded", async () => {
    const script: Script = async (planned) => ({
      ...(await staleCache(planned)),
      plan: { ...planned.plan, survivor: `master-${planned.cell}`, victims: [] },
    });
    expect(proseOf(await resultOfHunt("--repeat 5", script))).to.include(
      "confounded the approver placement and the survivor changed together",
    );
  });

  it("say when the passes that rule a rate out were not exposed", async () => {
    const { exposure } = unexposedRun();
    expect(proseOf(await resultOfHunt("--repeat 2", ({ cell }) => (cell === 2 ? { exposure } : PASS)))).to.include(
      "but approver off-survivor could not have shown a stale watch",
    );
  });
});

describe("a minimised failure", () => {
  it("shows its command, and each condition with its counts", async () => {
    const result = await resultOfHunt("--minimize", staleCache);
    expect(proseOf(result))
      .to.include(`fails with stale-cache command ${result.minimized.command} confirmed 2/2 failed`)
      .and.include("--approver on-survivor with --approver off-survivor: 0/2 failed")
      .and.include("not needed --touch nodes with --touch machines: 2/2 failed");
    expect(resultHtml(result))
      .to.include(`<pre class="shell">${result.minimized.command}</pre>`)
      .and.include("<td>necessary</td><td><code>--approver on-survivor</code>");
  });
});

describe("a hunt in JUnit", () => {
  it("is a flake for fail, pass, pass, and still red", async () => {
    const result = await resultOfHunt("--approver on-survivor --repeat 3", inTurn(FAIL));
    const outcomesOf = (ending: string) =>
      casesOf(result).flatMap(({ name, outcome }) => (name.endsWith(ending) ? outcome : []));
    expect(outcomesOf("[quorum-restore, approver on-survivor] machines-have-nodes")).to.deep.equal([
      "failure",
      "passed",
      "passed",
    ]);
    expect([result.exitCode, ...outcomesOf("every run ends as expected")]).to.deep.equal([1, "failure"]);
  });

  it("names builds apart, and the same from any folder", async () => {
    const namesIn = async (folder: string) => {
      const line = ["old", "new"].map((build) => `--lab-bin ${APPROVER}=${folder}/${build}/approver`).join(" ");
      return casesOf(await resultOfHunt(line, () => PASS)).map(({ name }) => name);
    };
    const names = await namesIn("/job-1");
    expect(new Set(names).size).to.equal(names.length);
    expect(await namesIn("/job-2/work")).to.deep.equal(names);
  });

  it("skips the one case of an empty shard", async () => {
    const result = await resultOfHunt("--shard 3/3", () => PASS);
    expect(casesOf(result).map(({ outcome }) => outcome)).to.deep.equal(["skipped"]);
    expect(proseOf(result)).to.match(/^EMPTY SHARD .*3\/3, with 0 of 2 planned runs/);
  });
});

describe("what did not run", () => {
  it("is in every report when a suite was skipped", () => {
    const result = resultOf([passedRun()], { skipped: [{ suite: "late-node", reason: "no cloud controller" }] });
    expect(casesOf(result).filter(({ outcome }) => outcome !== "passed")).to.deep.equal([
      {
        name: "[late-node] the drill reaches a verdict",
        outcome: "skipped",
        message: "no cloud controller",
        text: "\n  ",
      },
    ]);
    for (const text of [summaryOf(result), resultHtml(result)])
      expect(text).to.include("late-node: no cloud controller");
  });

  it("is in every report when a combination was refused, which is no refusal of the whole", async () => {
    const script: Script = (planned) => (planned.plan.restore === "quorum" ? refusal(planned, "not offered") : PASS);
    const result = await resultOfHunt("--restore snapshot,quorum", script);
    const entry = "1 run of quorum-restore, approver off-survivor, restore quorum: refused: not offered";
    expect(proseOf(result)).to.include("NO VERDICT 3 runs").and.include(entry);
    expect(resultHtml(result)).to.include(entry);
    expect(casesOf(result).map(({ message }) => message)).to.include("not run: refused: not offered");
  });
});

describe("a user's text in a hunt's reports", () => {
  it("stays text", async () => {
    const hostile = HOSTILE.replace(/\s|\//g, "");
    const builds = `--lab-bin ${APPROVER}=/${hostile} --lab-bin ${APPROVER}=/b --lab-arg ${APPROVER}=${hostile}`;
    for (const mode of ["--repeat 5", "--minimize"]) {
      const result = await resultOfHunt(`${builds} ${mode}`, ({ plan }) =>
        plan.builds[APPROVER] === "b" ? PASS : FAIL,
      );
      expect(summaryOf(result))
        .to.include("<script>")
        .and.not.match(/(?!\n)\p{Cc}/u);
      expect(resultHtml(result)).to.include("&lt;<!---->script&gt;").and.not.include("<script>");
      expect(parseJunit(junitXml(result)).tags).not.to.include("script");
    }
  });
});

describe("a hunt's progress", () => {
  function start(pace: Partial<Pace> = {}) {
    const screen = { written: "", events: [] as ProgressEvent[] };
    const progress = new HuntProgress(
      {
        style,
        text: (text) => (screen.written += text),
        progress: { handle: (event) => screen.events.push(event), close: () => undefined },
      },
      { jobs: 1, ending: "planned", ...pace },
    );
    return { progress, screen };
  }

  it("gives the runs done and the time left, from the runs so far and the number of jobs", () => {
    const standing = (pace: Partial<Pace>) => {
      const { progress, screen } = start(pace);
      progress.ended(1, failedRun({ durationMs: 30_000 }), 9);
      progress.ended(2, passedRun({ durationMs: 50_000 }), 8);
      return screen.written.trimEnd().split("\n").at(-1);
    };
    expect(standing({})).to.equal("2 of 10 runs done: 1 failed, 1 passed; about 5m20s left");
    expect(standing({ jobs: 3, ending: "at-failure" })).to.match(/at most 2m left$/);
    expect(standing({ ending: "open" })).to.equal("2 runs done: 1 failed, 1 passed");
  });

  it("explains a failure once, and gives the command for each", () => {
    const { progress, screen } = start();
    for (const number of [1, 2, 3]) progress.ended(number, failedRun(), 3 - number);
    expect([/^ {2}likely cause/gm, /^ {2}rerun/gm].map((row) => screen.written.match(row).length)).to.deep.equal([
      1, 3,
    ]);
  });

  it("names each build once, before any note", () => {
    const { progress, screen } = start();
    progress.note("a note");
    expect(screen.written).to.equal("");
    for (const [name, approver] of Object.entries({ a: "old", b: "new", c: "old" })) {
      progress.handle(1, { type: "target", target: { kind: "lab", name, approver } });
    }
    expect([screen.events.length, screen.written]).to.deep.equal([2, "a note\n"]);
  });

  it("says which of several parallel runs has its verdict", () => {
    const { progress, screen } = start({ jobs: 2 });
    progress.handle(2, { type: "verdict", text: "fail: stale-cache" });
    expect(screen.written).to.equal("run 2 verdict: fail: stale-cache\n");
  });

  it("shows parallel runs on one line, and not step by step", () => {
    const { progress, screen } = start({ jobs: 2 });
    for (const [number, name] of [
      [1, "back up"],
      [2, "boot"],
    ] as const) {
      progress.handle(number, {
        type: "run",
        suite: "quorum-restore",
        plan: passedRun().plan,
        index: number,
        total: 2,
      });
      progress.handle(number, { type: "step-started", name });
      progress.handle(number, { type: "step-ended", step: passedRun().steps[0] });
    }
    expect(screen.events.at(-1)).to.deep.equal({ type: "step-progress", text: "[1] back up; [2] boot" });
    progress.ended(1, passedRun(), 1);
    expect(screen.events.at(-1)).to.deep.equal({ type: "step-progress", text: "[2] boot" });
  });
});
