import "./diagnosis.js";

export { judgeIsolation } from "./checks.js";
export { isolatedMaster } from "./needs.js";
export { awaitFencing, holdIsolation, isolateAgent } from "./remediation.js";
