import { isDeepStrictEqual } from "node:util";
import type { OutageSurvey } from "../cluster/outage.js";
import type { Restore } from "../cluster/outage-plan.js";
import { effectOf } from "../cluster/scripts.js";
import { readConfigs, type Config } from "../config/config.js";
import { readManifests, requirePinsIn } from "../config/manifests.js";
import { readBinary } from "../config/own-binary.js";
import type { Plan } from "../config/plan.js";
import { EXIT, failureOf } from "../engine/outcome.js";
import type { Observe } from "../engine/preflight.js";
import { imagesIn } from "../lab/own/image-archives.js";
import { ensurePrograms, pendingInstall } from "../lab/programs.js";
import { requireLabMachine, requireUsableOptions } from "../lab/requirements.js";
import { fit, hang, paint, type Style } from "../report/layout.js";
import { printable } from "../report/printable.js";
import type { Target } from "../report/result.js";
import { resolveSuites } from "../suite/load.js";
import { everySuiteSkipped, ExplainedError, RefusedError, UnmetNeedError } from "../support/errors.js";
import type { Command } from "./command.js";
import { examineRealNodes } from "./doctor-real-nodes.js";
import { lookAt } from "./look.js";

interface Finding {
  suite: string;
  name: string;
  /** `skip` is for a part that a suite of `all` needs and the cluster lacks. */
  status: "pass" | "fail" | "skip";
  message?: string;
  remedy?: string;
}

export const doctor: Command = async ({ args, settings, output, signal }) => {
  const { suites: chosen, optional } = await resolveSuites(settings, args);
  const configs = readConfigs(settings, chosen);
  const suites = [...new Set(configs.map(({ suite }) => suite))];
  const checks: Finding[] = [];
  const notes = new Set<string>();
  let nodeNotes: string[] | undefined;
  let target: Target | undefined;
  let canExposeStaleWatch: boolean | undefined;

  // A list or a second build repeats most checks, and only what differs is worth a line.
  const record = (finding: Finding): void => {
    if (!checks.some((earlier) => isDeepStrictEqual(earlier, finding))) checks.push(finding);
  };
  for (const { config, plan } of configs.flatMap(distinctPlans)) {
    const { suite } = config;
    const observe: Observe = async (name, check, standsAlone) => {
      try {
        const result = await check();
        record({ suite, name, status: "pass" });
        return result;
      } catch (error) {
        if (!(error instanceof ExplainedError) || signal.aborted) throw error;
        const status = error instanceof UnmetNeedError && optional.includes(suite) ? "skip" : "fail";
        record({ suite, name, status, message: error.message, remedy: error.remedy });
        if (!standsAlone) throw error;
        return undefined as never; // a check that stands alone has no result
      }
    };
    if (config.target === "lab") {
      await examineMachine(config, plan, observe);
      if (config.lab.nodes === "real") nodeNotes ??= await examineRealNodes(config.lab, observe, signal);
      continue;
    }
    try {
      const onTarget = (known: Target): Target => (target = known);
      const { preflight, survey } = await lookAt({ config, plan, env: process.env, signal, onTarget, observe });
      if (survey.outage) canExposeStaleWatch = !survey.outage.scripts.quorumRestore;
      notes.add(survey.outage ? exposureNote(survey.outage, plan.restore ?? "snapshot") : `${suite}: ${survey.note}.`);
      if (survey.chosen?.kill === "stop-services") {
        notes.add("The kill is stop-services: the same hosts rejoin, and no new Machine is tested.");
      }
      for (const warning of survey.warnings ?? []) notes.add(`Warning: ${warning}`);
      if (preflight.unsettledBefore.length > 0) {
        notes.add(`Unsettled already, and so not judged: ${preflight.unsettledBefore.join(", ")}.`);
      }
      if (config.confirm === undefined) notes.add(`To run the drill, give --confirm ${preflight.facts.name}.`);
    } catch (error) {
      if (!(error instanceof RefusedError)) throw error;
      if (checks.at(-1)?.status === "fail") notes.add("The remaining checks depend on the one that failed.");
    }
  }

  const failed = checks.find(({ status }) => status === "fail");
  const allSkipped = suites.every((suite) => checks.some((check) => check.suite === suite && check.status === "skip"));
  const error = failed
    ? new RefusedError(failed.message ?? "", failed.remedy)
    : allSkipped
      ? everySuiteSkipped()
      : undefined;
  if (allSkipped) notes.add("No suite can run here.");
  const { target: kind, lab } = configs[0] as Config;
  if (kind === "lab") {
    notes.add(error ? "This machine cannot run a lab as it is." : "This machine can run a lab.");
    const pending = error ? undefined : pendingInstall(lab);
    if (pending) notes.add(`The first run ${pending.plan()}.`);
    for (const note of nodeNotes ?? []) notes.add(note);
  }

  if (target) output.progress.handle({ type: "target", target });
  const lines = suites.flatMap((suite) => [
    ...(suites.length > 1 ? [suite] : []),
    ...checks.filter((check) => check.suite === suite).flatMap((check) => linesOf(check, output.style)),
  ]);
  output.text(`${[...lines, "", ...[...notes].flatMap((note) => fit(printable(note), output.style))].join("\n")}\n`);
  const exitCode = error ? EXIT.refused : EXIT.pass;
  const outcome = error ? { verdict: "unknown", error: failureOf(error) } : { verdict: "pass" };
  output.document({
    formatVersion: 1,
    ...outcome,
    exitCode,
    target: target ?? { kind },
    checks,
    canExposeStaleWatch,
    notes: [...notes],
  });
  return exitCode;
};

/** Of a suite's plans, those that preflight can tell apart. */
function distinctPlans(config: Config): { config: Config; plan: Plan }[] {
  const byChoice = new Map(config.plans.toReversed().map((plan) => [`${plan.kill} ${plan.restore}`, plan]));
  return [...byChoice.values()].toReversed().map((plan) => ({ config, plan }));
}

function linesOf({ name, status, message, remedy }: Finding, style: Style): string[] {
  const marks = {
    pass: paint("ok  ", "green", style),
    fail: paint("FAIL", "red", style),
    skip: paint("skip", "yellow", style),
  };
  return [
    ...hang(`  ${marks[status]}  `, name, style),
    ...[message, remedy].flatMap((text) => (text ? hang("        ", printable(text), style) : [])),
  ];
}

function exposureNote({ scripts }: OutageSurvey, restore: Restore): string {
  if (scripts.quorumRestore) {
    return "This version cannot expose a stale watch: every restore moves the revision forwards. A pass tests the procedure only.";
  }
  const caveat = effectOf(restore, scripts) === "unbumped" ? "" : `, though not with --restore ${restore}`;
  return `This version can expose a stale watch${caveat}: its snapshot restore moves the revision back.`;
}

async function examineMachine({ lab }: Config, { pin }: Plan, observe: Observe): Promise<void> {
  await observe("Linux, with user namespaces and the system tools", () => requireLabMachine(), true);
  const requireFit = async (): Promise<void> => {
    requireUsableOptions(lab);
    for (const path of Object.values(lab.binaries)) readBinary(path);
    await imagesIn(lab.images ?? []);
  };
  await observe("the lab's options fit it", requireFit, true);
  if (pin) {
    await observe(
      "the manifests have each workload of --pin",
      () => requirePinsIn(readManifests(lab.manifests ?? []), pin),
      true,
    );
  }
  const { kubernetes } = lab;
  const findPrograms = (): unknown => pendingInstall(lab)?.plan() ?? ensurePrograms(lab.programs, { kubernetes });
  await observe("the programs are installed, or can be", findPrograms, true);
}
