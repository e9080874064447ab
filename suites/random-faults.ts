import { drill, expect, judgeRandomFaults, randomFaults, runScheduleUnderLoad } from "../lib/index.js";

// Preflight draws the schedule from the seed. Each fault is proved, held and healed before the next.
describe("random faults", () => {
  it(
    "loses no acknowledged write, and breaks no watch",
    drill(randomFaults, async (run) => {
      const { evidence, step, verify } = run;
      await step("gather the before snapshot", () => evidence.gather("before"));
      await runScheduleUnderLoad(run);
      const after = await step("gather the after snapshot", () => evidence.gather("after"));
      expect(verify(judgeRandomFaults(after))).to.hold();
    }),
  );
});
