// How a user's file declares a suite with a name of its own.
import "../subjects/pinned/lifecycle.js";
import type { Pinned } from "../cluster/workload.js";
import { pin } from "../config/common-options.js";
import { GENERAL_FLAGS } from "../config/flags.js";
import type { Option } from "../config/option.js";
import { declareScenario, findScenario, scenarioNamed, SCENARIOS } from "../config/scenario.js";
import type { KnownMaster } from "../engine/hosts.js";
import type { Preflight, SuiteNeeds, Survey } from "../engine/preflight.js";
import { logInToMasters } from "../engine/preflight-masters.js";
import { findPinned } from "../subjects/pinned/find.js";
import { minutes } from "../support/duration.js";
import { RefusedError } from "../support/errors.js";

/** Fields that every plan may have. */
const TAKEN = ["victims", "builds", "help", "version"];

export interface Masters {
  /** In the order of their names. */
  masters: KnownMaster[];
}

export interface Declaration<Found> {
  /** What results and reports call the suite. */
  name: string;
  /** Completes "this drill … the cluster X", for the request for consent. */
  harm: string;
  options?: Option[];
  /** By name, what a failed check may be put down to. `remedy` is a shell command. */
  causes?: Record<string, { inference: string; remedy: string }>;
  /** The shortest `--timeout` on a real cluster. Default: 15 minutes. */
  runMs?: number;
  /** A built-in suite whose options, lab and preflight it takes. */
  basedOn?: SuiteNeeds<Found>;
  /** Its preflight. Default: that of `basedOn`, or else `threeMasters`. */
  survey?: (preflight: Preflight) => Promise<Survey<Found>>;
}

/** The preflight that faults need: three Ready masters, SSH and sudo on each, and a sound etcd. */
export async function threeMasters(preflight: Preflight): Promise<Survey<Masters>> {
  const masters = (await logInToMasters(preflight)).masters.toSorted((a, b) => a.name.localeCompare(b.name));
  const victims = masters.map(({ name }) => name);
  return { found: { masters }, hosts: masters, victims, note: "three healthy masters" };
}

/** Adds the workloads of `--pin` to a survey that has not taken care of them. */
export async function withPins<Found>(preflight: Preflight, survey: Survey<Found>): Promise<Survey<Found>> {
  if (survey.outage || !preflight.plan.pin) return survey;
  const pinned: Pinned[] = [];
  for (const title of preflight.plan.pin) {
    await preflight.check(
      `${title} runs`,
      async () => void pinned.push(await findPinned(preflight.access.kube, title, [])),
    );
  }
  return { ...survey, pinned };
}

export function needs<Found = Masters>(declaration: Declaration<Found>): SuiteNeeds<Found> {
  const { name, harm, options = [], causes = {}, runMs, basedOn } = declaration;
  const base = basedOn && scenarioNamed(basedOn.suite);
  const own = options.filter((one) => one !== pin);
  const inherited = base?.options.includes(pin) ? base.options : [...(base?.options ?? []), pin];
  requireUsable(declaration, own, inherited);
  const advice = Object.entries(causes).map(
    ([cause, { inference, remedy }]) => [cause, { inference, remedy: () => remedy }] as const,
  );
  declareScenario({
    name,
    own: { base: base?.name },
    options: [...inherited, ...own],
    configure: base?.configure,
    lab: base?.lab,
    causes: Object.fromEntries(advice),
    cloudRunMs: runMs ?? base?.cloudRunMs ?? minutes(15),
  });
  const usual = (preflight: Preflight): Promise<Survey<Found>> =>
    basedOn?.survey(preflight) ?? (threeMasters(preflight) as Promise<Survey<Found>>);
  return {
    suite: name,
    harm,
    survey: async (preflight) => withPins(preflight, await (declaration.survey ?? usual)(preflight)),
  };
}

/** A suite may be plain JavaScript. */
function requireUsable({ name, harm, causes = {} }: Declaration<unknown>, own: Option[], inherited: Option[]): void {
  const refuse = (problem: string, remedy: string): never => {
    throw new RefusedError(problem, remedy);
  };
  for (const word of [name, ...own.map(({ flag }) => flag), ...Object.keys(causes)]) {
    if (!/^[a-z][a-z0-9]*(-[a-z0-9]+)*$/.test(word ?? ""))
      refuse(`"${word}" cannot name a suite, an option or a cause`, "Use lower-case words, joined by dashes.");
  }
  if (name === "all" || findScenario(name)) refuse(`there is already a suite named ${name}`, "Give it another name.");
  if (!harm?.trim()) refuse(`${name} does not say what harm it does`, 'Set harm, as in "partitions the masters of".');
  const taken = [...TAKEN, ...Object.keys(GENERAL_FLAGS), ...inherited.map(({ flag }) => flag)];
  for (const { flag } of own) {
    if (taken.includes(flag) || flag.startsWith("lab-")) refuse(`--${flag} is taken`, "Give the option another name.");
    taken.push(flag);
  }
  const known = Object.keys(causes).find((cause) => SCENARIOS.some((one) => !one.own && cause in one.causes));
  if (known) refuse(`${known} is a built-in cause`, "A check may name it as it is. Leave it out of causes.");
}
