import type { Survey } from "../cluster/journal.js";
import { effectOf } from "../cluster/scripts.js";
import { readConfig, type Config } from "../config/config.js";
import type { Restore } from "../config/plan.js";
import { EXIT, failureOf } from "../drill/outcome.js";
import type { PreflightInput } from "../drill/preflight.js";
import { findCondaClient } from "../lab/conda.js";
import { ensurePrograms, programsAreInstalled } from "../lab/programs.js";
import { requireLabMachine, requireUsableOptions } from "../lab/requirements.js";
import { paint } from "../report/layout.js";
import { printable } from "../report/printable.js";
import type { Target } from "../report/result.js";
import { ExplainedError, RefusedError } from "../support/errors.js";
import type { Command } from "./command.js";
import { lookAt } from "./look.js";

type Observe = NonNullable<PreflightInput["observe"]>;

export const doctor: Command = async (invocation) => {
  const { settings, output, signal } = invocation;
  const config = readConfig(settings);
  const checks: { name: string; status: "pass" | "fail"; message?: string; remedy?: string }[] = [];
  const notes: string[] = [];
  let target: Target | undefined;
  let firstError: unknown;

  const observe: Observe = async (name, check, standsAlone) => {
    try {
      const result = await check();
      checks.push({ name, status: "pass" });
      return result;
    } catch (error) {
      if (!(error instanceof ExplainedError) || signal.aborted) throw error;
      checks.push({ name, status: "fail", message: error.message, remedy: error.remedy });
      firstError ??= new RefusedError(error.message, error.remedy);
      if (!standsAlone) throw error;
      return undefined as never; // a check that stands alone has no result
    }
  };

  let canExposeStaleWatch: boolean | undefined;
  if (config.target === "lab") {
    const present = await examineMachine(config, observe);
    notes.push(firstError ? "This machine cannot run a lab as it is." : "This machine can run a lab.");
    if (!present && !firstError) notes.push("The first run installs its programs from conda-forge.");
  } else {
    try {
      const { survey } = await lookAt(invocation, config, process.env, (known) => (target = known), observe);
      canExposeStaleWatch = !survey.scripts.quorumRestore;
      notes.push(exposureNote(survey, config.plans[0]?.restore ?? "snapshot"));
      if (survey.unsettledBefore.length > 0) {
        notes.push(`Unsettled already, and so not judged: ${survey.unsettledBefore.join(", ")}.`);
      }
      if (config.confirm === undefined) notes.push(`To run the drill, give --confirm ${survey.facts.name}.`);
    } catch (error) {
      if (!(error instanceof RefusedError)) throw error;
      notes.push("The remaining checks depend on the one that failed.");
    }
  }

  if (target) output.progress.handle({ type: "target", target });
  const lines = checks.flatMap(({ name, status, message, remedy }) => [
    `  ${status === "pass" ? paint("ok  ", "green", output.style) : paint("FAIL", "red", output.style)}  ${name}`,
    ...[message, remedy].flatMap((text) => (text ? `        ${printable(text)}` : [])),
  ]);
  output.text(`${[...lines, "", ...notes.map(printable)].join("\n")}\n`);
  const exitCode = firstError ? EXIT.refused : EXIT.pass;
  const outcome = firstError ? { verdict: "unknown", error: failureOf(firstError) } : { verdict: "pass" };
  output.document({
    formatVersion: 1,
    ...outcome,
    exitCode,
    target: target ?? { kind: config.target },
    checks,
    canExposeStaleWatch,
    notes,
  });
  return exitCode;
};

function exposureNote({ scripts }: Survey, restore: Restore): string {
  if (scripts.quorumRestore) {
    return "This version cannot expose a stale watch: every restore moves the revision forwards. A pass tests the procedure only.";
  }
  const caveat = effectOf(restore, scripts) === "unbumped" ? "" : `, though not with --restore ${restore}`;
  return `This version can expose a stale watch${caveat}: its snapshot restore moves the revision back.`;
}

/** Returns whether the programs are there already. */
async function examineMachine({ lab }: Config, observe: Observe): Promise<boolean> {
  const present = lab.programs !== undefined || programsAreInstalled();
  await observe("Linux, with user namespaces and the system tools", () => requireLabMachine(), true);
  await observe("the lab's options fit it", () => requireUsableOptions(lab), true);
  // With neither the programs nor a conda client this installs nothing, and fails with the remedy.
  const findPrograms = async (): Promise<unknown> => (present || !findCondaClient()) && ensurePrograms(lab.programs);
  await observe("the programs are installed, or can be", findPrograms, true);
  return present;
}
