// A new process fills its cache from an API server that lags, and acts before its watch has caught up.
import { NoVerdictError } from "../../support/errors.js";
import { isCreation } from "../compare/history.js";
import { acceptsOldData, resumesFrom, type Request } from "../proxy/request.js";
import { changesIn } from "../recording.js";
import { subjectOf } from "../store.js";
import type { Trial } from "../trial.js";
import type { WorkloadStep } from "../workload.js";
import { describeWrite, isSameWrite, placeOf, steadyWrites, writesIn } from "../writes.js";
import { stepsOf, type Candidate, type ExplorePlan, type Learned, type Perturbation } from "./perturbation.js";
import { changingIn, whyNoWatch } from "./watched.js";

export const staleView: Perturbation = {
  cause: "acts-on-stale-view",
  fix:
    "Before a step that cannot be undone, read the object that calls for it from the API server and not from the " +
    "cache, and delete with a UID precondition. Or list with no resourceVersion, which is never stale.",

  plan(learned) {
    const changing = [...new Set(stepsOf(learned).flatMap((step) => changingIn(step, learned)))];
    const canLag = (resource: string): boolean =>
      learned.reference.runs.every(({ requests }) =>
        requests.some((one) => one.resource === resource && acceptsOldData(one)),
      );
    const consistent = changing.filter((resource) => !canLag(resource));
    const obstacles = [
      ...(changing.length === 0 ? [whyNoWatch(learned)] : []),
      ...(consistent.length > 0
        ? [`it fills its cache of ${consistent.join(", ")} with a consistent read, which is never stale`]
        : []),
    ];
    const atDeletions = beforeDeletions(learned);
    const beforeSteps = stepsOf(learned)
      .slice(1)
      .flatMap((step) => changingIn(step, learned).map((resource) => ({ step, resource, rank: 2 })));
    return { candidates: [...atDeletions, ...beforeSteps].filter(({ resource = "" }) => canLag(resource)), obstacles };
  },

  titleOf: (plan, workload) =>
    `restarted after ${workload[plan.step - 1]?.name} with its ${plan.resource} as ${momentOf(plan, workload)}`,

  async play(trial, plan) {
    const { lab, workload } = trial.setting;
    await trial.playThrough(plan.step);
    const revision = revisionOf(trial, plan);
    if (revision === undefined) return;

    const lists: Request[] = [];
    const fromMs = Date.now();
    trial.reopenStep();
    trial.mark("restarted");
    lab.proxy.rules = {
      before(request) {
        if (request.resource !== plan.resource || !acceptsOldData(request)) return;
        // The API server serves the past itself. A cache would ignore the limit too.
        request.query.set("resourceVersion", String(revision));
        request.query.set("resourceVersionMatch", "Exact");
        request.query.delete("limit");
        request.note = "it asked for any revision, and the proxy chose an earlier one";
        lists.push(request);
      },
      // Any other watch begins with a consistent read.
      onWatch: (watch) =>
        watch.request.resource === plan.resource && resumesFrom(watch.request) === revision && watch.hold(),
    };
    await trial.restartController();
    await trial.letAct();
    lab.proxy.rules = {};
    for (const watch of lab.proxy.watches) watch.release();
    trial.mark(`its cache of ${plan.resource} is at revision ${revision}`, fromMs);
    const refused = lists.find(({ status }) => status !== 200);
    if (refused && !lists.some(({ status }) => status === 200))
      throw new NoVerdictError(
        `the API server answered ${refused.status} to a list of ${plan.resource} at revision ${revision}`,
      );
    if (lists.length > 0)
      trial.proof = `restarted with its cache of ${plan.resource} as ${momentOf(plan, workload)}; then`;
    trial.allowReaction();
    await trial.converge();
  },
};

/** The likeliest plans: it sees again what made it delete an object, when there is a new one of that name. */
function beforeDeletions(learned: Learned): Candidate[] {
  const { reference } = learned;
  const [run] = reference.runs;
  const steps = stepsOf(learned);
  const deletions = steps.flatMap((step) => steadyWrites(step, reference)).filter(({ action }) => action === "deleted");
  return deletions.flatMap((write) => {
    const makesItAgain = (step: number): boolean =>
      (run ? changesIn(run, step) : []).some(
        (change) => isCreation(change) && reference.naming.aliasOf(subjectOf(change)) === write.object,
      );
    const step = steps.find((later) => later > write.step && makesItAgain(later));
    // The deletions of one kind in one step have the same reason, so the first stands for all.
    const isFirst =
      deletions.find((one) => one.step === write.step && one.object.split(" ")[0] === write.object.split(" ")[0]) ===
      write;
    if (step === undefined || !isFirst) return [];
    const resources = changingIn(step, learned).filter((resource) =>
      changingIn(write.step, learned).includes(resource),
    );
    // What the user asks for is the likeliest reason for a deletion.
    const isAskedFor = (resource: string): boolean =>
      (run ? changesIn(run, write.step) : []).some(
        (change) => change.resource === resource && change.by === "workload",
      );
    return resources.map((resource) => ({ step, write, resource, rank: isAskedFor(resource) ? 0 : 1 }));
  });
}

function momentOf({ write, step }: ExplorePlan, workload: WorkloadStep[]): string {
  return write
    ? `when it ${describeWrite(write)} ${placeOf(write.step, workload)}`
    : `before ${workload[step - 1]?.name}`;
}

function revisionOf({ recording, setting }: Trial, { write, step }: ExplorePlan): number | undefined {
  if (!write) return recording.steps[step - 1]?.revision;
  const found = writesIn(recording, write.step, setting.reference).find((one) => isSameWrite(one.write, write));
  return found && found.change.revision - 1;
}
