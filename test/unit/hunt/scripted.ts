import { mkdirSync, writeFileSync } from "node:fs";
import { join, relative } from "node:path";
import { setImmediate as tick } from "node:timers/promises";
import type { Cause } from "../../../lib/checks/types.js";
import { rerunCommand } from "../../../lib/config/rerun.js";
import { assign } from "../../../lib/engine/run-folder.js";
import { Hunt, type Surroundings } from "../../../lib/hunt/hunt.js";
import type { PlannedRun } from "../../../lib/hunt/plan.js";
import { readWork } from "../../../lib/hunt/work.js";
import type { Result, RunResult } from "../../../lib/report/result.js";
import { writeReports } from "../../../lib/report/write.js";
import { flagsOf, settingsOf } from "../config/settings.js";
import { at, brokenRun, failedRun, passedRun } from "../report/samples.js";

export type Outcome = Partial<RunResult>;
export type Script = (planned: PlannedRun) => Outcome | Promise<Outcome>;

const judgementOf = ({ verdict, checks, findings, staleWatches, error }: RunResult): Outcome => ({
  verdict,
  checks,
  findings,
  staleWatches,
  error,
});

export const PASS = judgementOf(passedRun());
export const BROKEN = judgementOf(brokenRun());
export const failWith = (...causes: Cause[]): Outcome =>
  judgementOf(failedRun({ findings: causes.map((cause) => ({ ...failedRun().findings[0]!, cause })) }));
export const FAIL = failWith("stale-cache", "revision-rewound");

/** A run that never got as far as choosing its victims. */
export const stillborn = ({ plan }: PlannedRun, error: RunResult["error"]): Outcome => ({ ...BROKEN, plan, error });
export const refusal = (planned: PlannedRun, message: string) => stillborn(planned, { kind: "refused", message });

/** What the faulty approver needs, as measured on the lab. */
export const staleCache: Script = ({ plan }) =>
  plan.approver === "on-survivor" && plan.touch?.includes("machines") && plan.rewind !== 0 ? FAIL : PASS;

export const inTurn =
  (...outcomes: Outcome[]): Script =>
  () =>
    outcomes.shift() ?? PASS;

export interface Extras extends Partial<Surroundings> {
  suites?: string[];
  env?: Record<string, string>;
  /** Leaves the files here that the command line would. */
  folder?: string;
}

/** Runs a command line with scripted outcomes in place of drills. */
export async function hunt(line: string, script: Script, { suites = [], env, folder, ...surroundings }: Extras = {}) {
  const started: PlannedRun[] = [];
  const saved: Result[] = [];
  const result = await new Hunt(await readWork(settingsOf(flagsOf(line), env), suites), {
    startedAt: at(0),
    digests: new Map(),
    signal: new AbortController().signal,
    onEnded: () => undefined,
    onSkipped: () => undefined,
    note: () => undefined,
    save: async (soFar) => saved.push(soFar),
    async runOne(planned) {
      const { config, plan } = planned;
      started.push(planned);
      await tick();
      const run = passedRun({
        suite: config.suite,
        plan: { ...plan, survivor: plan.survivor ?? `master-${plan.seed % 3}`, victims: ["a", "b"] },
        rerun: rerunCommand(config, plan),
        target: { kind: config.target, name: "test" },
        ...(await script(planned)),
      });
      return folder ? leaveFiles(planned, run, folder) : run;
    },
    ...surroundings,
  }).run();
  if (folder) await writeReports(result, folder);
  return { result, started, saved };
}

function leaveFiles({ config, plan }: PlannedRun, outcome: RunResult, topFolder: string): RunResult {
  const assignment = assign(config, plan, topFolder);
  const folder = relative(topFolder, assignment.folder);
  const run = { ...outcome, folder, snapshots: { after: `${folder}/after` } };
  mkdirSync(join(assignment.folder, "after"));
  const files = { "plan.json": assignment, "run.json": { run }, "after/drill.json": { plan }, "journal.json": {} };
  for (const [name, data] of Object.entries(files)) {
    writeFileSync(join(assignment.folder, name), JSON.stringify({ formatVersion: 1, ...data }));
  }
  return run;
}
