import { readConfig } from "../config/config.js";
import { runInChild } from "../drill/child.js";
import { requireNothingUnfinished } from "../drill/journal-files.js";
import { conclude, type Conclusion } from "../drill/outcome.js";
import type { Emit } from "../drill/recorder.js";
import { assign, chooseTopFolder } from "../drill/run-folder.js";
import { renderRun } from "../report/terminal.js";
import { writeReports } from "../report/write.js";
import type { Command } from "./command.js";
import { finish } from "./finish.js";
import { chooseSuites } from "./suites.js";

export const run: Command = async (invocation) => {
  const { args, settings, output, signal } = invocation;
  if (settings.switch("dry-run")) return (await import("./dry-run.js")).dryRun(invocation);

  const state: Conclusion = { startedAt: new Date().toISOString(), runs: [], planned: 0 };
  const emit: Emit = (event) => {
    if (event.type === "target" && state.target) return;
    if (event.type === "target") state.target = event.target;
    output.progress.handle(event);
  };
  const folder = chooseTopFolder(settings);
  // Before anything is written there: the folder's reports describe the run that still needs its recovery.
  requireNothingUnfinished(folder);
  try {
    requireNothingUnfinished(process.env.SHARED_DIR?.trim());
    const config = readConfig(settings);
    const work = chooseSuites(args).flatMap((suite) => config.plans.map((plan) => ({ suite, plan })));
    Object.assign(state, { planned: work.length, expect: config.expect });
    for (const { suite, plan } of work) {
      signal.throwIfAborted();
      const result = await runInChild(assign(suite, config, plan, folder), emit, signal);
      state.runs.push(result);
      output.text(`\n${renderRun(result, output.style)}`);
      signal.throwIfAborted();
      const stranded = config.target === "cluster" && result.recover !== undefined;
      const neverBegan = result.plan.victims === undefined;
      if (stranded || neverBegan || result.error?.kind === "interrupted") break;
      if (state.runs.length < work.length) await writeReports(conclude(state), folder);
    }
  } catch (error) {
    state.error = error;
  }
  return finish(conclude(state), folder, output);
};
