import { setMaxListeners } from "node:events";
import { availableParallelism } from "node:os";
import { huntingFlagsIn } from "../config/hunt-options.js";
import { runInChild } from "../engine/child.js";
import { requireNothingUnfinished } from "../engine/journal-files.js";
import { conclude } from "../engine/outcome.js";
import { assign, chooseTopFolder } from "../engine/run-folder.js";
import { binariesOf, digestBinaries, type Digests } from "../hunt/fingerprint.js";
import { Hunt } from "../hunt/hunt.js";
import { readWork, type Work } from "../hunt/work.js";
import { requireUsableOptions } from "../lab/requirements.js";
import { HuntProgress } from "../report/hunt-progress.js";
import type { Result } from "../report/result.js";
import { removeVerdict, writeReports } from "../report/write.js";
import type { Command, Invocation } from "./command.js";
import { finish } from "./finish.js";

const CORES_PER_LAB = 2;

export const run: Command = async (invocation) => {
  const { settings, output } = invocation;
  if (settings.switch("dry-run")) {
    if (huntingFlagsIn(settings).length > 0) return (await import("./list-runs.js")).listRuns(invocation);
    return (await import("./dry-run.js")).dryRun(invocation);
  }

  const startedAt = new Date().toISOString();
  const folder = chooseTopFolder(settings);
  // Before anything is written there: the folder's reports describe the run that still needs its recovery.
  requireNothingUnfinished(folder);
  const result = await runAll(invocation, folder, startedAt).catch((error: unknown) =>
    conclude({ startedAt, runs: [], planned: 0, error }),
  );
  return finish(result, folder, output);
};

async function runAll(
  { args, settings, output, signal }: Invocation,
  folder: string,
  startedAt: string,
): Promise<Result> {
  requireNothingUnfinished(process.env.SHARED_DIR?.trim());
  const work = await readWork(settings, args);
  // No sooner, since a replay may read it.
  removeVerdict(folder);
  // A wrong path to the last build should not come to light an hour into the hunt.
  for (const { target, lab } of work.configs) if (target === "lab") requireUsableOptions(lab);
  const digests = await digestBinaries(work.configs);

  const { jobs, minimize, untilFailure } = work.options;
  const progress = new HuntProgress(output, {
    jobs,
    ending: minimize ? "open" : untilFailure ? "at-failure" : "planned",
  });
  for (const warning of warningsAbout(work, digests)) progress.note(warning);
  // Each child listens for the signal, and so do the waits of this process.
  setMaxListeners(jobs + 10, signal);

  let started = 0;
  const hunt: Hunt = new Hunt(work, {
    startedAt,
    signal,
    digests,
    runOne: ({ config, plan, number }) => {
      const assignment = assign(config, plan, folder, { index: ++started, total: hunt.planned.length });
      if (Object.keys(config.lab.binaries).length > 0) assignment.binaries = binariesOf(config, digests);
      return runInChild(assignment, (event) => progress.handle(number, event), signal);
    },
    onEnded: ({ number }, ended, left) => progress.ended(number, ended, left),
    onSkipped: ({ number, config }, reason) => progress.skipped(number, config.suite, reason),
    note: (text) => progress.note(`${text}.`),
    save: (result) => writeReports(result, folder),
  });
  return hunt.run();
}

function warningsAbout({ options: { jobs }, savedDigests }: Work, digests: Digests): string[] {
  const rebuilt = [...digests].filter(([path, digest]) => (savedDigests?.get(path) ?? digest) !== digest);
  const cores = availableParallelism();
  return [
    ...rebuilt.map(([path]) => `Note: ${path} has changed since the run that is replayed.`),
    ...(jobs > 1 && jobs * CORES_PER_LAB > cores
      ? [`Note: ${jobs} labs share ${cores} cores, so runs may miss their deadlines.`]
      : []),
  ];
}
