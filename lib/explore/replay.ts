// Reads the plans that `explore --replay` names.
import { dirname } from "node:path";
import { z } from "zod";
import type { Settings } from "../config/settings.js";
import { planFilesIn } from "../hunt/saved-runs.js";
import { EXPLORE } from "../report/exploration.js";
import { absolutePath } from "../support/absolute-path.js";
import { RefusedError } from "../support/errors.js";
import { readSavedFile } from "../support/saved-file.js";
import { explorePlan, type ExplorePlan } from "./perturbations/perturbation.js";
import type { WorkloadStep } from "./workload.js";

const REMEDY = "Give --replay the folder that explore printed, or one runs/<n> in it.";

const planFile = z.object({ flags: z.record(z.string(), z.string().array()), plan: explorePlan });

/** The saved flags lie under the given ones, so that the same plan can be tried on another build. */
export function readExploreReplay(settings: Settings): { settings: Settings; plans: ExplorePlan[] } {
  const saved = planFilesIn(absolutePath(settings.text("replay") ?? "")).map((file) => {
    if (readSavedFile(file, z.object({ suite: z.string() }), REMEDY).suite !== EXPLORE)
      throw new RefusedError(`${dirname(file)} is the run of a drill`, "Replay it with quorum-drill run --replay.");
    return { file, ...readSavedFile(file, planFile, REMEDY) };
  });
  const [first] = saved;
  const plans = new Map(saved.map(({ plan }) => explorePlan.parse(plan)).map((plan) => [JSON.stringify(plan), plan]));
  // A new build of one container leaves the others as they were.
  const containerOf = (pair: string): string | undefined => pair.split("=")[0]?.split("/").at(-1)?.trim().toLowerCase();
  const given = settings.all("lab-bin");
  const kept = first?.flags["lab-bin"]?.filter((pair) => !given.map(containerOf).includes(containerOf(pair))) ?? [];
  return {
    settings: first ? settings.over(first).with({ "lab-bin": [...kept, ...given] }) : settings,
    plans: [...plans.values()],
  };
}

export function requireStepsOf(plans: ExplorePlan[], workload: WorkloadStep[]): void {
  const last = Math.max(...plans.map(({ step, lastStep = step }) => lastStep));
  if (last <= workload.length) return;
  throw new RefusedError(
    `a replayed plan is about step ${last}, and the workload has ${workload.length}`,
    "Give the --workload that it was made with.",
  );
}
