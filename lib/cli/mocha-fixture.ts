// Mocha's global fixture: gives the suite a plan and a cluster, and turns what it recorded into a result.
// Under `quorum-drill run` the plan comes from the parent process; under plain `mocha`, from the environment.
import "../scenarios/index.js";
import { renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { readConfig } from "../config/config.js";
import { requireSingleRun } from "../config/hunt-options.js";
import { Settings } from "../config/settings.js";
import { timelineOf } from "../diagnosis/timeline.js";
import {
  ASSIGNMENT_VARIABLE,
  readAssignment,
  RUN_FILE,
  type Assignment,
  type UnsavedRun,
} from "../engine/assignment.js";
import type { Facts } from "../engine/facts.js";
import { requireNothingUnfinished } from "../engine/journal-files.js";
import { conclude, EXIT, Interrupted, onInterrupt } from "../engine/outcome.js";
import { Recorder, type Emit } from "../engine/recorder.js";
import { assign, chooseTopFolder } from "../engine/run-folder.js";
import { Session } from "../engine/session.js";
import type { StartedLab } from "../lab/start.js";
import type { RunResult, Target } from "../report/result.js";
import { renderRun } from "../report/terminal.js";
import { removeVerdict } from "../report/write.js";
import { provideRunner } from "../suite/mocha.js";
import { chooseSuiteUnderMocha } from "../suite/plain-mocha.js";
import { messageOf, NoVerdictError } from "../support/errors.js";
import { finish } from "./finish.js";
import { bootLab, describeLab, enterLab, labNameOf, reachCommand } from "./fresh-lab.js";
import { exit, Output } from "./output.js";
import { checkVariables } from "./variables.js";

const assignmentFile = process.env[ASSIGNMENT_VARIABLE];
const startedAt = new Date().toISOString();
/** Absent in a child of the command line, which does the printing. */
const output = assignmentFile ? undefined : new Output(false);
const emit: Emit = (event) => (output ? output.progress.handle(event) : process.connected && process.send?.(event));

let session: Session | undefined;
let lab: StartedLab | undefined;
let target: Target | undefined;
let ending: Promise<never> | undefined;

function assignFromEnvironment(runner: Mocha.Runner): Assignment {
  checkVariables(process.env);
  const settings = new Settings({}, process.env);
  const config = readConfig(settings, chooseSuiteUnderMocha(runner, settings, process.argv.slice(2)));
  requireSingleRun(settings, config);
  if (config.dryRun) settings.refuse("dry-run", "does not work under mocha", "Use quorum-drill run --dry-run.");
  config.plans.length = 1;
  const topFolder = chooseTopFolder(settings);
  for (const folder of [topFolder, process.env.SHARED_DIR?.trim()]) requireNothingUnfinished(folder);
  removeVerdict(topFolder);
  return assign(config, config.plans[0] as Assignment["plan"], topFolder);
}

/** The first line of output names the target, so steps are held back until it is known. */
function announcer({ suite, plan, index, total }: Assignment): { emit: Emit; announce: (known?: Target) => void } {
  let held: Parameters<Emit>[0][] | undefined = [];
  return {
    emit: (event) => (held ? held.push(event) : emit(event)),
    announce(known) {
      if (!held) return;
      if (known) emit({ type: "target", target: (target = known) });
      for (const event of [{ type: "run", suite, plan, index, total } as const, ...held]) emit(event);
      held = undefined;
    },
  };
}

export async function mochaGlobalSetup(this: Mocha.Runner): Promise<void> {
  try {
    const assignment = readAssignment() ?? assignFromEnvironment(this);
    const { config, runId } = assignment;
    const { emit, announce } = announcer(assignment);
    const current = (session = new Session(assignment, new Recorder(emit), timelineOf));
    guardProcess(current);

    let env = process.env;
    if (config.target === "lab") {
      announce(describeLab(labNameOf(runId), config.lab));
      // The harness's slowest imports load while the lab's etcd holds its first election.
      [lab] = await Promise.all([
        bootLab(labNameOf(runId), config.lab, current.recorder, current.signal),
        import("../support/certificate-request.js"),
      ]);
      env = enterLab(lab.record, config);
    }
    const onConnected = ({ name, version, approverImage }: Facts): void =>
      announce({ kind: "cluster", name, version, approver: config.approverImage ?? approverImage });
    provideRunner(async (needs, body) => {
      if (needs.suite !== config.suite) return false;
      await current.run(env, onConnected, needs, body).finally(announce);
      return true;
    });
  } catch (error) {
    if (!session) {
      await exit(await finish(conclude({ startedAt, runs: [], planned: 1, error }), undefined, new Output(false)));
    }
    session?.fail(error);
    await end();
  }
}

export async function mochaGlobalTeardown(this: Mocha.Runner): Promise<void> {
  // A drill that threw has recorded why. Any other failure, as of a hook, must not leave the run green.
  if (this.failures > 0) {
    session?.failUnlessExplained(new NoVerdictError(`Mocha counted ${this.failures} failures outside the drill`));
  }
  await end();
}

/** Mocha swallows an unhandled rejection, and dies of a signal with no teardown. */
function guardProcess(current: Session): void {
  const abort = (reason: unknown): void => {
    current.abort(reason);
    // While the lab boots, the setup itself sees the abort and ends the run.
    if (current.started) void end();
  };
  process.on("unhandledRejection", abort).on("uncaughtException", abort);
  onInterrupt(abort);
  // With its parent killed, this process must change nothing more: the journal is then `recover`'s to act on.
  if (!assignmentFile) return;
  if (!process.connected) process.exit(EXIT.unknown);
  process.on("disconnect", () => process.exit(EXIT.unknown));
}

function end(): Promise<never> {
  return (ending ??= conclusion().then(exit, (error: unknown) => {
    console.error(error);
    return exit(EXIT.unknown);
  }));
}

/** With a full disk the parent must still hear of the run, and above all of the cluster's state. */
async function handOver(run: RunResult, folder: string): Promise<void> {
  try {
    writeFileSync(join(folder, ".run.draft"), `${JSON.stringify({ formatVersion: 1, target, run }, null, 2)}\n`);
    renameSync(join(folder, ".run.draft"), join(folder, RUN_FILE));
  } catch (error) {
    run.warnings.push(`${RUN_FILE} could not be written: ${messageOf(error)}`);
    const message: UnsavedRun = { type: "unsaved", run, target };
    if (!output) await new Promise((resolve) => process.send?.(message, resolve));
  }
}

async function conclusion(): Promise<number> {
  if (!session) return EXIT.unknown;
  const { config, folder, topFolder } = session.assignment;
  const run = await session.result();
  const wentWrong = run.verdict !== "pass" && !["refused", "interrupted"].includes(run.error?.kind ?? "");
  if (lab && config.onFailure === "keep" && wentWrong) {
    await lab.outlive();
    run.reach = reachCommand(lab.record.name);
  } else if (lab) {
    await lab.stop();
    if (run.recover) {
      Object.assign(run, { recover: undefined, clusterState: `${run.clusterState}; the lab was then deleted` });
    }
  }
  await handOver(run, folder);
  if (!output) return 0;

  output.text(`\n${renderRun(run, output.style)}`);
  const error: unknown = session.signal.reason instanceof Interrupted ? session.signal.reason : undefined;
  return finish(
    conclude({ startedAt, target, runs: [run], planned: 1, expect: config.expect, error }),
    topFolder,
    output,
  );
}
