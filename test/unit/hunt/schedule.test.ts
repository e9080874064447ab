import { expect } from "chai";
import { readConfigs } from "../../../lib/config/config.js";
import { pauseAfter } from "../../../lib/scenarios/random-faults/clients.js";
import { FAULTS } from "../../../lib/faults/fault.js";
import { scheduleOf } from "../../../lib/scenarios/random-faults/scenario.js";
import { drawSchedule, readSchedule, writeSchedule } from "../../../lib/scenarios/random-faults/schedule.js";
import { RefusedError } from "../../../lib/support/errors.js";
import { settingsOf } from "../config/settings.js";
import { failWith, hunt, PASS } from "./scripted.js";

const read = (schedule: string | string[]) => readSchedule(settingsOf({ schedule }));

describe("a schedule of faults", () => {
  it("is the same for a seed in every release", () => {
    expect(writeSchedule(scheduleOf({ seed: 1, durationMs: 20_000 }))).to.equal(
      "compact@3,restart:kube-scheduler@leader,partition:2380@2+1s,compact@2,partition@3+1s,restart:kube-controller-manager@1,partition@3+2s,pause:kube-scheduler@leader+2s",
    );
  });

  it("holds only the chosen faults, and is read as it was written", () => {
    for (let seed = 1; seed <= 100; seed++) {
      const names = [...FAULTS.keys()].filter((_, index) => ((seed % 31) + 1) & (1 << index));
      const drawn = drawSchedule(seed, names, seed * 3000);
      expect(names).to.include.members(drawn.map(({ fault }) => fault));
      expect(JSON.parse(JSON.stringify(read(writeSchedule(drawn))))).to.eql(JSON.parse(JSON.stringify(drawn)));
    }
  });

  it("is read as people write it", () => {
    for (const text of [" Pause:etcd@Leader+3000ms, compact,\r\n", ["pause:etcd@leader+3s", "compact"]]) {
      expect(writeSchedule(read(text))).to.equal("pause:etcd@leader+3s,compact");
    }
    expect(read("none")).to.eql([]);
  });

  for (const text of ["partitoin", "pause@4", "pause+soon", "pause+2h", "pause+0s", "pause:a;b", "pause:$(a)", ","]) {
    it(`refuses ${text}`, () => expect(() => read(text)).to.throw(RefusedError, "--schedule"));
  }

  const minimize = async (schedule: string, fails: (text: string) => boolean) => {
    const { result, started } = await hunt(
      `--minimize --repeat 1 --seed 7 --schedule ${schedule}`,
      ({ plan }) => (fails(writeSchedule(plan.schedule)) ? failWith("write-lost") : PASS),
      { suites: ["random-faults"] },
    );
    return { left: /--schedule (\S+)/.exec(result.minimized.command)[1], runs: started.length };
  };
  const TEN = [...Array(10).keys()].map((index) => `restart:p${index}`);

  it("shrinks to the one fault that matters, wherever it is, in at most ten runs", async () => {
    for (const fault of TEN) {
      const { left, runs } = await minimize(TEN.join(), (text) => text.includes(fault));
      expect(left).to.equal(fault);
      expect(runs, fault).to.be.at.most(10);
    }
  });

  it("of 200 faults shrinks by halves", async () => {
    const many = [...Array(200).keys()].map((index) => `restart:p${index}x`);
    const { left, runs } = await minimize(many.join(), (text) => text.includes("p77x"));
    expect([left, runs < 20]).to.eql(["restart:p77x", true]);
  });

  it("must fit into --timeout", () => {
    const read = (timeout: string) =>
      readConfigs(settingsOf({ target: "cluster", schedule: "pause+1h", timeout }), ["random-faults"]);
    expect(() => read("80m")).to.throw(RefusedError, "could end the run");
    expect(read("81m")).to.have.length(1);
  });

  it("cannot have its clients fill etcd, however long it takes", () => {
    const [writers, bytesPerWrite] = [4, 30];
    let writes = 0;
    for (let ms = 0; ms < 3 * 24 * 3600_000; ms += pauseAfter(writes), writes += writers) {
      expect((writes * bytesPerWrite * 1000) / pauseAfter(writes), "bytes a second").to.be.at.most(150_001);
    }
    expect((writes / writers) * bytesPerWrite, "the size of an object").to.be.below(2 ** 20);
  });

  it("shrinks to two that matter only together, even if they are alike", async () => {
    expect((await minimize(TEN.join(), (text) => /p1.*p8/.test(text))).left).to.equal("restart:p1,restart:p8");
    const alike = await minimize("compact,pause,compact,compact,restart", (text) => /compact.*compact/.test(text));
    expect(alike.left).to.equal("compact,compact");
  });
});
