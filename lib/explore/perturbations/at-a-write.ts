// The two perturbations that follow one write of the controller.
import type { Fate } from "../proxy/proxy.js";
import type { Request } from "../proxy/request.js";
import type { Trial } from "../trial.js";
import { describeWrite, isSameWrite, placeOf, steadyWrites, writesAmong, type Write } from "../writes.js";
import { stepsOf, type ExplorePlan, type Learned, type Perturbation } from "./perturbation.js";

const ACTION_RANKS: Record<Write["action"], number> = {
  created: 0,
  deleted: 0,
  updated: 1,
  "updated the status of": 2,
};

function planWrites(
  learned: Learned,
  rankOf: (write: Write, isLast: boolean) => number,
): ReturnType<Perturbation["plan"]> {
  const candidates = stepsOf(learned).flatMap((step) =>
    steadyWrites(step, learned.reference).map((write, index, all) => ({
      step,
      write,
      rank: rankOf(write, index === all.length - 1),
    })),
  );
  return {
    candidates,
    obstacles: candidates.length > 0 ? [] : ["no write of the controller comes in every undisturbed run"],
  };
}

/** Plays through the plan's step. `strike` is called when the write has been applied, and before the controller knows. */
async function playWithStrike(
  trial: Trial,
  plan: ExplorePlan,
  strike: (request: Request, write: Write) => Fate,
): Promise<void> {
  const { lab, reference } = trial.setting;
  await trial.playThrough(plan.step - 1);
  const firstChange = lab.store.changes.length;
  lab.proxy.rules.afterWrite = (request, change) => {
    const { write } =
      writesAmong(lab.store.changes.slice(firstChange), plan.step, reference).find((one) => one.change === change) ??
      {};
    if (!write || !plan.write || !isSameWrite(write, plan.write)) return "answer";
    lab.proxy.rules = {};
    return strike(request, write);
  };
  await trial.begin(plan.step);
  await trial.converge(() => trial.proof === undefined);
}

export const crash: Perturbation = {
  cause: "crash-unsafe",
  fix:
    "Make every pass able to finish what an earlier one began: check each object by itself, never one as a sign of " +
    "the others, and keep nothing that is needed later only in memory.",
  // After the last write of a step there is nothing left half done.
  plan: (learned) => planWrites(learned, ({ action }, isLast) => ACTION_RANKS[action] + (isLast ? 2 : 0)),
  titleOf: ({ write, step }, workload) =>
    `killed after it ${write && describeWrite(write)}, ${placeOf(step, workload)}`,
  async play(trial, plan) {
    let restart: Promise<void> | undefined;
    const played = playWithStrike(trial, plan, (request, write) => {
      request.note = "it was applied, and the controller was killed";
      trial.mark("killed");
      restart = trial.restartController().then(() => {
        trial.proof = `killed after it ${describeWrite(write)}; after its restart`;
      });
      restart.catch(() => undefined); // awaited below
      return "silence";
    });
    await played.finally(() => restart);
  },
};

export const lostReply: Perturbation = {
  cause: "retry-unsafe",
  fix:
    "Treat an error as a write that may have been applied: give objects fixed names and accept AlreadyExists, " +
    "update with the resourceVersion that you read, and reconcile again after every error.",
  plan: (learned) => planWrites(learned, ({ action, object }) => ACTION_RANKS[action] + (object.endsWith("*") ? 0 : 1)),
  titleOf: ({ write, step }, workload) =>
    `got an error after it ${write && describeWrite(write)}, ${placeOf(step, workload)}`,
  play: (trial, plan) =>
    playWithStrike(trial, plan, (_, write) => {
      trial.mark("reply lost");
      trial.allowReaction(1.5 * trial.setting.reference.retryMs);
      trial.proof = `it ${describeWrite(write)}, and got a timeout in reply; after that`;
      return "timeout";
    }),
};
