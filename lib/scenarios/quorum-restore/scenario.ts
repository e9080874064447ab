import { CLUSTER_CAUSES } from "../../checks/cluster-causes.js";
import { declareScenario } from "../../config/scenario.js";
import { APPROVER_CAUSES } from "../../subjects/approver/advice.js";
import { minutes } from "../../support/duration.js";
import { noteNamedKill, OPTIONS } from "./options.js";

export const scenario = declareScenario({
  name: "quorum-restore",
  cloudRunMs: minutes(75),
  options: OPTIONS,
  configure: noteNamedKill,
  lab: { bug: "stale-cache" },
  causes: { ...CLUSTER_CAUSES, ...APPROVER_CAUSES },
  record: () => import("./record.js"),
  diagnosis: () => import("./diagnosis.js"),
});
