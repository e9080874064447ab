import { fork } from "node:child_process";
import { statSync } from "node:fs";
import { readSuites } from "../config/config.js";
import { isSuite, suiteNames } from "../config/scenario.js";
import type { Settings } from "../config/settings.js";
import type { ChosenSuite } from "../config/suites.js";
import { minutes } from "../support/duration.js";
import { RefusedError } from "../support/errors.js";
import { packagePath } from "../support/package-root.js";
import { withDeadline } from "../support/wait.js";

export interface ProbeReport {
  /** For each drill in the file, the built-in suite whose needs it declares. */
  suites: string[];
  problem?: string;
}

/** The suites that a command names. Each file is loaded, since its needs decide the flags, the plan and the lab. */
export async function resolveSuites(
  settings: Settings,
  args: string[],
  signal?: AbortSignal,
): Promise<{ suites: ChosenSuite[]; optional: string[] }> {
  const { suites, optional, files = [] } = readSuites(settings, args);
  const own = await Promise.all(files.map(async (file) => ({ suite: await baseSuiteOf(file, signal), file })));
  return { suites: [...suites, ...own], optional };
}

async function baseSuiteOf(file: string, signal?: AbortSignal): Promise<string> {
  if (!statSync(file, { throwIfNoEntry: false })?.isFile()) {
    throw new RefusedError(`there is no suite file ${file}`, "Name a .ts or .js file.");
  }
  const { suites, problem } = await probe(file, signal);
  const [suite] = suites;
  if (problem !== undefined) throw new RefusedError(`${file} cannot be loaded: ${problem}`, "Correct the file.");
  if (suite === undefined) {
    throw new RefusedError(`${file} holds no drill`, 'Write one as it("…", drill(quorumRestore, async (run) => …)).');
  }
  if (suites.length > 1) {
    throw new RefusedError(
      `${file} holds ${suites.length} drills, and each needs a run of its own`,
      "Put each in its own file, and name them all.",
    );
  }
  if (isSuite(suite)) return suite;
  throw new RefusedError(
    `the drill in ${file} builds on the suite "${suite}", which does not exist`,
    `Set suite in its needs to the one whose flags and lab it takes: ${suiteNames().join(", ")}.`,
  );
}

function probe(file: string, signal?: AbortSignal): Promise<ProbeReport> {
  return withDeadline({ what: `${file} to load`, timeoutMs: minutes(2), signal }, (signal) => {
    const program = packagePath("dist", "lib", "suite", "probe.js");
    const child = fork(program, [file], {
      execArgv: [],
      signal,
      killSignal: "SIGKILL",
      stdio: ["ignore", "ignore", "ignore", "ipc"],
    });
    return new Promise((resolve, reject) => {
      child.on("message", resolve).on("error", reject);
      child.on("close", (code) => resolve({ suites: [], problem: `loading it ended the process with exit ${code}` }));
    });
  });
}
