import type { Result } from "../report/result.js";
import { renderFailure, renderSummary } from "../report/terminal.js";
import { isEmptyShard, ownErrorOf } from "../report/wording.js";
import { removeVerdict, writeReports } from "../report/write.js";
import { messageOf } from "../support/errors.js";
import type { Output } from "./output.js";

/** Writes the reports and the closing lines of a command that ran, or meant to run, plans. Returns the exit code. */
export async function finish(result: Result, folder: string | undefined, output: Output): Promise<number> {
  let written = folder;
  try {
    if (folder !== undefined) await writeReports(result, folder);
  } catch (error) {
    written = undefined;
    try {
      // What is there now is an earlier verdict, or a pass that no longer holds.
      if (folder !== undefined && (result.exitCode === 0 || result.runs.length === 0)) removeVerdict(folder);
    } catch (stuck) {
      output.text(`Do not trust the reports in ${folder}: ${messageOf(stuck)}\n`);
    }
    const failure = { kind: "no-verdict", message: `the reports could not be written: ${messageOf(error)}` } as const;
    if (result.exitCode === 0) Object.assign(result, { verdict: "unknown", exitCode: 3, error: failure });
    else output.text(`${failure.message}\n`);
  }
  const { runs } = result;
  // An exploration prints no run by itself, so no run's error has been shown.
  const error = result.exploration ? result.error : ownErrorOf(result);
  if (error) output.text(`${runs.length > 0 ? "\n" : ""}${renderFailure(error, output.style)}`);
  const hasSummary = runs.length > 0 || isEmptyShard(result) || (result.merged ?? result.notRun) !== undefined;
  if (written !== undefined && hasSummary) output.text(`\n${renderSummary(result, written, output.style)}`);
  output.document(result);
  return result.exitCode;
}
