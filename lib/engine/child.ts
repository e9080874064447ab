import { spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, existsSync, openSync, readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join, relative } from "node:path";
import type { ProgressEvent, RunResult } from "../report/result.js";
import { seconds } from "../support/duration.js";
import { NoVerdictError } from "../support/errors.js";
import { packagePath } from "../support/package-root.js";
import { ASSIGNMENT_VARIABLE, PLAN_FILE, RUN_FILE, type Assignment, type UnsavedRun } from "./assignment.js";
import { findJournals, recoverCommand } from "./journal-files.js";
import { emptyRun, failureOf, Interrupted } from "./outcome.js";
import type { Emit } from "./recorder.js";

/** Leaves time to write the reports within ten seconds of a signal. */
const GRACE_MS = seconds(8);

/** Runs one plan in a Mocha process of its own. The verdict is what that recorded, never its exit code. */
export async function runInChild(assignment: Assignment, emit: Emit, signal: AbortSignal): Promise<RunResult> {
  const { folder, config } = assignment;
  const startedAt = new Date();
  const assignmentFile = join(folder, PLAN_FILE);
  writeFileSync(assignmentFile, `${JSON.stringify({ formatVersion: 1, ...assignment }, null, 2)}\n`);

  const mocha = join(dirname(createRequire(import.meta.url).resolve("mocha/package.json")), "bin", "mocha.js");
  const fixture = packagePath("dist", "lib", "cli", "mocha-fixture.js");
  const spec = config.suiteFile === undefined ? `suites/${config.suite}.js` : "lib/suite/spec.js";
  const logFile = join(folder, "mocha.log");
  const log = openSync(logFile, "w");
  const child = spawn(
    process.execPath,
    [mocha, "--no-config", "--no-package", "--require", fixture, packagePath("dist", spec)],
    {
      env: { ...process.env, MOCHA_OPTIONS: "", [ASSIGNMENT_VARIABLE]: assignmentFile },
      stdio: ["ignore", log, log, "ipc"],
    },
  );
  closeSync(log);

  const steps: RunResult["steps"] = [];
  const origin: Pick<RunResult, "folder" | "binaries" | "target"> = {
    folder: relative(assignment.topFolder, folder),
    binaries: assignment.binaries,
  };
  let ended: Omit<UnsavedRun, "type"> | undefined;
  child.on("message", (event: ProgressEvent | UnsavedRun) => {
    if (event.type === "unsaved") return void (ended = event);
    if (event.type === "target") origin.target = event.target;
    if (event.type === "step-ended") steps.push(event.step);
    emit(event);
  });
  const stop = (): void => {
    // Windows cannot send SIGHUP, and ends a process at once with any other.
    child.kill(signal.reason instanceof Interrupted && process.platform !== "win32" ? signal.reason.signal : "SIGTERM");
    setTimeout(() => child.kill("SIGKILL"), GRACE_MS).unref();
  };
  signal.addEventListener("abort", stop);
  const [code, killedBy] = (await once(child, "close")) as [number | null, string | null];
  signal.removeEventListener("abort", stop);

  if (existsSync(join(folder, RUN_FILE)))
    ended = JSON.parse(readFileSync(join(folder, RUN_FILE), "utf8")) as UnsavedRun;
  if (ended) return { ...ended.run, ...origin, target: ended.target ?? origin.target };
  const output = readFileSync(logFile, "utf8").trim().split("\n").slice(-15).join("\n");
  const crash = new NoVerdictError(
    `the Mocha process ended with ${killedBy ?? `exit ${code}`} and no result\n${output}`.trim(),
  );
  const stranded = findJournals(folder).some(({ data }) => !data.finished && data.target === "cluster");
  return {
    ...emptyRun(assignment, startedAt),
    ...origin,
    steps,
    error: failureOf(signal.aborted ? signal.reason : crash),
    recover: stranded ? recoverCommand(assignment.topFolder) : undefined,
  };
}
