// A watch is away while things change, and has expired when it is back. The controller then sees only the last state.
import { count } from "../../report/wording.js";
import { isCreation, isDeletion } from "../compare/history.js";
import { resumesFrom } from "../proxy/request.js";
import { changesIn } from "../recording.js";
import { subjectOf, type Change } from "../store.js";
import type { WorkloadStep } from "../workload.js";
import { stepsOf, type Candidate, type ExplorePlan, type Learned, type Perturbation } from "./perturbation.js";
import { changingIn, whyNoWatch } from "./watched.js";

export const missedEvents: Perturbation = {
  cause: "missed-event",
  fix:
    "Act on the state, not on the event: after a relist, compare all that exists with all that should. " +
    "Clean up with a finalizer or an owner reference, since a deletion may never be seen.",

  plan(learned) {
    const candidates = stepsOf(learned)
      .slice(1)
      .flatMap((step) =>
        changingIn(step, learned)
          .filter((resource) => learned.reference.always("watched", step - 1).includes(resource))
          .flatMap((resource) => windowsFrom(step, resource, learned)),
      );
    return { candidates, obstacles: candidates.length > 0 ? [] : [whyNoWatch(learned)] };
  },

  titleOf: (plan, workload) => `its watch of ${plan.resource} is away for ${windowOf(plan, workload)}`,

  async play(trial, plan) {
    const { lab, workload } = trial.setting;
    const { step, lastStep = step, resource = "" } = plan;
    await trial.playThrough(step - 1);
    if (lastStep > step) trial.mayLack = traces(step, trial.setting);
    const fromMs = Date.now();
    const watches = lab.proxy.watches.filter(({ request }) => request.resource === resource);
    for (const watch of watches) watch.hold();
    for (let away = step; away <= lastStep; away++) {
      await trial.begin(away);
      await trial.letAct();
      if (away < lastStep) await trial.end({ isSettled: false });
    }

    const missed = Math.max(0, ...watches.map((watch) => (watch.isOpen ? watch.behind : 0)));
    // A client that only resumes, and does not list, must not find the events after all.
    const oldest = lab.store.changes.findLast((change) => change.resource === resource)?.revision ?? 0;
    lab.proxy.rules.onWatch = (watch) => {
      if (watch.request.resource === resource && (resumesFrom(watch.request) ?? oldest) < oldest) watch.expire();
    };
    for (const watch of watches) watch.expire();
    trial.mark(`its watch of ${resource} is away`, fromMs);
    if (missed > 0)
      trial.proof = `its watch of ${resource} missed ${count(missed, "event")} of ${windowOf(plan, workload)}, and expired; after that`;
    trial.expectBack([resource]);
    await trial.converge();
  },
};

/** One step, and two where the second hides what the workload did in the first. */
function windowsFrom(step: number, resource: string, { reference }: Learned): Candidate[] {
  const [run] = reference.runs;
  const changesOf = (one: number): Change[] =>
    (run ? changesIn(run, one) : []).filter((change) => change.resource === resource);
  const [now, next] = [changesOf(step), changesOf(step + 1)];
  const hidden = now.filter(
    ({ by, key }) => by === "workload" && next.some((later) => later.by === "workload" && later.key === key),
  );
  // A user cannot make an object again while the finalizer of the old one waits for the controller.
  const isBlocked = now.some((change) => isDeletion(change) && change.after);
  return [
    { step, lastStep: step, resource, rank: now.some(isDeletion) ? 0 : 3 },
    ...(hidden.length > 0 && !isBlocked ? [{ step, lastStep: step + 1, resource, rank: 0 }] : []),
  ];
}

/**
 * What a hidden step leaves behind although the next one takes it back, such as the claim of a replica that was scaled
 * away. The controller's own objects are owed in any case, unless the next step deletes what they were made for.
 */
function traces(step: number, { reference, workload }: Learned): Set<string> {
  const created = reference.runs.flatMap((run) => changesIn(run, step)).filter(isCreation);
  const excused = created.filter(({ by }) => !by || (by === "controller" && workload[step]?.deletes));
  return new Set(excused.map((change) => reference.naming.aliasOf(subjectOf(change))));
}

const windowOf = ({ step, lastStep = step }: ExplorePlan, workload: WorkloadStep[]): string =>
  workload
    .slice(step - 1, lastStep)
    .map(({ name }) => name)
    .join(" and ");
