import { DIAGNOSES } from "../../checks/recogniser.js";
import { approvalLoop } from "./approval-loop.js";
import { judgeRace } from "./checks.js";

DIAGNOSES.set("csr-race", { judge: (after) => after.drill?.race && judgeRace(after), recogniser: approvalLoop });
