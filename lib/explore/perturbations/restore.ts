// etcd goes back to before a step, under a controller that has seen that step. The user then does the step again.
import { sleep } from "../../support/wait.js";
import { resumesFrom, type Request } from "../proxy/request.js";
import { subjectOf } from "../store.js";
import { stepsOf, type Perturbation } from "./perturbation.js";

/** Room in the gap for what the control plane writes as it restarts. */
const SPARE_REVISIONS = 200;
/** client-go takes a watch that ends within a second for an error, and lists again. That would heal it by luck. */
const SHORT_WATCH_MS = 1100;

export const restore: Perturbation = {
  cause: "revision-rewound",
  fix:
    "Restore etcd with --bump-revision and --mark-compacted, or restart the controller afterwards. To survive a plain " +
    "restore, list again whenever the connection to the API server was lost: see docs/fixing-stale-watches.md.",

  // A stale cache shows at any step in which the controller has work, so the first and the last are enough.
  plan(learned) {
    const busy = stepsOf(learned).filter((step) => step > 0 && learned.reference.fewestChanges(step) > 0);
    const steps = new Set([...busy.slice(0, 1), ...busy.slice(-1)]);
    return { candidates: [...steps].map((step, index) => ({ step, rank: 1 + 2 * index })), obstacles: [] };
  },

  titleOf: ({ step }, workload) => `etcd is restored to before ${workload[step - 1]?.name}`,

  async play(trial, { step }) {
    const { lab, reference, workload } = trial.setting;
    await trial.playThrough(step - 1);
    const backup = await lab.backUp();
    // The gap must hold the rest of the workload, or a stale watch would hear of that after all.
    await lab.store.writeFiller(SPARE_REVISIONS + 2 * Math.max(...reference.runs.map(({ changes }) => changes.length)));
    await trial.playThrough(step);

    const youngestMs = Math.max(0, ...lab.proxy.watches.map(({ request }) => request.atMs));
    await sleep(Math.max(0, youngestMs + SHORT_WATCH_MS - Date.now()), lab.signal);
    const [fromMs, from, { watched }] = [Date.now(), lab.store.revision, trial.presence];
    // Exiting is a sound way to get a new cache.
    trial.mayExit = true;
    trial.rolledBack = lab.store.changes.slice(backup.changes).map(subjectOf);
    await lab.restore(backup);
    const to = lab.store.revision;
    const noteIfAhead = (request: Request): void => {
      const isAhead = (resumesFrom(request) ?? 0) > lab.store.revision;
      if (isAhead && request.atMs > fromMs) request.note = `etcd is only at revision ${lab.store.revision}`;
    };
    lab.proxy.requests.forEach(noteIfAhead);
    lab.proxy.rules.before = noteIfAhead;
    trial.mark(`etcd is restored, from revision ${from} to ${to}`, fromMs);
    const file = workload[step - 1]?.name;
    if (to < from)
      trial.proof = `etcd was restored from revision ${from} to ${to}, and ${file} was applied again; after that`;
    trial.rewindTo(step - 1);
    trial.expectBack(watched);
    await trial.letAct();
    await trial.playThrough(step);
  },
};
