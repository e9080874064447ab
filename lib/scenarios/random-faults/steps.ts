import {
  awaitThreeMasters,
  etcdLeader,
  faultNamed,
  inTime,
  letTimePass,
  type Drill,
  type KnownMaster,
  type ScheduledFault,
} from "../../api.js";
import { Clients } from "./clients.js";
import type { Schedule } from "./needs.js";
import { writeFault } from "./schedule.js";

async function injectAndHeal(run: Drill<Schedule>, scheduled: ScheduledFault): Promise<void> {
  const { cluster } = run;
  const { masters } = run.found;
  const { fault, on = 1, holdMs = 0 } = scheduled;
  const host = on === "leader" ? await etcdLeader(cluster, masters) : (masters[on - 1] as KnownMaster);
  const active = await faultNamed(fault).inject(run, {
    ...scheduled,
    host,
    masters,
    healAfterMs: holdMs + cluster.deadlines.command,
  });
  await letTimePass(cluster, holdMs);
  await active?.heal();
  await awaitThreeMasters(cluster);
}

/** One fault at a time, each as a step, so that a majority is always up. Returns how many the cluster came back from. */
async function runSchedule(run: Drill<Schedule>): Promise<number> {
  const { cluster, found, note, step } = run;
  for (const [index, scheduled] of found.schedule.entries()) {
    const name = `fault ${index + 1}: ${writeFault(scheduled)}`;
    if (!(await step(name, () => inTime(cluster, injectAndHeal(run, scheduled), note)))) return index;
  }
  return found.schedule.length;
}

/** Runs the schedule while clients write and watch, and puts what they saw into the next snapshot. */
export async function runScheduleUnderLoad(run: Drill<Schedule>): Promise<void> {
  const { cluster, evidence, found, plan, step } = run;
  const clients = new Clients(cluster);
  try {
    await step("start the clients", () => clients.start(plan.durationMs ?? 0));
    const survived = await runSchedule(run);
    const seen = await step("let the watchers catch up", () => clients.finish());
    evidence.observed.history = { schedule: found.schedule.map(writeFault), survived, ...seen };
  } finally {
    clients.stop();
  }
}
