import "./diagnosis.js";

export { judgeRace } from "./checks.js";
export { csrRace } from "./needs.js";
export { findLoser, raceOnce, watchLoser, type Round } from "./steps.js";
