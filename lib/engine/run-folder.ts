import { randomBytes } from "node:crypto";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import type { Config } from "../config/config.js";
import type { Plan } from "../config/plan.js";
import type { Settings } from "../config/settings.js";
import { suiteNameOf } from "../config/suites.js";
import { stampOf } from "../report/file-names.js";
import { absolutePath } from "../support/absolute-path.js";
import { codeOf, messageOf, RefusedError } from "../support/errors.js";
import type { Assignment } from "./assignment.js";

export function chooseTopFolder(settings: Settings): string {
  const named = settings.text("artifacts") ?? settings.env.ARTIFACT_DIR?.trim();
  const stamp = stampOf(new Date().toISOString());
  return absolutePath(named || join("artifacts", `${stamp}-${randomBytes(2).toString("hex")}`));
}

/** By top folder, so that a long hunt does not try every earlier number again. */
const lastClaimed = new Map<string, number>();

/** Takes the next free `runs/<n>`, so that a folder which is used again loses no earlier run. */
export function claimRunFolder(topFolder: string): string {
  for (let number = (lastClaimed.get(topFolder) ?? 0) + 1; ; number++) {
    const folder = join(topFolder, "runs", String(number));
    try {
      mkdirSync(join(topFolder, "runs"), { recursive: true });
      mkdirSync(folder);
      lastClaimed.set(topFolder, number);
      return folder;
    } catch (error) {
      if (codeOf(error) === "EEXIST" && (error as NodeJS.ErrnoException).path === folder) continue;
      throw new RefusedError(
        `cannot write to the run folder ${topFolder}: ${messageOf(error)}`,
        "Choose another with --artifacts.",
      );
    }
  }
}

export function assign(config: Config, plan: Plan, topFolder: string, position = { index: 1, total: 1 }): Assignment {
  return {
    suite: suiteNameOf(config),
    config,
    plan,
    runId: randomBytes(3).toString("hex"),
    topFolder,
    folder: claimRunFolder(topFolder),
    ...position,
  };
}
