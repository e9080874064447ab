import { DIAGNOSES } from "../../checks/recogniser.js";
import { judgeLateNode } from "./checks.js";
import { staleVmCache } from "./stale-vm-cache.js";

DIAGNOSES.set("late-node", {
  judge: (after) => after.drill?.lateNode && judgeLateNode(after),
  recogniser: staleVmCache,
});
