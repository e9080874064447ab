import { DIAGNOSES } from "../../checks/recogniser.js";
import { staleComponentParts } from "./checks/behaviour.js";
import { restoreResults } from "./checks/judge.js";

DIAGNOSES.set("quorum-restore", {
  judge: (after) => after.drill?.restore && { checks: restoreResults({ after }), parts: staleComponentParts(after) },
  judgesEtcd: true,
});
