import { DIAGNOSES } from "../../checks/recogniser.js";
import { staleComponentParts } from "./checks/behaviour.js";
import { restoreResults } from "./checks/judge.js";
import { restoredEtcdParts } from "./checks/restore-checks.js";

DIAGNOSES.set("quorum-restore", {
  judge(after) {
    if (!after.drill?.restore) return undefined;
    const checks = restoreResults({ after });
    return { checks, parts: [...staleComponentParts(after), ...restoredEtcdParts(after, checks)] };
  },
  judgesEtcd: true,
});
