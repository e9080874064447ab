import type { z } from "zod";
import type { Plan } from "./plan.js";
import { generalPlan } from "./run-record.js";

/** It lets the fields of a scenario's options through. */
export const savedPlan = generalPlan.loose() as z.ZodType<Plan>;
