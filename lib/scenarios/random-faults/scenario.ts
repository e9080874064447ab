import { pin } from "../../config/common-options.js";
import { option } from "../../config/option.js";
import type { Plan } from "../../config/plan.js";
import { declareScenario } from "../../config/scenario.js";
import { FAULTS, type ScheduledFault } from "../../faults/fault.js";
import { minutes, seconds } from "../../support/duration.js";
import { drawSchedule, readSchedule, shorterSchedules, writeSchedule } from "./schedule.js";

declare module "../../config/plan.js" {
  interface Plan {
    faults?: string[];
    durationMs?: number;
    /** Absent until preflight has drawn it, unless the user gave one. */
    schedule?: ScheduledFault[];
  }
}

/** Fixed, so that a seed draws the same schedule when a fault is added to the library. */
const USUAL_FAULTS = ["partition", "pause", "restart", "compact", "leader-kill"];
const USUAL_DURATION_MS = minutes(1);

export const scheduleOf = ({
  seed,
  schedule,
  faults = USUAL_FAULTS,
  durationMs = USUAL_DURATION_MS,
}: Plan): ScheduledFault[] => schedule ?? drawSchedule(seed, faults, durationMs);

export const scenario = declareScenario({
  name: "random-faults",
  onlyByName: true,
  cloudRunMs: minutes(20),
  options: [
    option.custom<string[]>("faults", {
      value: "list",
      help: `the kinds of fault to choose from: ${USUAL_FAULTS.join(", ")}. Default: all of them`,
      default: USUAL_FAULTS,
      read(settings) {
        const chosen = settings.choices("faults", [...FAULTS.keys()]);
        return chosen && [...FAULTS.keys()].filter((name) => chosen.includes(name));
      },
      title: (names) => names.join("+"),
      simpler: () => [],
    }),
    option.duration("duration", {
      help: "about how long the faults take together. Default: 1m",
      default: USUAL_DURATION_MS,
      read(settings) {
        const ms = settings.duration("duration");
        if (ms === undefined || (ms >= seconds(1) && ms <= minutes(24 * 60))) return ms;
        return settings.refuse("duration", "is not from 1s to 24h", "Give a time in that range.");
      },
      simpler: () => [],
      between: undefined,
    }),
    option.custom<ScheduledFault[]>("schedule", {
      value: "list",
      help: "an exact list of faults, in order, such as pause:etcd@leader+3s,compact. Default: chosen by the seed",
      read: readSchedule,
      write: writeSchedule,
      takesMs: (schedule) => schedule.reduce((sum, { holdMs = 0 }) => sum + holdMs, 0),
      title: () => undefined,
      simpler: (_, plan) => shorterSchedules(scheduleOf(plan)),
    }),
    pin,
  ],
  causes: {
    "write-lost": {
      inference:
        "The API acknowledged these writes, and etcd no longer has them. A restore, or a disk that lost what it had confirmed, does that.",
      remedy: () => "etcdctl endpoint status --cluster -w table",
    },
    "watch-broken": {
      inference:
        "A watch skipped, repeated or reordered a change, and was not told to relist. Any controller's cache may now be wrong, so restart the API servers and then the controllers.",
      remedy: () => "kubectl get pods -A -o wide",
    },
  },
  prepare: () => import("../../faults/index.js"),
  record: () => import("./record.js"),
  diagnosis: () => import("./diagnosis.js"),
});
