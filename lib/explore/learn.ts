// Runs the workload undisturbed, until it is known what every such run has in common.
import { firstFew } from "../report/wording.js";
import { formatDuration } from "../support/duration.js";
import { NoVerdictError } from "../support/errors.js";
import { groupBy } from "../support/group-by.js";
import type { Difference } from "./compare/difference.js";

import { isCreation } from "./compare/history.js";
import { changesIn, objectsAfter } from "./recording.js";

import { Trial, type Goal, type Setting } from "./trial.js";
import { placeOf } from "./writes.js";

/** Two show what varies. The others must then pass as a plan would, or show what else varies. */
const RUNS = { least: 3, most: 6 };
/** The first step is watched for longer, once, to see whether the controller sleeps for more than `--settle`. */
const FIRST_STEP_SETTLES = 2.5;
const SHORTEST_QUIET_MS = 500;
const LOG_LINES = 15;

export async function learn(setting: Setting, report: (text: string) => void): Promise<void> {
  const { reference } = setting;
  for (let differences: Difference[] = []; reference.runs.length < RUNS.least || differences.length > 0;) {
    if (reference.runs.length === RUNS.most) throw disagreement(differences.map(({ clause }) => clause));
    differences = await runUndisturbed(setting, report);
    if (reference.runs.length === 1) await requireSomethingToExplore(setting);
  }
}

/** Adds a run to the reference, and returns how it differs from those before it. */
export async function runUndisturbed(
  setting: Setting,
  report?: (text: string) => void,
  { onlyIfNew = false } = {},
): Promise<Difference[]> {
  const { reference, workload } = setting;
  const isJudged = reference.runs.length >= 2;
  const startedAtMs = Date.now();
  const trial = await Trial.on(setting);
  const unlike: Difference[] = [];
  for (let step = 0; step <= workload.length; step++) {
    report?.(`undisturbed run ${reference.runs.length + 1}, ${placeOf(step, workload)}`);
    await trial.begin(step);
    const differences = await trial.settle(isJudged ? trial.referenceGoal() : firstGoal(trial));
    await requireSound(trial, [...differences, ...trial.brokenChecks()]);
    if (isJudged) unlike.push(...differences, ...reference.compare(trial.recording, step).history);
    await trial.end();
  }
  if (onlyIfNew && unlike.length === 0) return [];
  trial.recording.cost = { durationMs: Date.now() - startedAtMs, startMs: trial.presence.startsMs[0] ?? 0 };
  reference.add(trial.recording);
  const places = reference.disagreements.map(
    ({ step, alias, counts }) => `${placeOf(step, workload)} they have ${counts.join(", ")} of ${alias}`,
  );
  if (places.length > 0) throw disagreement(places);
  return unlike;
}

/** The first run can only wait out `--settle`. The second knows how many objects to expect, and how long the pauses are. */
function firstGoal(trial: Trial): Goal {
  const { reference, settleMs, lab } = trial.setting;
  const [first] = reference.runs;
  if (!first)
    return { quietMs: () => Math.max(trial.patienceMs, trial.step === 1 ? FIRST_STEP_SETTLES * settleMs : 0) };
  const censusOf = (objects: ReturnType<typeof objectsAfter>): string => {
    const byKind = groupBy(
      [...objects.values()].filter((one) => reference.scope.compares(one)),
      ({ kind }) => kind,
    );
    return [...byKind]
      .map(([kind, { length }]) => `${kind} ${length}`)
      .sort()
      .join();
  };
  const census = censusOf(objectsAfter(first, trial.step));
  return {
    awaits: () => censusOf(lab.store.objects) !== census || trial.brokenChecks().length > 0,
    quietMs: () => Math.min(trial.patienceMs, SHORTEST_QUIET_MS + 2 * reference.most("longestPauseMs", trial.step)),
  };
}

/** A controller that fails with no perturbation cannot be judged by one. */
async function requireSound(trial: Trial, differences: Difference[]): Promise<void> {
  const { setting, recording, step } = trial;
  const fault = differences.find(({ type }) => ["exit", "restless", "check"].includes(type));
  const isSilent = recording.requests.length === 0;
  if (!fault && !isSilent) return;
  const remedies: Partial<Record<Difference["type"], string>> = {
    restless: "If that is as intended, leave the object or its field out with --ignore.",
    check: "Correct the check or the controller. If the controller only needs more time, raise --settle.",
  };
  const problem = fault?.clause ?? "it made no request to the API server";
  throw await withLog(
    `the controller fails in an undisturbed run, ${placeOf(step, setting.workload)}: ${problem}`,
    (fault && remedies[fault.type]) ??
      "See what its log says that it lacks: an argument, a permission or a definition.",
    setting,
  );
}

async function requireSomethingToExplore(setting: Setting): Promise<void> {
  const { reference, workload, settleMs } = setting;
  if (workload.some((_, index) => reference.fewestChanges(index + 1) > 0)) return;
  const denied = reference.runs[0]?.requests.find(({ status }) => status === 403);
  throw await withLog(
    `the controller changed nothing within ${formatDuration(settleMs)} of any step, so no plan could show a fault`,
    denied
      ? `It may not ${denied.verb} ${denied.resource || denied.path}: add its RBAC to --lab-apply.`
      : "Put objects that it acts on into the workload, in a namespace that it watches. If it is slow, raise --settle.",
    setting,
  );
}

async function withLog(problem: string, remedy: string, { lab }: Setting): Promise<NoVerdictError> {
  const lines = (await lab.order("log")).slice(-LOG_LINES);
  const log = lines.length > 0 ? `. Its log ends:\n${lines.join("\n")}` : "";
  return new NoVerdictError(problem + log, remedy);
}

function disagreement(places: string[]): NoVerdictError {
  return new NoVerdictError(
    `the undisturbed runs do not agree well enough to judge by: ${firstFew([...new Set(places)], 4).join("; ")}`,
    "Leave out what varies with --ignore <Kind> or --ignore <Kind>:<field>. If the controller had not finished, raise --settle.",
  );
}

/** Refuses one write, to see how long the controller pauses before it tries again. False if it did not make up for it. */
export async function learnRetry(setting: Setting): Promise<boolean> {
  const { reference, workload, lab } = setting;
  const step = workload.findIndex((_, index) => reference.fewestChanges(index + 1) > 0) + 1;
  const [run] = reference.runs;
  // A creation, if there is one: the first write is often a framework's own, which has another back-off.
  const changes = run ? reference.ofController(changesIn(run, step)) : [];
  const model = run?.requests.find(({ change }) => change && change === (changes.find(isCreation) ?? changes[0]));
  const trial = await Trial.on(setting);
  for (let next = 0; next <= step; next++) {
    if (next === step)
      lab.proxy.rules.before = ({ verb, resource }) =>
        verb === model?.verb && resource === model.resource && delete lab.proxy.rules.before;
    await trial.begin(next);
    const differences = await trial.settle(trial.referenceGoal());
    await trial.end();
    if (differences.some(({ type }) => type !== "exit")) return false;
  }
  reference.retryMs = trial.recording.steps[step]?.longestPauseMs ?? 0;
  return true;
}
