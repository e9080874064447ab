import { expect } from "chai";
import { setImmediate as tick } from "node:timers/promises";
import { DEADLINES } from "../../../lib/config/deadlines.js";
import { Interrupted } from "../../../lib/engine/outcome.js";
import { BROKEN, FAIL, failWith, hunt, inTurn, PASS, refusal, staleCache, stillborn, type Script } from "./scripted.js";

const ONE_CELL = "--approver on-survivor";
const ratesOf = ({ statistics }) =>
  statistics.cells.map(({ failures, runs, unknown }) => `${failures}/${runs} +${unknown}`);
const numbersOf = (runs: { number?: number }[]) => runs.map(({ number }) => number);

describe("a hunt", () => {
  it("finds 5/5 and 0/5 and blames the placement, whatever the seed", async () => {
    for (let seed = 0; seed < 20; seed++) {
      const { result } = await hunt(`--approver on-survivor,off-survivor --repeat 5 --seed ${seed}`, staleCache);
      expect([result.exitCode, ...ratesOf(result)]).to.deep.equal([1, "5/5 +0", "0/5 +0"]);
      expect(result.statistics.separation[0]).to.deep.include({ conclusion: "separated", deciding: ["approver"] });
    }
  });

  it("blames the survivor where that decides", async () => {
    const { result } = await hunt("--repeat 12 --seed 1", ({ plan }) => (plan.seed % 3 === 1 ? FAIL : PASS));
    expect(result.statistics.separation[0].deciding).to.deep.equal(["survivor"]);
  });

  it("counts runs without a verdict apart, and is no pass with one", async () => {
    const { result } = await hunt(`${ONE_CELL} --repeat 21`, inTurn(BROKEN));
    expect([result.exitCode, ...ratesOf(result)]).to.deep.equal([3, "0/20 +1"]);
    expect(result.statistics.cells[0].rulesOutAbove).to.be.closeTo(0.1611, 5e-5);
  });

  it("with --expect needs the failure every time", async () => {
    const exitOf = async (script: Script) => (await hunt("--expect stale-cache --repeat 3", script)).result.exitCode;
    expect([await exitOf(() => FAIL), await exitOf(inTurn(FAIL, PASS, FAIL))]).to.deep.equal([0, 1]);
  });

  it("saves ever more seldom, but at once after the first failure, and keeps little of most runs", async () => {
    const { result, saved } = await hunt("--repeat 1000", ({ number }) => (number === 1501 ? FAIL : PASS));
    const sizes = saved.map(({ runs }) => runs.length);
    expect(sizes).to.include.members([1, 2, 3, 1501]);
    expect(sizes.reduce((sum, size) => sum + size)).to.be.below(13 * 2000);
    expect(saved.map(({ exitCode }) => exitCode)).not.to.include(0);
    const whole = result.runs.filter(({ abridged }) => !abridged);
    expect(numbersOf(whole)).to.have.length(51).and.include(1501);
    expect(ratesOf(result)).to.deep.equal(["1/1000 +0", "0/1000 +0"]);
  });
});

describe("--until-failure", () => {
  it("stops at the first failure, and not at a run without a verdict", async () => {
    const { result } = await hunt("--until-failure", inTurn(PASS, BROKEN, FAIL));
    expect([result.exitCode, result.runs.length, result.error]).to.deep.equal([1, 3, undefined]);
  });

  it("passes when --repeat runs out first", async () => {
    const { result } = await hunt(`${ONE_CELL} --until-failure --repeat 4`, () => PASS);
    expect([result.exitCode, result.runs.length]).to.deep.equal([0, 4]);
  });

  it("with --expect asks for that failure once", async () => {
    const exitOf = async (script: Script) =>
      (await hunt("--until-failure --repeat 3 --expect stale-cache", script)).result.exitCode;
    const scripts = [inTurn(PASS, FAIL), inTurn(PASS, failWith("no-csr")), () => PASS];
    expect(await Promise.all(scripts.map(exitOf))).to.deep.equal([0, 1, 1]);
  });
});

describe("--jobs", () => {
  it("fills its places and no more, and lists the runs in planned order", async () => {
    let [underWay, most] = [0, 0];
    const ended: number[] = [];
    const { result } = await hunt("--repeat 4 --jobs 3", async ({ number }) => {
      most = Math.max(most, ++underWay);
      while (number === 1 && ended.length < 7) await tick();
      await tick();
      underWay--;
      ended.push(number);
      return PASS;
    });
    expect([most, ended.at(-1), result.exitCode]).to.deep.equal([3, 1, 0]);
    expect(numbersOf(result.runs)).to.deep.equal([1, 2, 3, 4, 5, 6, 7, 8]);
  });

  it("starts nothing after a signal, and reports the runs that were under way", async () => {
    const aborter = new AbortController();
    const script: Script = () => (aborter.abort(new Interrupted("SIGTERM")), BROKEN);
    const { result } = await hunt("--repeat 5 --jobs 3", script, { signal: aborter.signal });
    expect([result.exitCode, numbersOf(result.runs)]).to.deep.equal([143, [1, 2, 3]]);
  });

  it("waits for the other runs when one cannot be started", async () => {
    const { result, started } = await hunt("--repeat 5 --jobs 2", async ({ number }) => {
      if (number === 1) throw new Error("the disk is full");
      await tick();
      return PASS;
    });
    expect([result.exitCode, numbersOf(started), numbersOf(result.runs)]).to.deep.equal([3, [1, 2], [2]]);
    expect(result.error.message).to.include("the disk is full");
  });
});

describe("a run that cannot begin", () => {
  const noQuorum: Script = (planned) => (planned.plan.restore === "quorum" ? refusal(planned, "not offered") : PASS);

  for (const target of ["lab", "cluster"]) {
    it(`on a ${target} is tried once and listed, and the other combinations go on, to no pass`, async () => {
      const { result } = await hunt(`--target ${target} ${ONE_CELL} --restore quorum,snapshot --repeat 3`, noQuorum);
      expect([result.exitCode, ...ratesOf(result)]).to.deep.equal([3, "0/0 +1", "0/3 +0"]);
      expect(result.notRun).to.deep.equal([
        { title: "quorum-restore, approver on-survivor, restore quorum", runs: 2, reason: "refused: not offered" },
      ]);
    });
  }

  it("is exit 2 when nothing else could run either", async () => {
    const { result } = await hunt("--restore quorum --repeat 3", noQuorum);
    expect([result.exitCode, result.runs.length, result.notRun.map(({ runs }) => runs)]).to.deep.equal([2, 1, [3, 2]]);
  });

  it("ends all suites when two are refused in the same words", async () => {
    const { result } = await hunt("--target cluster", (planned) => refusal(planned, "no consent"), { suites: ["all"] });
    expect([result.exitCode, result.runs.length]).to.deep.equal([2, 2]);
  });

  it("is forgiven a lab that does not boot, but not three in a row", async () => {
    const boots = (numbers: number[]) =>
      hunt(`${ONE_CELL} --repeat 8`, (planned) =>
        numbers.includes(planned.number) ? PASS : stillborn(planned, { kind: "no-verdict", message: "no boot" }),
      );
    expect(ratesOf((await boots([3, 6])).result)).to.deep.equal(["0/2 +6"]);
    expect((await boots([1])).result.notRun[0]).to.include({
      runs: 4,
      reason: "3 labs in a row did not start: no boot",
    });
  });
});

describe("a hunt on a cluster", () => {
  it("gives the cluster time to settle after each run, on top of --timeout", async () => {
    const times = async (line: string) =>
      (await hunt(`--target cluster --repeat 2 ${line}`, () => PASS)).started.map(({ config }) => [
        config.settleMs,
        config.timeoutMs,
      ]);
    const { operators } = DEADLINES.cloud;
    expect(await times("--timeout 2h")).to.deep.equal([
      [0, 7_200_000],
      [operators, 7_200_000 + operators],
    ]);
    expect((await times("--settle 1s"))[1]).to.deep.equal([1000, undefined]);
  });

  it("stops when the cluster is not put back", async () => {
    const { result } = await hunt("--target cluster --repeat 4", inTurn(PASS, { ...BROKEN, recover: "recover x" }));
    expect([result.exitCode, result.notRun]).to.deep.equal([3, [{ runs: 2, reason: "the cluster was not put back" }]]);
  });

  it("stops when the cluster fails a check that it had passed", async () => {
    const script: Script = (planned) => (planned.repeat === 1 ? PASS : refusal(planned, "etcd has two members"));
    const { result } = await hunt("--target cluster --kill poweroff,ec2-stop --repeat 3", script);
    expect([result.exitCode, result.runs.length, result.notRun[0].runs]).to.deep.equal([3, 3, 3]);
  });
});

describe("--on-failure keep", () => {
  it("ends the hunt at the first lab that it keeps", async () => {
    const { result } = await hunt("--on-failure keep --repeat 9", inTurn(PASS, { ...FAIL, reach: "lab env" }));
    expect([result.exitCode, result.runs.length, result.notRun[0].runs]).to.deep.equal([1, 2, 16]);
  });
});

describe("a suite whose parts the cluster lacks", () => {
  const lacking =
    (...suites: string[]): Script =>
    (planned) =>
      suites.length === 0 || suites.includes(planned.config.suite)
        ? stillborn(planned, { kind: "refused", message: "no such part", unmet: true })
        : PASS;

  it("is skipped, once, when it came with all", async () => {
    const { result, started } = await hunt("--target cluster --repeat 2", lacking("late-node"), { suites: ["all"] });
    expect([result.exitCode, result.runs.length, started.length]).to.deep.equal([0, 8, 9]);
    expect(result.skipped).to.deep.equal([{ suite: "late-node", reason: "no such part" }]);
    expect(result.statistics.cells.map(({ suite }) => suite)).not.to.include("late-node");
  });

  it("is a refusal when it was named", async () => {
    const { result } = await hunt("--target cluster", lacking("late-node"), { suites: ["late-node"] });
    expect([result.exitCode, result.skipped]).to.deep.equal([2, undefined]);
  });

  it("is exit 2 when that is every suite", async () => {
    const { result } = await hunt("--target cluster", lacking(), { suites: ["all"] });
    expect([result.exitCode, result.skipped.length, result.target.name]).to.deep.equal([2, 5, "test"]);
  });
});
