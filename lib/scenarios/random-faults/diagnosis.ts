import { DIAGNOSES } from "../../checks/recogniser.js";
import { judgeRandomFaults } from "./checks.js";

DIAGNOSES.set("random-faults", {
  judge: (after) => after.drill?.history && judgeRandomFaults(after),
  judgesEtcd: true,
});
