import "./diagnosis.js";

export { judgeRandomFaults } from "./checks.js";
export { randomFaults } from "./needs.js";
export { runScheduleUnderLoad } from "./steps.js";
