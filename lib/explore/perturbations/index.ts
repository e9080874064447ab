import type { PerturbationName } from "../../config/perturbations.js";
import { crash, lostReply } from "./at-a-write.js";
import { missedEvents } from "./missed-events.js";
import type { Perturbation } from "./perturbation.js";
import { restore } from "./restore.js";
import { staleView } from "./stale-view.js";

export const perturbations: Record<PerturbationName, Perturbation> = {
  crash,
  "lost-reply": lostReply,
  "stale-view": staleView,
  "missed-events": missedEvents,
  restore,
};
