import {
  DeadlineError,
  etcdLeader,
  faultNamed,
  healHostFaults,
  inTime,
  letTimePass,
  noteControlPlane,
  type Drill,
  type KnownMaster,
  type ScheduledFault,
} from "../../api.js";
import { Clients } from "./clients.js";
import type { Schedule } from "./needs.js";
import { writeFault } from "./schedule.js";

/** For a fault that lasts, and was given no time. */
const USUAL_HOLD_MS = 5000;

async function injectAndHeal(run: Drill<Schedule>, scheduled: ScheduledFault, clients: Clients): Promise<void> {
  const { cluster } = run;
  const { masters } = run.found;
  const { fault, on = 1, holdMs } = scheduled;
  const host = on === "leader" ? await etcdLeader(cluster, masters) : (masters[on - 1] as KnownMaster);
  const healAfterMs = (holdMs ?? USUAL_HOLD_MS) + cluster.deadlines.command;
  const active = await faultNamed(fault).inject(run, { ...scheduled, host, masters, healAfterMs });
  clients.writeNow();
  await letTimePass(cluster, holdMs ?? (active ? USUAL_HOLD_MS : 0));
  await active?.heal();
}

/** One fault at a time, each as a step, so that a majority is always up. Returns how many the cluster came back from. */
async function runSchedule(run: Drill<Schedule>, clients: Clients): Promise<number> {
  const { cluster, found, note, step } = run;
  const awaitReturn = await noteControlPlane(cluster, found.masters);
  for (const [index, scheduled] of found.schedule.entries()) {
    const hasReturned = await step(`fault ${index + 1}: ${writeFault(scheduled)}`, async () => {
      const expired = await injectAndHeal(run, scheduled, clients).catch((error: unknown) => {
        if (error instanceof DeadlineError) return error;
        throw error;
      });
      // A wait that ran out is the cluster's fault only if the cluster is seen to be unhealthy, with nothing left to heal.
      if (expired) await healHostFaults(cluster);
      if (!(await inTime(cluster, awaitReturn(), note))) return false;
      if (expired) throw expired;
      return true;
    });
    if (!hasReturned) return index;
  }
  return found.schedule.length;
}

/** Runs the schedule while clients write and watch, and puts what they saw into the next snapshot. */
export async function runScheduleUnderLoad(run: Drill<Schedule>): Promise<void> {
  const { cluster, evidence, found, step } = run;
  const clients = new Clients(cluster);
  try {
    await step("start the clients", () => clients.start());
    const survived = await runSchedule(run, clients);
    const seen = await step("let the watchers catch up", () => clients.finish());
    evidence.observed.history = { schedule: found.schedule.map(writeFault), survived, ...seen };
  } finally {
    clients.stop();
  }
}
