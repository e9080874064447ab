import "./diagnosis.js";
import { LIFECYCLES } from "../../engine/lifecycle.js";
import { outageLifecycle } from "./lifecycle.js";

export { judgeRestore } from "./checks/judge.js";
export { quorumRestore } from "./needs.js";
export { Outage } from "./outage.js";

LIFECYCLES.push(outageLifecycle);
