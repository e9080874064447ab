import { Settings, type GivenFlags } from "../config/settings.js";
import { EXIT, failureOf, Interrupted, onInterrupt } from "../engine/outcome.js";
import { renderFailure } from "../report/terminal.js";
import type { Command } from "./command.js";
import { exit, Output, styleFor } from "./output.js";
import { checkVariables } from "./variables.js";

/** Runs a command and exits. However it breaks, the exit code is never 1, which would blame the cluster. */
export async function invoke(
  load: () => Promise<Command>,
  args: string[],
  flags: GivenFlags,
  takesSuites = false,
): Promise<never> {
  const aborter = new AbortController();
  const settings = new Settings(flags, process.env);
  let output: Output | undefined;

  const report = (error: unknown): number => {
    const failure = failureOf(error);
    const exitCode =
      error instanceof Interrupted ? error.exitCode : failure.kind === "refused" ? EXIT.refused : EXIT.unknown;
    output?.progress.close();
    process.stderr.write(renderFailure(failure, styleFor(process.stderr)));
    output?.document({ formatVersion: 1, verdict: "unknown", exitCode, error: failure });
    return exitCode;
  };
  const crash = (error: unknown): void => void exit(report(error));
  process.on("unhandledRejection", crash).on("uncaughtException", crash);
  onInterrupt((reason) => aborter.abort(reason));

  try {
    output = new Output(settings.switch("json"));
    const command = await load();
    // A suite file may bring variables of its own.
    if (takesSuites) await (await import("../suite/load.js")).ownScenariosIn([...args, ...settings.all("suite")]);
    checkVariables(process.env);
    return await exit(await command({ args, settings, output, signal: aborter.signal }));
  } catch (error) {
    return exit(report(aborter.signal.aborted ? aborter.signal.reason : error));
  }
}
