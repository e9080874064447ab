import { faultNamed, threeMasters, withPins, type Masters, type ScheduledFault, type SuiteNeeds } from "../../api.js";
import { scenario, scheduleOf } from "./scenario.js";
import { writeFault, writeSchedule } from "./schedule.js";

export interface Schedule extends Masters {
  schedule: ScheduledFault[];
}

export const randomFaults: SuiteNeeds<Schedule> = {
  suite: scenario.name,
  harm: "partitions the masters, pauses and kills their processes, and compacts the etcd of",

  async survey(preflight) {
    const survey = await withPins(preflight, await threeMasters(preflight));
    const { masters } = survey.found;
    const schedule = scheduleOf(preflight.plan);
    for (const [kind, scheduled] of new Map(
      schedule.map((one) => [writeFault({ fault: one.fault, what: one.what }), one]),
    )) {
      await preflight.check(`${kind} is possible`, async () => {
        await faultNamed(scheduled.fault).available?.(preflight, scheduled, masters);
      });
    }
    return {
      ...survey,
      found: { masters, schedule },
      chosen: { schedule },
      warnings: schedule.length > 0 ? [] : ["the schedule is empty, so a pass shows only what holds without faults"],
      note: `the schedule is ${writeSchedule(schedule)}`,
    };
  },
};
