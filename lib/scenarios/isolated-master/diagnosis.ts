import { DIAGNOSES } from "../../checks/recogniser.js";
import { judgeIsolation } from "./checks.js";
import { unfencedNode } from "./unfenced-node.js";

DIAGNOSES.set("isolated-master", {
  judge: (after) => after.drill?.isolation && judgeIsolation(after),
  recogniser: unfencedNode,
  judgesEtcd: true,
});
